"""The page that compares runs."""

from collections.abc import Sequence
from datetime import UTC
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from jobgauge.analysis.comparison.compare import MOST_RUNS, compare_runs
from jobgauge.analysis.usage.metrics import in_catalogue_order
from jobgauge.model.frames import MAX_NAME_LENGTH
from jobgauge.model.text import quoted
from jobgauge.render import comparison_view
from jobgauge.render.comparison_rows import rows_of
from jobgauge.render.pages import node_view
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.compared import ComparedRuns
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect
from jobgauge.store.access import Identity
from jobgauge.store.queries.nearby_runs import latest_runs, other_runs_of

router = APIRouter()
_MOST_OFFERED = 6
_Text = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]


@router.get("/compare")
def compare_page(
    request: Request,
    site: ThisSite,
    viewer: Viewer,
    compared: ComparedRuns,
    add: _Text = "",
    metric: _Text = "",
) -> Response:
    run_ids, problem = [run.run_id or 0 for run in compared.runs], None

    def address(ids: Sequence[int]) -> str:
        query = urlencode({"run": ids, "metric": [metric] if metric else []}, doseq=True)
        return f"/compare?{query}".removesuffix("?")

    if add.strip():
        added, problem = _added(site, viewer, add, run_ids)
        if problem is None:
            return redirect(request, address(added))
    reports = compared.reports()
    comparison = compare_runs(reports) if len(reports) > 1 else None
    with site.store.database.read() as connection:
        wanted = _MOST_OFFERED + len(run_ids)
        alike = other_runs_of(connection, viewer, compared.runs[0], 0, wanted) if run_ids else []
    metrics = in_catalogue_order(
        [name for one in reports for name, has in one.metrics.items() if has.sparkline]
    )
    return page(
        request,
        "compare.html",
        400 if problem else 200,
        reports=reports,
        run_ids=run_ids,
        comparison=comparison,
        rows=list(rows_of(reports, comparison, UTC)) if comparison else [],
        charted=comparison_view.charted(comparison, metrics, metric) if comparison else [],
        metric=metric,
        metric_choices=node_view.choices_of(metrics),
        offered=[run for run in alike if run.run_id not in run_ids][:_MOST_OFFERED],
        problem=problem,
        typed=add,
        address=address,
        most_runs=MOST_RUNS,
        view=comparison_view,
    )


def _added(site: Site, viewer: Identity, typed: str, run_ids: list[int]) -> tuple[list[int], str | None]:
    """With the latest run of each job that was typed, or else why not."""
    for job_id in typed.replace(",", " ").split():
        with site.store.database.read() as connection:
            found = latest_runs(connection, viewer, job_id, None)
        if not found:
            return [], f"There is no job {quoted(job_id)} that you may see."
        run_ids = list(dict.fromkeys([*run_ids, *found.values()]))
        if len(run_ids) > MOST_RUNS:
            hint = "Name single tasks of an array." if len(found) > 1 else "Remove one first."
            return [], f"At most {MOST_RUNS} runs can be compared at once. {hint}"
    return run_ids, None
