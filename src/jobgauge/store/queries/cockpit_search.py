"""The filters of ClusterCockpit's job list and of its links, in SQL."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, exists, or_, select

from jobgauge.model.job import Job
from jobgauge.store.access import Caller, listed_for
from jobgauge.store.daily.changes import delete_runs
from jobgauge.store.engines.dialects import holds_in_any_case
from jobgauge.store.jobs.labels import OWN_IDS_FROM, run_id_of
from jobgauge.store.jobs.reported_runs import IS_JOB
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.queries.facts import has_node, number_fact
from jobgauge.store.queries.job_filters import unindexed
from jobgauge.store.schema.derived_tables import summary_metrics
from jobgauge.store.schema.run_tables import HAS_ENDED, foreign_ids, foreign_tags, run_tags, runs

Span = tuple[int, int]  # with both ends
Statistics = dict[str, tuple[float, float, float]]  # avg, min and max by metric

_RUNS_PER_QUERY = 2000
_TAGGERS_TYPES = ("app", "jobClass")


@dataclass(frozen=True)
class Search:
    equal: Mapping[str, Sequence[str | int]] = field(default_factory=dict)  # the choices for columns of runs
    containing: Mapping[str, str] = field(default_factory=dict)
    within: Mapping[str, Span] = field(default_factory=dict)
    states: Sequence[str] = ()  # ours. RUNNING also stands for the passing states, such as COMPLETING
    public_ids: Sequence[int] = ()
    array_job_id: int | None = None
    node: str | None = None
    tag_ids: Sequence[int] = ()
    tag_scopes: Sequence[str] = ()  # those that the viewer may read


def conditions_of(search: Search) -> Iterator[ColumnElement[bool]]:
    yield from (runs.c[name].in_(values) for name, values in search.equal.items() if values)
    for name, text in search.containing.items():
        yield holds_in_any_case(runs.c[name], text)
    yield from (runs.c[name].between(*span) for name, span in search.within.items())
    if search.states:
        is_running = runs.c.is_active & runs.c.state.not_in(("PENDING", "SUSPENDED"))
        others = [state for state in search.states if state != "RUNNING"]
        yield or_(
            *([is_running] if "RUNNING" in search.states else []),
            *([unindexed(runs.c.state.in_(others))] if others else []),
        )
    if search.public_ids:
        imported = select(foreign_ids.c.run_id).where(foreign_ids.c.id.in_(search.public_ids))
        yield runs.c.id.in_(imported) | runs.c.id.in_([number - OWN_IDS_FROM for number in search.public_ids])
    if (array := search.array_job_id) is not None:
        yield (runs.c.base_id == array) | (number_fact("cockpit", "array_job_id") == array)
    if search.node is not None:
        yield has_node(search.node)
    if search.tag_ids:
        is_same = [run_tags.c[name] == foreign_tags.c[name] for name in ("type", "name", "scope")]
        is_wanted = foreign_tags.c.id.in_(search.tag_ids) & foreign_tags.c.scope.in_(search.tag_scopes)
        yield runs.c.id.in_(select(run_tags.c.run_id).where(is_wanted, *is_same))


def find_started(
    connection: Connection, caller: Caller, search: Search, offset: int = 0, limit: int | None = None
) -> dict[int, Job]:
    """By run id, the latest start first. ClusterCockpit knows no job before it starts."""
    conditions = (listed_for(caller), IS_JOB, runs.c.start_time.is_not(None), *conditions_of(search))
    order = (runs.c.start_time.desc(), runs.c.id.desc())
    # Sorting every run with its facts would take twice as long.
    page = select(runs.c.id).where(*conditions).order_by(*order).offset(offset).limit(limit).correlate(None)
    query = select(runs.c.id, runs.c.facts).where(runs.c.id.in_(page)).order_by(*order)
    return {run_id: job_of(facts) for run_id, facts in connection.execute(query)}


def find_by_id(connection: Connection, caller: Caller, public_id: int) -> tuple[int, Job] | None:
    if (run_id := run_id_of(connection, public_id)) is None:
        return None
    return next(iter(find_started(connection, caller, Search({"id": [run_id]})).items()), None)


def clusters_with_jobs(connection: Connection, caller: Caller) -> set[str]:
    query = select(runs.c.cluster).where(listed_for(caller), ~runs.c.is_example).distinct()
    return set(filter(None, connection.scalars(query)))


def read_job(connection: Connection, run_id: int) -> Job:
    """For whoever has just changed it."""
    return job_of(connection.execute(select(runs.c.facts).where(runs.c.id == run_id)).scalar_one())


def read_statistics(connection: Connection, run_ids: Sequence[int]) -> dict[int, Statistics]:
    found: dict[int, Statistics] = {}
    for start in range(0, len(run_ids), _RUNS_PER_QUERY):
        some = summary_metrics.c.run_id.in_(run_ids[start : start + _RUNS_PER_QUERY])
        for run_id, metric, avg, low, high in connection.execute(select(summary_metrics).where(some)):
            found.setdefault(run_id, {})[metric] = (avg, low, high)
    return found


def delete_run(connection: Connection, run_id: int) -> None:
    delete_runs(connection, runs.c.id == run_id)


def delete_ended_before(connection: Connection, start_time: int, omit_tagged: str, limit: int) -> int:
    """`omit_tagged` spares the runs with a tag: none, all, or those with one that a person gave."""
    old = select(runs.c.id).where(runs.c.start_time < start_time, HAS_ENDED, IS_JOB)
    if omit_tagged != "none":
        by_people = [run_tags.c.type.not_in(_TAGGERS_TYPES)] if omit_tagged == "user" else []
        old = old.where(~exists().where(run_tags.c.run_id == runs.c.id, *by_people))
    return delete_runs(connection, runs.c.id.in_(connection.scalars(old.limit(limit)).all()))
