"""The kernel killed the job, or a part of it, for lack of memory."""

from jobgauge.analysis.findings.cost import whole_run
from jobgauge.analysis.findings.evidence import evidence
from jobgauge.analysis.findings.finding import Finding, Place
from jobgauge.analysis.usage.origin import source_of
from jobgauge.analysis.usage.steps import was_killed_for_memory
from jobgauge.analysis.wording import counted, duration, listed, size
from jobgauge.analysis.work.summary import Work

_MOST_NAMED = 3
_FULL = 0.8  # the rest goes to the kernel, and to `jobgauge run` itself


def out_of_memory(work: Work) -> Finding | None:
    job = work.measured.job
    steps = [step.step_id for step in job.steps if was_killed_for_memory(step)]
    kills = {block.key.node: float(block.values[0, -1]) for block in work.measured.series.of("oom_kills")}
    nodes = [node for node, count in kills.items() if count > 0]
    is_fatal = job.state == "OUT_OF_MEMORY" or _was_killed_at_the_limit(work)
    if not (is_fatal or steps or nodes):
        return None
    given = f" The job had {size(job.memory_bytes)}." if job.memory_bytes else ""
    named = [step for step in steps if step not in ("batch", "extern", "")]
    if is_fatal:
        message, cost = (
            "It ran out of memory",
            f"The run's {whole_run(work.measured)}, unless it saved its work.",
        )
    else:
        victim = "A process"
        if named:
            many = len(named) > _MOST_NAMED
            victim = counted(len(named), "step") if many else f"Step{'s' * (len(named) > 1)} {listed(named)}"
        message, cost = (
            f"{victim} ran out of memory",
            "What was killed left its work undone: check the results.",
        )
    advice = "Ask for more memory, or hold less at once."
    if named:
        advice += " If srun gave the step a --mem of its own, raise that."
    message += f", and was killed.{given}"
    growth = next((memory.growth for memory in work.memory if memory.growth), None)
    if growth:
        message += f" Its use had grown steadily for {duration(growth.phase.seconds)}."
        advice += " If that growth is a leak, more memory only puts the end off."
    return Finding(
        id="out-of-memory",
        severity="warning",
        title="Out of memory",
        message=message,
        advice=advice,
        cost=cost,
        evidence=evidence(
            work,
            "mem_used",
            "oom_kills",
            places=map(Place, nodes),
            phase=growth.phase if growth else None,
            source=_source(work, is_sampled=bool(job.recording or (nodes and not steps))),
            memory_bytes=job.memory_bytes,
            killed_steps=len(steps) or None,
        ),
    )


def _was_killed_at_the_limit(work: Work) -> bool:
    """A command has no count of kills. The kernel's is a SIGKILL, which a shell passes on as 137."""
    job, memory = work.measured.job, work.measured.memory
    if not job.recording or job.exit_code not in ("0:9", "137:0") or not memory or not job.memory_bytes:
        return False
    return memory.per_node >= _FULL * job.memory_bytes / (job.nodes or 1)


def _source(work: Work, is_sampled: bool) -> str:
    job, series = work.measured.job, work.measured.series
    return source_of(job, series, "oom_kills", "mem_used") if is_sampled or job.is_archived else "accounting"
