"""A JobQuery's filters and the columns that it names, in SQL."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    Table,
    and_,
    case,
    exists,
    false,
    func,
    or_,
    select,
    true,
    tuple_,
)

from jobgauge.model.job import is_job_id
from jobgauge.model.job_query import Comparison, JobQuery
from jobgauge.model.job_refinements import WASTE_COLUMNS, statistic_in
from jobgauge.model.job_row import JOB_FACTS, USAGE_COLUMNS
from jobgauge.store.access import Caller, Identity, visible_to
from jobgauge.store.engines.dialects import holds_in_any_case
from jobgauge.store.jobs.application_tags import APP_TYPE
from jobgauge.store.jobs.runs import answers_to
from jobgauge.store.queries.facts import number_fact, text_fact
from jobgauge.store.schema.derived_tables import (
    RESOURCES,
    summaries,
    summary_findings,
    summary_metrics,
    summary_nodes,
)
from jobgauge.store.schema.run_tables import IS_STALE, run_tags, runs

Condition = ColumnElement[bool]
# A running job is nearly always stale, and its summary is renewed soon enough.
LACKS_SUMMARY = or_(summaries.c.run_id.is_(None), and_(IS_STALE, ~runs.c.is_active))
COLUMNS: dict[str, ColumnElement[Any]] = {
    **{name: runs.c[name] for name in JOB_FACTS if name in runs.c},
    **{name: summaries.c[name] for name in (*RESOURCES, *USAGE_COLUMNS, *WASTE_COLUMNS)},
    "gpu_is_upper_bound": case({True: 1, False: 0}, value=summaries.c.gpu_is_upper_bound),
    "exit_code": text_fact("exit_code"),
    "time_limit_s": number_fact("time_limit_s"),
}
# The columns that lead an index.
INDEXED = {
    name
    for name, column in COLUMNS.items()
    if any(index.columns.values()[0] is column for index in (*runs.indexes, *summaries.indexes))
}
LISTED = {column.name for index in runs.indexes if index.name == "ix_runs_listed" for column in index.columns}
_OPERATORS: dict[str, Callable[[Any, Any], Condition]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


class Filter(NamedTuple):
    condition: Condition
    # From an index, the ids of all the runs that pass, and maybe of more.
    candidates: Select[int] | None = None
    is_listed: bool = False  # ix_runs_listed holds all that it reads


def filters_of(viewer: Identity, query: JobQuery) -> list[Filter]:
    """The policy among them."""
    policy = visible_to(viewer)
    return [
        Filter(policy) if viewer.sees_everything else _indexed(policy),
        *_on_names(query),
        *_on_runs(query),
        *_on_labels(viewer, query),
        *map(comparing, query.comparisons),
    ]


def readable_tags(viewer: Identity) -> Condition:
    scopes = filter(Caller.with_token(viewer).reads_tag, ("global", "admin", viewer.user or ""))
    return run_tags.c.scope.in_(list(scopes))


def in_partitions(column: ColumnElement[str], names: Sequence[str]) -> Condition:
    """A job that waits may name several."""
    listed = "," + column + ","
    is_among = or_(*(func.replace(listed, f",{name},", "") != listed for name in names))
    return column.in_(names) | (column.like("%,%") & is_among)


def comparing(comparison: Comparison) -> Filter:
    name, sign, value = comparison
    if statistic := statistic_in(name):
        is_within = _OPERATORS[sign](summary_metrics.c[statistic[1]], value)
        is_metric = summary_metrics.c.metric == statistic[0]
        in_index = is_metric if statistic[1] == "min" else is_metric & is_within
        having = _having(summary_metrics, is_metric & is_within)
        return having._replace(candidates=select(summary_metrics.c.run_id).where(in_index))
    condition = _OPERATORS[sign](COLUMNS[name], value)
    if name not in INDEXED:
        return Filter(condition, is_listed=name in LISTED)
    ids = summaries.c.run_id if name in summaries.c else runs.c.id
    return Filter(condition, select(ids).where(condition))


def _on_names(query: JobQuery) -> Iterator[Filter]:
    if query.job_ids:
        numbers = [int(job_id) for job_id in query.job_ids if job_id.isdecimal()]
        by_number = runs.c.base_id.in_(numbers), runs.c.raw_id.in_(numbers)
        yield _indexed(or_(runs.c.job_id.in_(query.job_ids), *by_number))
    if is_job_id(query.search):
        yield _indexed(answers_to(query.search))
    elif query.search:
        has_name = holds_in_any_case(runs.c.name, query.search)
        yield Filter(or_(runs.c.user == query.search, has_name), is_listed=True)
    for column, values in (("user", query.users), ("account", query.accounts)):
        if values:
            yield _indexed(runs.c[column].in_(values))


def _on_runs(query: JobQuery) -> Iterator[Filter]:
    if query.states:
        yield _indexed(runs.c.state.in_(query.states))._replace(is_listed=True)
    if query.partitions:
        yield Filter(in_partitions(runs.c.partition, query.partitions), is_listed=True)
    if query.cluster is not None:
        yield Filter(runs.c.cluster == query.cluster, is_listed=True)
    if query.since is not None:
        last_known = func.coalesce(runs.c.end_time, runs.c.start_time, runs.c.submit_time)
        recent = or_(runs.c.is_active, runs.c.end_time >= query.since, runs.c.end_time.is_(None))
        yield Filter(or_(runs.c.is_active, last_known >= query.since), select(runs.c.id).where(recent))
    if query.until is not None:
        yield _indexed(runs.c.submit_time <= query.until)


def _on_labels(viewer: Identity, query: JobQuery) -> Iterator[Filter]:
    if query.findings:
        yield _having(summary_findings, summary_findings.c.finding.in_(query.findings))
    if query.nodes:
        yield _having(summary_nodes, summary_nodes.c.node.in_(query.nodes))
    if query.apps:
        names = {*query.apps, *map(str.lower, query.apps)}
        yield _having(
            run_tags, run_tags.c.name.in_(names) & (run_tags.c.type == APP_TYPE) & readable_tags(viewer)
        )
    if query.tags:
        typed = [tag.partition(":")[::2] for tag in query.tags if ":" in tag]
        is_named = run_tags.c.name.in_([*query.tags, *(name for _, name in typed)])
        is_meant = run_tags.c.name.in_(query.tags) | tuple_(run_tags.c.type, run_tags.c.name).in_(typed)
        yield _having(run_tags, is_named & unindexed(is_meant) & readable_tags(viewer))


def unindexed(condition: Condition) -> Condition:
    """The same, in a form for which a database considers no index."""
    return case((condition, true()), else_=false())


def _indexed(condition: Condition) -> Filter:
    return Filter(condition, select(runs.c.id).where(condition))


def _having(table: Table, condition: Condition) -> Filter:
    has_row = exists().where(table.c.run_id == runs.c.id, unindexed(condition)).correlate(runs)
    return Filter(has_row, select(table.c.run_id).where(condition))
