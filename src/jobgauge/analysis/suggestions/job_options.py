"""The options of sbatch with which a job asked for its resources."""

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.gpu import gpus_to_feed
from jobgauge.model.job import Job
from jobgauge.model.request import Request

_UNKNOWN = Request()


def request_of(job: Job) -> Request:
    return job.request or _UNKNOWN


def memory_option(job: Job) -> str | None:
    """mem, mem-per-cpu or mem-per-gpu. For a default, the one that it stands in for."""
    named = request_of(job).memory_option
    if named == "mem-per-gpu" and job.gpus:
        return named
    if job.memory_per_node_bytes or job.memory_per_cpu_bytes:
        return "mem" if job.memory_per_node_bytes else "mem-per-cpu"
    return named if named in ("mem", "mem-per-cpu") else None


def gpus_on_each_node(job: Job) -> int | None:
    """None unless every node gets as many, each time that the job runs."""
    if not job.gpus or not job.nodes or job.gpus % job.nodes:
        return None
    request, each = request_of(job), job.gpus // job.nodes
    by_tasks = (request.gpus_per_task or 0) * (request.tasks_per_node or int(job.tasks == job.nodes))
    return each if job.nodes == 1 or each in (request.gpus_per_node, by_tasks) else None


def gets_whole_nodes(measured: MeasuredJob) -> bool:
    """However little it asks for."""
    job, is_exclusive = measured.job, request_of(measured.job).is_exclusive
    if is_exclusive or (job.site and job.site.gives_whole_nodes):
        return True
    if is_exclusive is False or job.whole_nodes is False or not job.requested_tres:
        return False
    # Accounting shows it only as more GPUs than it asked for, or more CPUs than whole cores explain.
    asked_gpus, given_gpus = (tres.get("gres/gpu", 0) for tres in (job.requested_tres, job.allocated_tres))
    if given_gpus > asked_gpus * more_nodes_than_asked(job) and not _asks_by_model(job):
        return True
    has_more_cpus = (job.cpus or 0) > measured.requested_cpus * (measured.threads_per_core or 2)
    return has_more_cpus and not gpus_to_feed(job)  # a GPU may bring CPUs with it


def more_nodes_than_asked(job: Job) -> float:
    """As a factor. Slurm counts a request on the fewest nodes, and may spread it over more."""
    return max(1, (job.nodes or 1) / (job.requested_tres.get("node") or job.nodes or 1))


def _asks_by_model(job: Job) -> bool:
    """Only so, which leaves the count of all its GPUs out of the request."""
    asked = job.requested_tres
    return "gres/gpu" not in asked and any(name.startswith("gres/gpu:") for name in asked)
