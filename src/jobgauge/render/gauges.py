"""Used against given, as the bars of the terminal and the page show it."""

from dataclasses import dataclass

from jobgauge.analysis.report import Report
from jobgauge.analysis.usage.gpu_kinds import gpus_in_words
from jobgauge.analysis.wording import (
    NOT_MEASURED,
    counted,
    duration,
    exact_duration,
    number,
    percent,
    size,
    size_range,
)


@dataclass(frozen=True)
class Gauge:
    label: str
    share: float | None  # None is not measured
    share_at_most: float | None  # where the source gives a range
    figure: str
    text: str
    source: str | None = None
    caveat: str | None = None
    why_missing: str | None = None


def gauges_of(report: Report) -> list[Gauge]:
    usage = report.usage
    has_gpus = report.gpus or usage.gpu_efficiency is not None or "gpu_efficiency" in usage.not_measured
    return [_cpu(report), _memory(report), *([_gpu(report)] if has_gpus else []), _time(report)]


def share_in_words(share: float | None, at_most: float | None) -> str:
    if share is None:
        return NOT_MEASURED
    if at_most is None or at_most <= 1.1 * share:
        return percent(share)
    return f"{percent(share).removesuffix(' %')} to {percent(at_most)}"


def _unmeasured(report: Report, label: str, key: str, given: str | None) -> Gauge:
    verb = {True: " given", False: " asked for", None: ""}[report.started]
    text = given + verb if given else ""
    return Gauge(label, None, None, NOT_MEASURED, text, why_missing=report.usage.not_measured.get(key))


def _origin(report: Report, key: str) -> tuple[str | None, str | None]:
    return report.usage.sources.get(key), report.usage.caveats.get(key)


def _cpu(report: Report) -> Gauge:
    usage, origin = report.usage, _origin(report, "cpu_seconds")
    given = counted(report.cpus, "CPU") if report.cpus else None
    if usage.cpu_seconds is None:
        return _unmeasured(report, "CPU", "cpu_seconds", given)
    if usage.cpu_efficiency is None and report.measured_command:
        seconds = report.measured_command.seconds
        mean = f", or {number(usage.cpu_seconds / seconds)} busy CPUs on average" if seconds else ""
        return Gauge("CPU", None, None, exact_duration(usage.cpu_seconds), f"of CPU time{mean}", *origin)
    if usage.cpu_efficiency is None or not report.cpus:
        span = "in a run of under 1 s" if report.elapsed_s == 0 else "over an unknown time"
        lacking = span if given else "on an unknown number of CPUs"
        return Gauge("CPU", None, None, duration(usage.cpu_seconds), f"of CPU time, {lacking}", *origin)
    text = f"{number(usage.cpu_efficiency * report.cpus)} of {given} busy"
    return Gauge("CPU", usage.cpu_efficiency, None, percent(usage.cpu_efficiency), text, *origin)


def _memory(report: Report) -> Gauge:
    usage, total, per_node = report.usage, report.memory_bytes, report.memory_per_node_bytes
    given = size(total) if total else f"{size(per_node)} a node" if per_node else None
    if usage.memory_peak_range_bytes is None or usage.memory_peak_bytes is None:
        return _unmeasured(report, "Memory", "memory_peak_bytes", given)
    # From the best estimate up: below it lies one task's peak, which is easily taken for the job's.
    peak, (low, high) = usage.memory_peak_bytes, usage.memory_peak_range_bytes
    amount = ("about " if peak > 1.1 * low and high <= 1.1 * peak else "") + size_range(peak, high)
    if report.measured_command and not low:
        amount = f"at most {size(high)}"
    origin = _origin(report, "memory_peak_bytes")
    if not total and report.measured_command:
        return Gauge("Memory", None, None, amount, "at its peak", *origin)
    if not total:
        return Gauge("Memory", None, None, amount, f"of {given or 'an unknown amount'}", *origin)
    shares = (peak / total, high / total)
    return Gauge("Memory", *shares, share_in_words(*shares), f"{amount} of {given}", *origin)


def _gpu(report: Report) -> Gauge:
    share, origin = report.usage.gpu_efficiency, _origin(report, "gpu_efficiency")
    given = ", ".join(gpus_in_words(report.gpus, report.allocated_tres or report.requested_tres))
    if share is None:
        return _unmeasured(report, "GPU", "gpu_efficiency", given)
    if origin[0] == "accounting" and share:  # only a bound, so none of the bar is certain
        return Gauge("GPU", 0, share, f"up to {percent(share)}", f"of {given}", *origin)
    return Gauge("GPU", share, None, percent(share), f"of {given or 'the GPUs that it used'}", *origin)


def _time(report: Report) -> Gauge:
    share, limit = report.usage.time_efficiency, report.time_limit_s
    why_missing = report.usage.not_measured.get("time_efficiency")
    if report.started is False:
        return Gauge("Time", None, None, "not started", f"{duration(limit)} asked for" if limit else "")
    if report.elapsed_s is None:
        text = f"{duration(limit)} allowed" if limit else ""
        return Gauge("Time", None, None, NOT_MEASURED, text, why_missing=why_missing)
    if report.measured_command and not limit:
        return Gauge("Time", None, None, exact_duration(report.measured_command.seconds or 0), "")
    if share is None or not limit:
        return Gauge("Time", None, None, duration(report.elapsed_s), "", why_missing=why_missing)
    return Gauge("Time", share, None, percent(share), f"{duration(report.elapsed_s)} of {duration(limit)}")
