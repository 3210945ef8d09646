"""A time limit for several runs: enough for the longest."""

import math
from collections.abc import Sequence

from jobgauge.analysis.repeats.amounts import Choice, Want, after_running_out, choose
from jobgauge.analysis.repeats.lines import lines_of
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.repeats.shared_shape import advised_size, slowest_run_s
from jobgauge.analysis.suggestions.rounding import safe_time


def advises_less_time(run: Outcome) -> bool:
    return (run.suggestion.time_limit_s or math.inf) < (run.time_limit_s or 0)


def shared_time(
    usual: Outcome,
    own: Sequence[Outcome],
    earlier: Sequence[Outcome],
    leader: Outcome | None,
    may_shrink: bool,
) -> Choice:
    # Saved output may lack the limit, which a task that reached it still shows.
    given = usual.time_limit_s or max(
        (run.elapsed_s or 0 for run in own if run.state == "TIMEOUT"), default=0
    )
    if not given:
        return Choice(None, None)
    wants = [
        _want(run, leader, given, is_own=place < len(own))
        for place, run in enumerate((*own, *earlier))
        if run.started
    ]
    return choose(wants, given, may_shrink and any(map(advises_less_time, own)))


def _want(run: Outcome, leader: Outcome | None, given: int, is_own: bool) -> Want:
    had, advised = run.time_limit_s, run.suggestion.time_limit_s
    is_reshaped = bool(lines_of(run.suggestion).shape)
    is_raised = bool(had and advised and advised > had) and (leader is not None or not is_reshaped)
    if run.state == "TIMEOUT" or (is_own and is_raised):
        return after_running_out(run, had or run.elapsed_s, advised, given)
    elapsed_s: float = run.elapsed_s or 0
    if leader and is_reshaped:  # only its own suggestion knows how much fewer CPUs slow it
        return Want(run, advised or had or given, advises_less_time(run))
    if leader:
        elapsed_s = slowest_run_s(run, advised_size(leader)[0] or 1)
    return Want(run, min(safe_time(elapsed_s), had or math.inf), advises_less_time(run))
