"""The job needed far less memory than it was given."""

from jobgauge.analysis.findings.finding import Evidence, Finding, Place
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.less_memory import far_less_memory
from jobgauge.analysis.suggestions.unasked_memory import came_unasked
from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.analysis.wording import percent, size


def memory_overrequest(measured: MeasuredJob, limits: Limits) -> Finding | None:
    job, memory, less = measured.job, measured.memory, far_less_memory(measured, limits)
    if memory is None or less is None or not job.memory_bytes or not job.nodes:
        return None
    if came_unasked(measured, limits):
        return None
    share = less.needed / job.memory_bytes
    if job.nodes == 1 or less.follows_cpus:
        amounts = f"{size(less.needed)} of {size(job.memory_bytes)}"
    else:
        amounts = f"{size(memory.per_node)} of {size(job.memory_bytes / job.nodes)} on its fullest node"
    is_worst_spread = less.follows_cpus and less.needed > 1.1 * memory.at_most
    advice = "Ask for less memory: the job starts sooner, and leaves room for others."
    if memory.source != "agent":
        sampler = {"accounting": "Slurm", "jobstats": "jobstats"}.get(memory.source, "Samples")
        advice += f" {sampler} can miss brief spikes and shared memory, so add any that you know of."
    return Finding(
        id="memory-overrequest",
        severity="warning",
        title="More memory than it needed",
        excess_of="memory",
        message=f"{_basis(memory, is_worst_spread)} at most {amounts} ({percent(share)}).",
        advice=advice,
        wasted_memory_gib_hours=round((job.memory_bytes - less.needed) / 2**30 * measured.hours, 4),
        evidence=Evidence(
            memory.source,
            {
                "needed_bytes": less.needed,
                "given_bytes": job.memory_bytes,
                "fullest_node_bytes": memory.per_node,
            },
            metrics=("mem_used", "mem_high_water") if measured.series.at_any_scope("mem_used") else (),
            places=_fullest_node(measured) if job.nodes > 1 else (),
        ),
    )


def _fullest_node(measured: MeasuredJob) -> tuple[Place, ...]:
    job, blocks = measured.job, measured.series.of("mem_peak")
    peaks = (
        {node.node: float(node.memory_peak_bytes or 0) for node in job.jobstats.nodes} if job.jobstats else {}
    )
    if blocks:
        from jobgauge.series.statistics import highest

        peaks = {block.key.node: highest(block) for block in blocks}
    return (Place(max(peaks, key=peaks.__getitem__)),) if len(peaks) == job.nodes else ()


def _basis(memory: MemoryUse, is_worst_spread: bool) -> str:
    if memory.is_of_one_step:
        return f"seff shows {size(memory.peak)} for one step. Allowing for any others, it needed"
    if memory.largest_task and memory.tasks and memory.tasks > 1:
        tasks = f"{'up to' if memory.assumes_tasks else 'all'} {memory.tasks:,} tasks"
        tasks += " and an uneven spread over the nodes" if is_worst_spread else ""
        return f"Its largest task peaked at {size(memory.largest_task)}. Allowing for {tasks}, it needed"
    return "It needed"
