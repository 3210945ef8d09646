"""In words, what a request for several runs rests on."""

from collections.abc import Iterator, Sequence

from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.repeats.shared_request import Gaps, SharedRequest
from jobgauge.analysis.suggestions.basis import Basis
from jobgauge.analysis.wording import counted, duration, listed, size


def of_task(array: str, tasks: int, shared: Basis, has_lines: bool) -> Basis:
    start = "This fits" if has_lines else "This task alone would get other lines, but the request must fit"
    return Basis(shared.runs, f"{start} all {tasks:,} known tasks of array {array}. {shared.text}")


def of_job(job: Outcome, earlier: Sequence[Outcome], request: SharedRequest) -> Basis:
    runs = (job, *earlier)
    sentences = [
        f"Rests on {len(runs)} runs: this one and {len(earlier)} earlier.",
        *_extremes(runs, job),
        *_ran_out(runs, request, job),
        *(["Not every run could do with other CPUs or GPUs."] if request.keeps_shape else []),
    ]
    return Basis(len(runs), " ".join(sentences))


def of_array(tasks: Sequence[Outcome], earlier: Sequence[Outcome], request: SharedRequest) -> Basis:
    count = request.gaps.completed + request.gaps.failed
    runs = [*(task for task in tasks if task.started and task.is_over), *earlier]
    completed = [task for task in tasks if task.completed]
    more = f", and {counted(len(earlier), 'task')} of earlier arrays" if earlier else ""
    sentences = [
        f"Rests on {counted(count, 'ended task')}{more}." if count or earlier else "",
        *_extremes(runs, None),
        *_ran_out(runs, request, None),
        *_held_back(request.gaps),
        "Its completed tasks were too short to judge."
        if completed and all(task.is_too_short for task in completed)
        else "",
        "Not every task could do with other CPUs or GPUs." if request.keeps_shape else "",
    ]
    return Basis(count + len(earlier), " ".join(filter(None, sentences)))


def _named(run: Outcome, this: Outcome | None) -> str:
    if this and run.job_id == this.job_id:
        return "this run" if run is this else "an earlier run of this job"
    return f"job {run.job_id}" if this else run.job_id


def _extremes(runs: Sequence[Outcome], this: Outcome | None) -> Iterator[str]:
    # A run that was stopped at a limit shows the limit, and not its need.
    needs = [
        (run.memory_need.per_node_bytes, run) for run in runs if run.memory_need and not run.ran_out_of_memory
    ]
    times = [(run.elapsed_s, run) for run in runs if run.elapsed_s and run.state != "TIMEOUT"]
    if needs:
        need, run = max(needs, key=lambda pair: pair[0])
        unit = "" if run.nodes == 1 else " a node"
        yield f"The fullest, {_named(run, this)}, needed up to {size(need)}{unit}."
    if times:
        elapsed_s, run = max(times, key=lambda pair: pair[0])
        yield f"The longest, {_named(run, this)}, took {duration(elapsed_s)}."


def _ran_out(runs: Sequence[Outcome], request: SharedRequest, this: Outcome | None) -> Iterator[str]:
    for resource, choice, spell, limits in (
        (
            "memory",
            request.memory,
            size,
            [(run.memory_per_node, run) for run in runs if run.ran_out_of_memory],
        ),
        ("time", request.time, duration, [(run.time_limit_s, run) for run in runs if run.state == "TIMEOUT"]),
    ):
        if limits:
            limit, run = max(limits, key=lambda pair: pair[0] or 0)
            others = [counted(len(limits) - 1, "other")] if limits[1:] else []
            who = listed([_named(run, this), *others])
            fact = f"{who} ran out of {resource}{f' at {spell(limit)}' if limit else ''}"
            yield (
                f"{resource.title()} rises, since {fact}."
                if choice.rises
                else f"{fact[0].upper()}{fact[1:]}."
            )
        elif choice.rises and choice.decided_by:
            yield f"{resource.title()} rises, since {_named(choice.decided_by, this)} nearly ran out."


def _held_back(gaps: Gaps) -> Iterator[str]:
    if gaps.unended:
        yield f"Nothing shrinks, with {counted(gaps.unended, 'task')} still waiting or running."
    elif gaps.unmeasured:
        yield f"Nothing shrinks, with {counted(gaps.unmeasured, 'task')} never started or not measured."
    elif gaps.mostly_failed:
        yield "Nothing shrinks, since most tasks failed."
    else:
        if gaps.without_memory:
            yield f"Memory does not shrink: that of {counted(gaps.without_memory, 'task')} was not measured."
        if gaps.failed:
            yield f"{counted(gaps.failed, 'task')} failed, and may need more than was seen."
