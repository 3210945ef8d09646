"""One request that fits a submission's own runs, and the earlier runs of the same job."""

from collections.abc import Sequence
from typing import NamedTuple

from jobgauge.analysis.repeats.amounts import Choice
from jobgauge.analysis.repeats.lines import lines_of
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.repeats.same_job import Submission
from jobgauge.analysis.repeats.shared_memory import shared_memory
from jobgauge.analysis.repeats.shared_shape import leader_of
from jobgauge.analysis.repeats.shared_time import shared_time
from jobgauge.analysis.suggestions.rounding import sbatch_time
from jobgauge.analysis.suggestions.suggestion import Suggestion
from jobgauge.model.job import UNKNOWN_STATE


class Gaps(NamedTuple):
    """Counts of the tasks whose needs are unknown."""

    unended: int
    unmeasured: int  # they never started, or their state is not given
    without_memory: int
    failed: int
    completed: int

    @property
    def mostly_failed(self) -> bool:
        return self.failed > max(1, self.completed)


class SharedRequest(NamedTuple):
    suggestion: Suggestion
    gaps: Gaps
    memory: Choice
    time: Choice
    keeps_shape: bool  # although one of its own runs could do with another


def shared_request(submission: Submission, earlier: Sequence[Outcome]) -> SharedRequest:
    usual, gaps = submission.usual, _gaps(submission.runs)
    own = [run for run in submission.runs if run.started]
    may_shrink = not (gaps.unended or gaps.unmeasured or gaps.mostly_failed)
    could_reshape = any(lines_of(run.suggestion).shape for run in own)
    leader = leader_of(usual, (*own, *earlier)) if may_shrink and could_reshape else None
    memory, memory_line = shared_memory(usual, own, earlier, leader, may_shrink and not gaps.without_memory)
    time = shared_time(usual, own, earlier, leader, may_shrink)
    time_limit_s = round(time.amount) if time.amount else None
    suggestion = Suggestion(
        cpus=leader.suggestion.cpus if leader else None,
        nodes=leader.suggestion.nodes if leader else None,
        gpus=leader.suggestion.gpus if leader else None,
        memory_per_node_bytes=round(memory.amount) if memory.amount else None,
        time_limit_s=time_limit_s,
        sbatch=[
            *(lines_of(leader.suggestion).shape if leader else ()),
            *([memory_line] if memory_line else []),
            *([f"#SBATCH --time={sbatch_time(time_limit_s)}"] if time_limit_s else []),
        ],
    )
    return SharedRequest(suggestion, gaps, memory, time, could_reshape and may_shrink and not leader)


def _gaps(runs: Sequence[Outcome]) -> Gaps:
    unended = unmeasured = without_memory = failed = completed = 0
    for run in runs:
        if run.state == UNKNOWN_STATE or (run.is_over and not (run.started and run.elapsed_s is not None)):
            unmeasured += run.task_count
        elif not run.is_over:
            unended += run.task_count
        elif run.completed:
            completed += 1
            without_memory += not (run.memory_need and run.memory_need.is_whole)
        else:
            failed += 1
    return Gaps(unended, unmeasured, without_memory, failed, completed)
