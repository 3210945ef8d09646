"""Slurm's details of a job, in plain words."""

from jobgauge.analysis.arrays.ranges import is_range, most_at_once
from jobgauge.analysis.history.slurm_terms import exit_in_words, reason_in_words, state_in_words
from jobgauge.analysis.history.timeline import StateChange
from jobgauge.analysis.report import Report
from jobgauge.analysis.usage.energy import PARTS
from jobgauge.analysis.usage.figures import Usage
from jobgauge.analysis.usage.gpu_kinds import gpus_in_words
from jobgauge.analysis.wording import NOT_MEASURED, counted, duration, energy, exact_duration, number, size
from jobgauge.model.job import Placement

REPLACE_HINT = "Put these in place of the job's own options for the same resources."
_MOST_PLACEMENTS = 8
_HAD = {True: "Given", False: "Asked for", None: "Resources"}  # by whether the job started


def details_of(report: Report) -> list[tuple[str, str]]:
    """Labels and texts. What is unknown is left out."""
    usage, spell_time = report.usage, exact_duration if report.measured_command else duration
    rows = [
        ("Owner", report.user and report.user + ("" if report.uid is None else f" (uid {report.uid})")),
        ("Account", report.account),
        ("Cluster", report.cluster),
        ("Partition", report.partition),
        ("QOS", report.qos),
        ("Array", _array(report)),
        ("Part of", _component(report.job_id)),
        (_HAD[report.started], _resources(report)),
        *_placements(report),
        ("Billing", _billing(report)),
        ("Exit", _exit(report)),
        ("Restarts", str(report.restarts) if report.restarts else None),
        ("CPU time", None if usage.cpu_seconds is None else spell_time(usage.cpu_seconds)),
        (
            "Suspended",
            f"{duration(report.suspended_s)}, not counted as run time" if report.suspended_s else None,
        ),
        ("Memory peak", None if report.measured_command else _memory_range(usage)),
        ("GPU memory", usage.gpu_memory_peak_bytes and f"{size(usage.gpu_memory_peak_bytes)} at its peak"),
        ("Disk", _disk(usage)),
        ("Energy", _energy(usage)),
        ("CO2", _co2(usage)),
        ("TRES", _tres(report.allocated_tres or report.requested_tres)),
        ("Command" if report.measured_command else "Script", report.command),
        ("Folder", report.work_dir),
        ("Output", report.stdout_path),
        ("Errors", report.stderr_path if report.stderr_path != report.stdout_path else None),
    ]
    return [(label, text) for label, text in rows if text and isinstance(text, str)]


def detail_caveats(usage: Usage) -> dict[str, str]:
    """By the label of the row that each is about."""
    labels = {
        "gpu_memory_peak_bytes": "GPU memory",
        "disk_read_bytes": "Disk",
        "disk_read_bytes_per_task": "Disk",
        "energy_joules": "Energy",
        "co2_grams": "CO2",
    }
    return {label: usage.caveats[key] for key, label in labels.items() if key in usage.caveats}


def timeline_in_words(report: Report) -> list[tuple[StateChange, str]]:
    ends = [change.time for change in report.timeline[1:]]
    rows = []
    for place, change in enumerate(report.timeline):
        words = state_in_words(change.state)
        lasted_s = max(0, ends[place] - change.time) if place < len(ends) else None
        if change.state == "PENDING" and report.start_time is None and report.started is not False:
            # Without its start, the time to its end is not the wait.
            rows.append((change, "Submitted" if place == 0 else words))
            continue
        if lasted_s:
            words += f" for {duration(lasted_s)}"
        if place == 0 and change.state == "PENDING":
            words = "Submitted" if lasted_s == 0 else f"Submitted, {words.lower()}"
        rows.append((change, f"{words}: {reason_in_words(change.reason)}" if change.reason else words))
    return rows


def resources_in_words(nodes: int | None, cpus: int | None, memory: int | None, gpus: int | None) -> str:
    parts = (
        nodes and nodes > 1 and counted(nodes, "node"),
        cpus and counted(cpus, "CPU"),
        memory and size(memory),
        gpus and counted(gpus, "GPU"),
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def _resources(report: Report) -> str:
    parts = [resources_in_words(report.nodes, report.cpus, report.memory_bytes, None)]
    if not report.memory_bytes and report.memory_per_node_bytes:
        parts.append(f"{size(report.memory_per_node_bytes)} a node")
    parts += gpus_in_words(report.gpus, report.allocated_tres or report.requested_tres)
    text = ", ".join(filter(None, parts))
    return f"{text}, for {counted(report.tasks, 'task')}" if report.tasks and text else text


def _exit(report: Report) -> str | None:
    # Slurm also prints 0:0 for a job that waits, runs or was stopped.
    if not report.exit_code or (report.exit_code == "0:0" and report.state != "COMPLETED"):
        return None
    return None if report.started is False else exit_in_words(report.exit_code)


def _array(report: Report) -> str | None:
    if not is_range(report.job_id):
        return None
    tasks = counted(report.array_tasks, "task") if report.array_tasks else "Several tasks"
    at_once = most_at_once(report.job_id)
    return f"{tasks}{f', at most {at_once:,} at a time' if at_once else ''}. The figures are for each."


def _component(job_id: str) -> str | None:
    parent, _, component = job_id.partition("+")
    if not (parent.isdecimal() and component.isdecimal()):
        return None
    return f"heterogeneous job {parent}. The figures are for component {component} alone."


def _memory_range(usage: Usage) -> str | None:
    """Only where the gauge leaves its lower end out."""
    low, high = usage.memory_peak_range_bytes or (0, 0)
    if (usage.memory_peak_bytes or 0) <= 1.1 * low:
        return None
    return f"at most {size(high)}; one task alone held at least {size(low)}"


def _placements(report: Report) -> list[tuple[str, str | None]]:
    if not 0 < len(report.placements) <= _MOST_PLACEMENTS:
        return [("Nodes", report.node_list)]
    return [("Nodes" if place == 0 else "", _placement(held)) for place, held in enumerate(report.placements)]


def _placement(held: Placement) -> str:
    parts = [resources_in_words(None, held.cpus, held.memory_bytes, None)]
    if held.gpu_indices:
        parts.append(f"GPU index {', '.join(map(str, held.gpu_indices))}")
    each = " each" if "[" in held.node_list or "," in held.node_list else ""
    text = ", ".join(filter(None, parts))
    return f"{held.node_list}{each}: {text}" if text else held.node_list


def _billing(report: Report) -> str | None:
    if report.billing_hours is None:
        return None
    hours = "under 0.01" if 0 < report.billing_hours < 0.01 else number(report.billing_hours)
    return f"{hours} billing hours, at {report.allocated_tres['billing']:,} an hour"


def _disk(usage: Usage) -> str | None:
    amounts, scope = (usage.disk_read_bytes, usage.disk_written_bytes), ""
    if amounts == (None, None):
        amounts = (usage.disk_read_bytes_per_task, usage.disk_written_bytes_per_task)
        scope = ", per task on average"
    pairs = zip(amounts, ("read", "written"), strict=True)
    parts = [f"{size(amount)} {verb}" for amount, verb in pairs if amount is not None]
    return ", ".join(parts) + scope if parts else None


def _energy(usage: Usage) -> str | None:
    if usage.energy_joules is None:
        return _why_missing(usage, "energy_joules")
    parts = [
        f"{PARTS.get(name, name)} {energy(part)}" for name, part in usage.energy_joules_by_metric.items()
    ]
    return energy(usage.energy_joules) + (f" ({', '.join(parts)})" if parts else "")


def _co2(usage: Usage) -> str | None:
    if (grams := usage.co2_grams) is None:
        return _why_missing(usage, "co2_grams")
    if grams >= 999.5:
        return f"{number(grams / 1000)} kg"
    return "under 0.01 g" if grams < 0.01 else f"{number(grams)} g"


def _why_missing(usage: Usage, key: str) -> str | None:
    return f"{NOT_MEASURED}: {usage.not_measured[key]}" if key in usage.not_measured else None


def _tres(tres: dict[str, int]) -> str:
    return ", ".join(
        f"{name}={size(count) if name == 'mem' else count}" for name, count in sorted(tres.items())
    )
