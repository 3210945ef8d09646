"""The charts that a page carries, and which of them each choice of scope shows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from jobgauge.analysis.drawing.charts import Chart, nearest_scope
from jobgauge.analysis.drawing.highlights import Highlight
from jobgauge.analysis.drawing.scope_names import SCOPE_NOUNS
from jobgauge.model.catalogue import CATALOGUE, SCOPES, group_of
from jobgauge.render.metric_groups import MetricGroup, figures_in_words

AS_MEASURED = ""
_HEATMAPS_AT_ONCE = 6


class ChartViews(NamedTuple):
    choices: dict[str, str]  # the label of each scope
    data: dict[str, Any]  # for charts.js


def chart_views(
    charts: Sequence[Chart],
    groups: Sequence[MetricGroup],
    scope: str | None,
    is_served: bool,
    defers_heatmaps: bool = False,
) -> ChartViews:
    """A served page holds one view, and asks for another. A file holds the charts at every scope."""
    summaries = {name: summary for group in groups for name, summary in group.shown.items()}
    shown = [chart for chart in charts if chart.metric in summaries]
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for place, chart in enumerate(shown):
        places[chart.metric][chart.scope] = place
    scopes = [one for one in SCOPES if one == scope or any(one in chart.scopes for chart in shown)]
    given = [next(iter(by_scope.values())) for by_scope in places.values()]
    if is_served:
        views = {scope or AS_MEASURED: given}
    elif all(places[chart.metric].keys() == set(chart.scopes) for chart in shown):
        views = {AS_MEASURED: given}
        for one in scopes:
            views[one] = [by_scope[nearest_scope(one, list(by_scope))] for by_scope in places.values()]
    else:
        views, scopes, scope = {AS_MEASURED: given}, [], None
    data: dict[str, Any] = {
        "scope": scope or AS_MEASURED,
        "views": views,
        "times": shown[0].times if shown else [],
        "charts": [
            _for_script(chart, figures_in_words(chart.metric, summaries[chart.metric])) for chart in shown
        ],
    }
    if defers_heatmaps:  # they are most of a large job's data, so each is fetched as it comes into view
        for one in [one for one in data["charts"] if one["heatmap"]][_HEATMAPS_AT_ONCE:]:
            one.update(heatmap=None, heatmapFollows=True)
    choices = {AS_MEASURED: "As measured", **{one: f"By {SCOPE_NOUNS[one]}" for one in scopes}}
    return ChartViews(choices if shown and len(scopes) > 1 else {}, data)


def count_values(charts: Sequence[Chart]) -> int:
    lines = sum(len(chart.lines) * len(chart.times) for chart in charts)
    return lines + sum(len(row) for chart in charts if chart.heatmap for row in chart.heatmap.levels)


def _for_script(chart: Chart, figures: str) -> dict[str, Any]:
    has_parts = sum(not line.secondary for line in chart.lines) > 1
    return {
        "metric": chart.metric,
        "title": chart.title,
        "description": chart.description,
        "unit": chart.unit,
        "shared": chart.shared,
        "given": chart.given,
        "scope": chart.scope,
        "sparse": chart.sparse,
        "group": group_of(chart.metric),
        "byPart": f"by {SCOPE_NOUNS[chart.scope]}" if chart.scope != "node" else "",
        "figures": f"Per node: {figures}" if has_parts else figures,
        "fromZero": chart.metric in CATALOGUE,
        "lines": [vars(line) for line in chart.lines],
        "band": chart.heatmap is not None,  # its first lines are the median, the highest and the lowest
        "heatmap": chart.heatmap and vars(chart.heatmap),
        "highlights": list(map(_highlight, chart.highlights)),
    }


def _highlight(highlight: Highlight) -> dict[str, Any]:
    return vars(highlight) | {"line": highlight.line and vars(highlight.line)}
