"""A smaller request for CPUs, where one is safe."""

import math
from dataclasses import dataclass

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import gpus_on_each_node, request_of
from jobgauge.analysis.suggestions.rounding import MIB
from jobgauge.analysis.usage.coverage import lists_every_step, on_every_node
from jobgauge.analysis.usage.gpu import gpus_to_feed
from jobgauge.analysis.usage.steps import highest_sum, is_timed, launched_steps
from jobgauge.model.job import Job

# One busy thread reads a little above 1, from its helpers and from the timing of samples.
_NOISE_CPUS = 0.1
_ONE_BUSY_THREAD = (0.8, 1 + _NOISE_CPUS)
_UNSEEN_PEAK = 1.5  # an average hides peaks
SLOWER_RUN_HEADROOM = 1.1


@dataclass(frozen=True)
class FewerCpus:
    holders: int  # tasks, or GPUs where the job asks by those
    cpus_of_each: int
    options: dict[str, object]
    longest_run_s: float  # how long the job may take with them

    @property
    def cpus(self) -> int:
        return self.holders * self.cpus_of_each


def fewer_cpus(measured: MeasuredJob, limits: Limits) -> FewerCpus | None:
    """Never fewer tasks than ran: that would change how the program divides its work."""
    job, cpu = measured.job, measured.cpu
    if cpu is None or cpu.busy is None or not job.cpus or not job.nodes or not job.elapsed_s:
        return None
    is_sampled = cpu.peak_busy_per_node is not None
    busy = max(cpu.busy, (cpu.peak_busy_per_node or 0) * job.nodes)
    tasks = _tasks(measured, is_serial=_is_one_thread(busy))
    if tasks is None or not _fits_evenly(measured, tasks):
        return None
    is_steady = is_sampled or _is_one_thread(busy / tasks)
    unseen = 1 if is_steady or busy <= tasks else _UNSEEN_PEAK
    cores = max(1, math.ceil(unseen * busy / tasks - _NOISE_CPUS))
    # Slurm counts threads. Each busy one keeps a core of its own, as it may have had.
    per_task = 1 if tasks == cores == 1 else cores * (measured.threads_per_core or 2)
    per_task = max(per_task, math.ceil(gpus_to_feed(job) * limits.cpus_per_gpu / tasks))
    request = request_of(job)
    if tasks != job.tasks and (request.gpus_per_task or request.tasks_per_gpu):
        return None  # GPUs would leave with the tasks
    if tasks * per_task >= (job.cpus if request.cpus_per_gpu else measured.requested_cpus):
        return None
    steady_run_s = job.elapsed_s * max(1, busy / (tasks * cores))
    # Without samples, all the work may have come in bursts that filled every CPU.
    bursty_run_s = job.elapsed_s + cpu.seconds * (1 / (tasks * cores) - 1 / job.cpus)
    # Saved output without a limit may only lack the column.
    time_limit_s = job.time_limit_s or (math.inf if job.verified or is_steady else 0)
    if (steady_run_s if is_steady else bursty_run_s) * SLOWER_RUN_HEADROOM > time_limit_s:
        return None
    longest_run_s = steady_run_s if is_sampled else bursty_run_s
    options = _task_options(job, tasks, job.nodes)
    if not request.cpus_per_gpu:
        return FewerCpus(tasks, per_task, options | {"cpus-per-task": per_task}, longest_run_s)
    if not job.gpus or not gpus_on_each_node(job):
        return None
    per_gpu = math.ceil(tasks * per_task / job.gpus)
    fewer = FewerCpus(job.gpus, per_gpu, options | {"cpus-per-gpu": per_gpu}, longest_run_s)
    return fewer if per_gpu < request.cpus_per_gpu else None


def waits_with_one_thread(measured: MeasuredJob) -> bool:
    """In each task. A program with several readers may start one for each CPU, and then read more slowly."""
    job, blocks = measured.job, measured.series.of("threads_blocked")
    if not job.nodes or not on_every_node(job, blocks):
        return False
    from jobgauge.series.statistics import highest

    return max(map(highest, blocks)) <= max(1, _tasks_at_once(job) // job.nodes)


def _task_options(job: Job, tasks: int, nodes: int) -> dict[str, object]:
    options: dict[str, object] = {"ntasks": tasks} if tasks != job.tasks else {}
    if nodes > 1:  # or Slurm would pack the smaller tasks onto fewer nodes, with less memory for each
        options["nodes"] = nodes
    # Slurm does not tell whether --ntasks stood beside it, so both must agree.
    if nodes > 1 or request_of(job).tasks_per_node not in (None, tasks):
        options["ntasks-per-node"] = tasks // nodes
    return options


def _is_one_thread(busy: float) -> bool:
    return _ONE_BUSY_THREAD[0] <= busy <= _ONE_BUSY_THREAD[1]


def _tasks(measured: MeasuredJob, is_serial: bool) -> int | None:
    job = measured.job
    launched = launched_steps(job)
    if job.steps and not lists_every_step(job):
        return None  # a step that is left out may have had more
    at_once = _tasks_at_once(job)
    if job.tasks == 1 and at_once <= 1:
        return 1
    if at_once <= 1:
        # mpirun on one node leaves no step, so only a serial run shows that one task is enough.
        has_all_steps = any(step.step_id == "batch" for step in job.steps)
        return 1 if is_serial and has_all_steps and job.nodes == 1 else None
    if job.tasks is not None:
        return job.tasks if at_once <= job.tasks else None
    if not all(step.tasks and (is_timed(step) or len(launched) == 1) for step in launched):
        return None  # `at_once` is then only a bound, and asking for more tasks would start more
    # Over several nodes, mpirun's step has one helper on each, and says nothing of the ranks.
    shows_ranks = any(step.nodes == job.nodes and (step.tasks or 0) > (job.nodes or 1) for step in launched)
    return at_once if job.nodes == 1 or shows_ranks else None


def _tasks_at_once(job: Job) -> int:
    return int(highest_sum((step, step.tasks or job.cpus or 1) for step in launched_steps(job)))


def _fits_evenly(measured: MeasuredJob, tasks: int) -> bool:
    """Whether every node can take the same number of tasks, within the memory that each had."""
    job, memory = measured.job, measured.memory
    if not job.memory_bytes or not job.nodes or job.memory_bytes < MIB * job.nodes:
        return False
    fits = job.nodes == 1 or memory is None or memory.per_node <= job.memory_bytes / job.nodes
    return fits and tasks % job.nodes == 0 and len(measured.spread.counts) <= 1
