"""How much CPU a job used."""

from typing import NamedTuple

from jobgauge.analysis import command
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import (
    UNSEEN_SHARE,
    jobstats_has_every_node,
    jobstats_spans_the_run,
    lists_every_step,
    on_every_node,
    ran_to_completion,
    saw_the_end,
    saw_throughout,
    step_is_whole,
    steps_reached_every_node,
)
from jobgauge.analysis.usage.origin import source_of
from jobgauge.analysis.usage.steps import has_ended, seconds_of
from jobgauge.model.job import UNDATED, UNKNOWN_STATE, Job, Recording, Step
from jobgauge.series.block import Block, JobSeries

# Bursts do not count towards the peak if, without CPUs for them, the run is only this much longer.
TOLERATED_DELAY = 0.05
_SOURCES_AGREE = 0.9


class CpuUse(NamedTuple):
    seconds: float
    busy: float | None  # CPUs, on average over the time that was measured
    source: str
    is_whole: bool  # nothing that the job ran can be missing from it
    caveat: str
    peak_busy_per_node: float | None = None  # brief bursts aside

    @property
    def rounded_seconds(self) -> float:
        return round(self.seconds, 2 if self.seconds >= 1 else 4)


def measure_cpu(job: Job, series: JobSeries) -> CpuUse | None:
    if job.recording:
        return _from_recording(job.recording)
    use = _from_accounting(job)
    if job.jobstats:
        use = combined_cpu(job, _from_jobstats(job), use)
    return combined_cpu(job, _from_agent(job, series), use) if series.blocks else use


def _from_recording(recording: Recording) -> CpuUse | None:
    if (seconds := recording.cpu_seconds) is None:
        return None
    busy = seconds / recording.seconds if recording.seconds else None
    caveat = command.CPU if recording.is_whole else command.PARTIAL
    return CpuUse(seconds, busy, command.SOURCE, recording.is_whole, caveat)


def combined_cpu(job: Job, sampled: CpuUse | None, accounted: CpuUse | None) -> CpuUse | None:
    if sampled is None or accounted is None:
        return sampled or accounted
    # Samples miss a job's tail, and accounting misses what Slurm did not start.
    larger = sampled if sampled.seconds >= 0.99 * accounted.seconds else accounted
    seconds = max(sampled.seconds, accounted.seconds)
    # A source that counted far less than the other has missed something, whatever it seemed to cover.
    sampled_all, accounted_all = (
        use.is_whole and use.seconds >= _SOURCES_AGREE * seconds for use in (sampled, accounted)
    )
    is_whole = sampled_all or accounted_all or (sampled.is_whole and accounted.is_whole)
    return CpuUse(
        seconds=seconds,
        busy=seconds / job.elapsed_s if is_whole and job.elapsed_s else larger.busy,
        source=larger.source,
        is_whole=is_whole,
        caveat=caveats.CPU_SAMPLED if is_whole and not larger.is_whole else larger.caveat,
        peak_busy_per_node=sampled.peak_busy_per_node if sampled_all else None,
    )


def _from_agent(job: Job, series: JobSeries) -> CpuUse | None:
    counters, rates = series.of("cpu_time"), series.of("cpu_busy")
    if job.start_time is None or not on_every_node(job, counters):
        return None
    from jobgauge.series.statistics import counter_total, sustained_peak

    totals, restarts = zip(*map(counter_total, counters), strict=True)
    # Each node has its own span, since one agent may lag behind the others.
    spans = [_seconds_counted(job, job.start_time, block) for block in counters]
    busy = sum(total / span for total, span in zip(totals, spans, strict=True)) if min(spans) >= 1 else None
    is_whole = all(saw_the_end(job, block) for block in counters) and not any(restarts)
    peak = None
    # A counter covers the time before the agent started; rates do not.
    if is_whole and on_every_node(job, rates) and all(saw_throughout(job, block) for block in rates):
        peak = max(sustained_peak(block, TOLERATED_DELAY) for block in rates)
    caveat = caveats.CPU_SAMPLED if is_whole else caveats.part_of_the_run(job)
    return CpuUse(sum(totals), busy, source_of(job, series, "cpu_time"), is_whole, caveat, peak)


def _seconds_counted(job: Job, start_time: int, counter: Block) -> float:
    since_start = int(counter.times_ms[-1]) / 1000 - start_time
    if job.elapsed_s and not job.is_active:
        return job.elapsed_s if saw_the_end(job, counter) else min(since_start, job.elapsed_s)
    suspended = 0 if job.elapsed_s is None else max(0, job.observed_at - start_time - job.elapsed_s - 1)
    return since_start - suspended


def _from_jobstats(job: Job) -> CpuUse | None:
    summary = job.jobstats
    nodes = [node for node in summary.nodes if node.cpu_seconds is not None] if summary else []
    seconds = sum(node.cpu_seconds or 0 for node in nodes)
    if summary is None or not seconds or not jobstats_has_every_node(job, nodes):
        return None
    is_whole = bool(job.nodes) and jobstats_spans_the_run(job)
    span_s = job.elapsed_s if is_whole else summary.span_s
    caveat = caveats.CPU_SAMPLED if is_whole else caveats.JOBSTATS_SPAN
    return CpuUse(seconds, seconds / span_s if span_s else None, "jobstats", is_whole, caveat)


def _from_accounting(job: Job) -> CpuUse | None:
    # The extern step holds only stray processes, so alone it says nothing about the job.
    own = [step for step in job.steps if step.step_id != "extern"]
    seconds = _accounted_seconds(job, own)
    if seconds is None or (seconds == 0 and not job.is_active):
        return None  # even `sleep` takes some: accounting gathered nothing
    looks = [step for step in job.steps if step.measured_at is not None and step.cpu_seconds is not None]
    has_total = bool(job.cpu_seconds) and job.has_ended
    early = [] if has_total else [step.measured_at or 0 for step in looks if not step_is_whole(job, step)]
    measured_s = _seconds_until(job, max(early)) if early else job.elapsed_s
    doubt: str | None
    if not (job.cpu_seconds or lists_every_step(job)):
        doubt = caveats.STEPS_MISSING
    elif early:
        is_undated = job.is_active and max(early) == UNDATED and measured_s
        doubt = caveats.CPU_UNDATED if is_undated else caveats.part_of_the_run(job)
    else:
        doubt = _doubt(job, own)
    busy = seconds / measured_s if measured_s else None
    return CpuUse(seconds, busy, "accounting", doubt is None, doubt or caveats.CPU_ACCOUNTED)


def _accounted_seconds(job: Job, own: list[Step]) -> float | None:
    """The job's own total covers the steps that have ended, also those that the output leaves out."""
    unknown = [step for step in own if step.cpu_seconds is None]
    in_steps = sum([step.cpu_seconds or 0 for step in job.steps])
    if job.cpu_seconds and not job.is_active:
        return max(job.cpu_seconds, in_steps)
    if len(unknown) == len(own) or not all(has_ended(job, step) for step in unknown):
        return None  # a step has no figure while it runs without sstat
    if job.cpu_seconds:
        running = sum(step.cpu_seconds or 0 for step in job.steps if not has_ended(job, step))
        return max(job.cpu_seconds + running, in_steps)
    # An ended step has none if it was too brief to count, or if its row was unreadable.
    lengths = [seconds_of(step) for step in unknown]
    hides_work = None in lengths or sum(filter(None, lengths)) > max(1, UNSEEN_SHARE * (job.elapsed_s or 0))
    return None if hides_work else in_steps


def _seconds_until(job: Job, moment: int) -> int | None:
    if moment == UNDATED or job.start_time is None:
        # Saved while the job ran, as its details were: both are taken to be of one moment.
        return job.elapsed_s if job.is_active else None
    return max(0, min(job.elapsed_s or 0, moment - job.start_time))


def _doubt(job: Job, own: list[Step]) -> str | None:
    """Why the final figures of the steps may not be all that the job used."""
    if job.state == UNKNOWN_STATE:
        return caveats.CPU_STATE_UNKNOWN
    if job.is_active:
        return caveats.SO_FAR
    if not ran_to_completion(job) or any(step.state == "CANCELLED" for step in own):
        return caveats.CPU_KILLED
    return None if steps_reached_every_node(job) else caveats.other_nodes(job)
