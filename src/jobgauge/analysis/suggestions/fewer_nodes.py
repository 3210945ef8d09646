"""A request without the nodes that did no work, where one is safe."""

from jobgauge.analysis.findings.finding import Evidence
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import gpus_on_each_node, memory_option, request_of
from jobgauge.analysis.suggestions.resized import Resized
from jobgauge.analysis.suggestions.spread import Spread
from jobgauge.analysis.usage.coverage import lists_every_step
from jobgauge.analysis.usage.steps import highest_sum, launched_steps
from jobgauge.model.job import Job


def fewer_nodes(measured: MeasuredJob, evidence: Evidence) -> Resized | None:
    """Each node that stays keeps its tasks, CPUs, GPUs and memory."""
    job, request = measured.job, request_of(measured.job)
    idle = {place.node for place in evidence.places}
    kept = tuple(name for name in job.node_names if name not in idle)
    if not job.nodes or not 0 < len(kept) < len(job.node_names) == job.nodes or request.names_nodes:
        return None
    if not job.cpus or not job.tasks or not job.memory_bytes or not _never_reached(job, kept):
        return None
    cpus, gpus = _cpus_of_each(measured, kept), gpus_on_each_node(job)
    if cpus is None or (job.gpus and gpus is None) or request.tasks_per_gpu:
        return None
    nodes, (tasks, odd) = len(kept), divmod(job.tasks * cpus, job.cpus)
    if odd or highest_sum((step, step.tasks or job.cpus) for step in launched_steps(job)) > nodes * tasks:
        return None
    options: dict[str, object] = {"nodes": nodes, "ntasks": nodes * tasks}
    if nodes > 1 or request.tasks_per_node:
        options["ntasks-per-node"] = tasks
    if gpus and request.gpus_per_job:
        options["gpus"] = ":".join(filter(None, (request.gpu_type, str(nodes * gpus))))
    share = nodes * cpus / job.cpus if memory_option(job) == "mem-per-cpu" else nodes / job.nodes
    return Resized.of(
        measured._replace(spread=Spread((cpus,), dict.fromkeys(kept, cpus))),
        options,
        nodes=nodes,
        node_names=kept,
        tasks=nodes * tasks,
        cpus=nodes * cpus,
        gpus=gpus * nodes if gpus else job.gpus,
        memory_bytes=round(job.memory_bytes * share),
        requested_tres={"cpu": measured.requested_cpus * nodes * cpus // job.cpus},
    )


def _never_reached(job: Job, kept: tuple[str, ...]) -> bool:
    """A task that slept on an idle node is still part of the program, which may not run without it."""
    launched = launched_steps(job)
    if not lists_every_step(job) or not any(step.step_id == "batch" for step in job.steps):
        return False
    if not launched:  # what the script started over ssh follows a list of hosts that is not known here
        return kept == job.node_names[:1]
    return highest_sum((step, step.nodes or job.nodes or 1) for step in launched) <= len(kept)


def _cpus_of_each(measured: MeasuredJob, kept: tuple[str, ...]) -> int | None:
    spread = measured.spread
    counts = set(spread.counts) if len(spread.counts) == 1 else {spread.by_node.get(name) for name in kept}
    return counts.pop() if len(counts) == 1 else None
