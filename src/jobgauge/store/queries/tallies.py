"""Tallies of waste by some keys, from the runs' summaries or from the stored sums of spans."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, case, func, literal_column, select

from jobgauge.model.waste import GIVEN, RESOURCES, WASTED, Amount, Tally
from jobgauge.store.schema.derived_tables import summaries, summary_findings
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.total_tables import AMOUNT_FIGURES, waste_sums

_Columns = Sequence[ColumnElement[Any]]
Tallies = dict[tuple[Any, ...], Tally]
FINDINGS_OF_RUN = (
    select(func.aggregate_strings(summary_findings.c.finding, " "))
    .where(summary_findings.c.run_id == runs.c.id)
    .scalar_subquery()
)
_WHOLE: ColumnElement[Any] = literal_column("1")
_ZERO: ColumnElement[Any] = literal_column("0")


def tallies_of_runs(
    connection: Connection,
    keys: _Columns,
    conditions: _Columns,
    share: ColumnElement[Any] = _WHOLE,
    count: ColumnElement[Any] = _WHOLE,
) -> Tallies:
    """Each run adds `share` of its hours and `count` to the jobs. Below zero, they take it out of a sum."""
    hours = (summaries.c[name] for name in (*GIVEN.values(), *WASTED.values()))
    each = select(
        *(key.label(f"key_{place}") for place, key in enumerate(keys)),
        *(share.label("share"), count.label("jobs"), FINDINGS_OF_RUN.label("findings"), *hours),
    )
    # An offset keeps both databases from working out the share anew for each of the sums.
    found = each.join_from(summaries, runs).where(*conditions).offset(0).subquery()
    groups = list(found.c)[: len(keys)]
    findings = (
        func.aggregate_strings(case((found.c.jobs == sign, found.c.findings)), " ") for sign in (1, -1)
    )
    figures = map(func.sum, figures_of(found.c, found.c.share, found.c.jobs))
    query = select(*groups, func.sum(found.c.jobs), *findings, *figures).group_by(*groups)
    tallies = {}
    for row in connection.execute(query):
        jobs, added, taken, *sums = row[len(keys) :]
        if jobs is not None:
            counts = Counter((added or "").split())
            counts.subtract((taken or "").split())
            tallies[row[: len(keys)]] = with_amounts(Tally(jobs=jobs, findings=dict(counts)), sums)
    return tallies


def tallies_of_sums(connection: Connection, keys: _Columns, conditions: _Columns) -> Tallies:
    figures = (func.sum(waste_sums.c[name]) for name in AMOUNT_FIGURES)
    findings = func.aggregate_strings(waste_sums.c.findings, ",")
    query = select(*keys, func.sum(waste_sums.c.jobs), findings, *figures).where(*conditions).group_by(*keys)
    tallies = {}
    for row in connection.execute(query):
        jobs, documents, *sums = row[len(keys) :]
        if jobs is not None:
            counts: dict[str, int] = {}
            for document in msgspec.json.decode(f"[{documents}]"):
                for finding, count in document.items():
                    counts[finding] = counts.get(finding, 0) + count
            tallies[row[: len(keys)]] = with_amounts(Tally(jobs=jobs, findings=counts), sums)
    return tallies


def columns_of(tally: Tally) -> dict[str, Any]:
    """As a row of `waste_sums`."""
    figures = (figure for amount in tally.amounts.values() for figure in vars(amount).values())
    findings = msgspec.json.encode(tally.findings).decode()
    return {"jobs": tally.jobs, "findings": findings, **dict(zip(AMOUNT_FIGURES, figures, strict=True))}


def figures_of(
    hours: Any, share: ColumnElement[Any], count: ColumnElement[Any] = _WHOLE
) -> Iterator[ColumnElement[Any]]:
    """The fields of an Amount, for each resource. `hours` has the columns of a RunWaste."""
    for resource in RESOURCES:
        given, wasted = hours[GIVEN[resource]] * share, hours[WASTED[resource]]
        yield from (given, wasted * share)
        yield case((wasted.is_(None), func.coalesce(given, 0.0)), else_=0.0)
        yield case((wasted.is_(None), count), else_=_ZERO)


def with_amounts(tally: Tally, figures: Sequence[Any]) -> Tally:
    tally.cpu, tally.gpu, tally.memory = (Amount(*figures[start : start + 4]) for start in (0, 4, 8))
    return tally
