"""Reports as HTML: the templates that the server's pages share, and one file that opens offline."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.drawing.charts import Chart
from jobgauge.analysis.history.slurm_terms import state_in_words
from jobgauge.analysis.report import Report
from jobgauge.analysis.wording import counted, duration
from jobgauge.model.text import printable
from jobgauge.render.array_view import view_of
from jobgauge.render.details import (
    REPLACE_HINT,
    detail_caveats,
    details_of,
    resources_in_words,
    timeline_in_words,
)
from jobgauge.render.evidence import facts_of
from jobgauge.render.gauges import gauges_of, share_in_words
from jobgauge.render.metric_groups import FILESYSTEM_GROUP, GROUP_TITLES, by_reason, groups_of
from jobgauge.render.metric_tables import filesystem_table
from jobgauge.render.overview import needs_overview, overview_of
from jobgauge.render.pages.chart_views import chart_views, count_values
from jobgauge.render.pages.evidence_charts import evidence_charts
from jobgauge.render.pages.step_marks import step_marks
from jobgauge.render.step_rows import step_table
from jobgauge.render.suggestion_notes import suggestion_notes
from jobgauge.render.titles import job_name, run_labels

STATIC = Path(__file__).parent / "static"
STYLES = ("vendor/uplot.css", "jobgauge.css")
SCRIPTS = (
    "vendor/uplot.js",
    *("format.js", "heatmap.js", "steps.js", "figure.js"),
    *("zoom.js", "details.js", "charts.js", "page.js"),
)
# About 15 MB. The reports that follow go without charts.
MAX_VALUES_IN_A_FILE = 2_000_000


def environment(*packages: str) -> Environment:
    """Templates from the given packages, and from this one."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "jobgauge.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    templates.filters.update(duration=duration, in_words=state_in_words, iso=_iso)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals.update(
        FILESYSTEM_GROUP=FILESYSTEM_GROUP,
        GROUP_TITLES=GROUP_TITLES,
        REPLACE_HINT=REPLACE_HINT,
        STYLES=STYLES,
        SCRIPTS=SCRIPTS,
        array_of=array_of,
        array_view=view_of,
        by_reason=by_reason,
        chart_views=chart_views,
        counted=counted,
        detail_caveats=detail_caveats,
        details_of=details_of,
        evidence_charts=evidence_charts,
        facts_of=facts_of,
        filesystem_table=filesystem_table,
        gauges_of=gauges_of,
        groups_of=groups_of,
        job_name=job_name,
        resources_in_words=resources_in_words,
        run_labels=run_labels,
        share_in_words=share_in_words,
        step_marks=step_marks,
        step_table=step_table,
        suggestion_notes=suggestion_notes,
        timeline_in_words=timeline_in_words,
    )
    return templates


def render_html_file(
    reports: Sequence[tuple[Report, list[Chart]]], arrays: Sequence[ArraySummary] = ()
) -> str:
    style = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in STYLES)
    script = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in SCRIPTS)
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    template = environment().get_template("file.html")
    bare = [report for report, _ in reports]
    return template.render(
        reports=_within_size(reports),
        labels=run_labels(bare),
        arrays=arrays,
        overview=overview_of(bare, arrays) if needs_overview(bare) else None,
        style=Markup(style),
        script=Markup(script),
        policy=policy,
    )


def _within_size(reports: Sequence[tuple[Report, list[Chart]]]) -> list[tuple[Report, list[Chart]]]:
    before = accumulate((count_values(charts) for _, charts in reports), initial=0)
    return [
        (report, charts if count < MAX_VALUES_IN_A_FILE else [])
        for (report, charts), count in zip(reports, before, strict=False)
    ]


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment), UTC).isoformat()


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
