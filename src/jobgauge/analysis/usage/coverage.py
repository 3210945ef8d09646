"""How much of a run a source has seen."""

from jobgauge.analysis.usage.steps import launched_steps, seconds_of, was_killed_for_memory
from jobgauge.model.job import UNKNOWN_STATE, UNNAMED_STEP, Job, NodeUsage, Step
from jobgauge.series.block import Block, typical_step_ms

# The share of a run that a source may miss and still speak for the whole.
UNSEEN_SHARE = 0.05
# Programs often peak as they gather their results, so the end counts for more in a long run.
_LONGEST_UNSEEN_END_S = 120
_LEAST_SHARE_IN_STEPS = 0.9
_LEAST_SHARE_AT_HAND = 0.1
_ONLY_AFTER_A_START = ("RUNNING", "SUSPENDED", "COMPLETED", "TIMEOUT", "OUT_OF_MEMORY")
_FAILED_STEP_STATES = ("FAILED", "OUT_OF_MEMORY", "TIMEOUT", "NODE_FAIL")


def has_started(job: Job) -> bool | None:
    """None where saved output does not tell: not every source gives a start time."""
    if job.start_time is not None or job.state in _ONLY_AFTER_A_START:
        return True
    if job.verified or job.state == "PENDING":
        return False
    if job.elapsed_s or job.steps or job.cpu_seconds or job.jobstats or job.fullest_step_memory_bytes:
        return True
    # A job can also fail within its first second.
    return False if job.elapsed_s == 0 and job.state not in ("FAILED", UNKNOWN_STATE) else None


def on_every_node(job: Job, blocks: list[Block]) -> bool:
    return job.nodes is not None and len({block.key.node for block in blocks}) >= max(1, job.nodes)


def saw_the_end(job: Job, block: Block) -> bool:
    return _is_near_end(job, int(block.times_ms[-1]) / 1000, slack_s=_interval_s(block) + 2)


def saw_throughout(job: Job, block: Block) -> bool:
    """A sample at each end of the run may be missing, and little else."""
    sampled_s = (len(block.times_ms) + 2) * _interval_s(block)
    return sampled_s >= (1 - UNSEEN_SHARE) * (job.elapsed_s or 0) > 0


def step_is_whole(job: Job, step: Step) -> bool:
    return step.measured_at is None or _is_near_end(job, step.measured_at, slack_s=0)


def steps_reached_every_node(job: Job) -> bool:
    """Accounting misses ranks that were started over ssh, even after a brief `srun hostname`."""
    if not job.nodes:
        return False
    if job.nodes == 1 or any(step.step_id == UNNAMED_STEP for step in job.steps):
        return True
    node_seconds = sum((step.nodes or 1) * _seconds_seen(step) for step in launched_steps(job))
    # mpirun runs the first node's ranks inside the batch step.
    return node_seconds >= _LEAST_SHARE_IN_STEPS * (job.nodes - 1) * (job.elapsed_s or 0) > 0


def lists_every_step(job: Job) -> bool:
    """sstat lists only the steps that run, and saved output may have been cut or filtered."""
    counted = [step.cpu_seconds for step in job.steps if step.cpu_seconds is not None]
    if job.cpu_seconds and counted and job.has_ended:
        return sum(counted) >= (1 - UNSEEN_SHARE) * job.cpu_seconds - 1
    names = {step.step_id for step in job.steps}
    if job.verified or UNNAMED_STEP in names:
        return True
    numbers = {name.partition("+")[0] for name in names if name[:1].isdecimal()}
    has_script = "batch" in names or "interactive" in names
    return has_script and all(str(number) in numbers for number in range(len(numbers)))


def lacks_main_steps(job: Job) -> bool:
    """Whether the steps at hand did so little of the job's work that their figures would mislead."""
    if not job.cpu_seconds or job.is_active:
        return False
    counted = [step.cpu_seconds for step in job.steps if step.cpu_seconds is not None]
    return bool(counted) and sum(counted) < _LEAST_SHARE_AT_HAND * job.cpu_seconds - 1


def jobstats_has_every_node(job: Job, nodes: list[NodeUsage]) -> bool:
    """By count, since jobstats may know the nodes by longer names than Slurm does."""
    listed = len(job.jobstats.nodes) if job.jobstats else 0
    return 0 < len(nodes) == listed == (job.nodes or listed)


def jobstats_spans_the_run(job: Job) -> bool:
    """A summary that is longer or shorter is from while it ran, or from another run of the job."""
    span_s = job.jobstats.span_s if job.jobstats else None
    if span_s is None or not job.elapsed_s or job.is_active:
        return False
    # Its span runs from start to end, suspensions included.
    return abs(span_s - job.elapsed_s - (job.suspended_s or 0)) <= max(1, _unseen_end_s(job))


def ran_out_of_memory(job: Job) -> bool:
    return job.state == "OUT_OF_MEMORY" or any(map(was_killed_for_memory, job.steps))


def ran_to_completion(job: Job) -> bool:
    """Only then is what it used a guide to what it needs."""
    if job.state != "COMPLETED" or job.derived_exit_code not in (None, "0:0"):
        return False
    return not any(step.state in _FAILED_STEP_STATES for step in job.steps)


def _seconds_seen(step: Step) -> int:
    """A step of unknown length proves nothing."""
    if step.measured_at and step.start_time is not None and step.end_time is None:
        return step.measured_at - step.start_time
    return seconds_of(step) or 0


def _interval_s(block: Block) -> float:
    """Between two samples may lie an outage of any length, so a long step needs more of them."""
    step_s = typical_step_ms(block.times_ms) / 1000
    return step_s if len(block.times_ms) > 3 else min(step_s, _LONGEST_UNSEEN_END_S)


def _is_near_end(job: Job, moment: float, slack_s: float) -> bool:
    return job.end_time is not None and job.end_time - moment <= max(slack_s, _unseen_end_s(job))


def _unseen_end_s(job: Job) -> float:
    return min(UNSEEN_SHARE * (job.elapsed_s or 0), _LONGEST_UNSEEN_END_S)
