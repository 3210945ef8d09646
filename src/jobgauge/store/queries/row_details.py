"""What a page shows of a listed run beyond its JobRow."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from sqlalchemy import Connection, case, select

from jobgauge.model.job_refinements import WASTE_COLUMNS, statistic_in
from jobgauge.model.job_row import Sparklines
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.queries.facts import text_fact
from jobgauge.store.queries.job_filters import LACKS_SUMMARY, readable_tags, unindexed
from jobgauge.store.schema.derived_tables import summaries, summary_metrics
from jobgauge.store.schema.run_tables import run_tags, runs


@dataclass(frozen=True)
class RowTag:
    type: str
    name: str


@dataclass
class RowDetails:
    verdict_level: str | None  # None until the run is summarised
    verdict: str | None
    node_list: str | None
    is_example: bool
    sparklines: Sparklines
    figures: dict[str, float | None]  # the wasted hours and the metrics' statistics that the query names
    tags: list[RowTag] = field(default_factory=list)


def read_details(
    connection: Connection, viewer: Identity, run_ids: Sequence[int], figures: Sequence[str]
) -> dict[int, RowDetails]:
    query = select(
        runs.c.id,
        runs.c.is_example,
        text_fact("node_list").label("node_list"),
        case((~LACKS_SUMMARY, summaries.c.verdict)).label("verdict"),
        *(summaries.c[name] for name in ("verdict_level", "sparklines", *WASTE_COLUMNS)),
    ).select_from(runs.outerjoin(summaries))
    found = {
        row.id: RowDetails(
            row.verdict_level,
            row.verdict,
            row.node_list,
            row.is_example,
            msgspec.json.decode(row.sparklines or "{}"),
            {name: getattr(row, name) if name in WASTE_COLUMNS else None for name in figures},
        )
        for row in connection.execute(query.where(runs.c.id.in_(run_ids), unindexed(visible_to(viewer))))
    }
    tags = select(run_tags.c.run_id, run_tags.c.type, run_tags.c.name).distinct()
    tags = tags.where(run_tags.c.run_id.in_(found), readable_tags(viewer))
    for run_id, kind, name in connection.execute(tags.order_by(*tags.selected_columns)):
        found[run_id].tags.append(RowTag(kind, name))
    for name in figures:
        if statistic := statistic_in(name):
            values = select(summary_metrics.c.run_id, summary_metrics.c[statistic[1]]).where(
                summary_metrics.c.run_id.in_(found), unindexed(summary_metrics.c.metric == statistic[0])
            )
            for run_id, value in connection.execute(values):
                found[run_id].figures[name] = value
    return found
