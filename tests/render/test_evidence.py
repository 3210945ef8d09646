import pytest

from jobgauge.analysis.drawing.charts import charts_of
from jobgauge.analysis.findings.finding import Place
from jobgauge.render.evidence import facts_of, when, where
from jobgauge.render.html import render_html_file
from jobgauge.render.pages.evidence_charts import evidence_charts
from jobgauge.render.terminal.report import print_reports
from jobgauge.series.block import JobSeries
from tests.analysis.builders import report_of
from tests.support.every_metric import make_every_metric
from tests.support.evidence import make_finding, report_and_charts
from tests.support.jobs import make_job
from tests.support.series import make_block


def parts(node, scope, ids):
    return Place(node, scope, tuple(map(str, ids)))


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ([], ""),
        ([Place(f"n{number:02}") for number in (1, 2, 3, 10)], "n[01-03,10]"),
        (
            [parts("a", "hwthread", [10, 2, 3, 4, 9]), parts("b", "accelerator", [1])],
            "a CPUs 2-4,9-10; b GPU 1",
        ),
        ([parts(f"n{number}", "core", [0, 1]) for number in range(5000)], "n[0-4999] cores 0-1"),
        (
            [parts("a", "accelerator", [f"{bus}:00.0" for bus in "12345"])],
            "a GPUs 1:00.0,2:00.0,3:00.0 and 2 more",
        ),
        ([parts("a", "hwthread", range(0, 256, 2))], "a CPUs 0,2,4,6,8,10,12,14 and 120 more"),
        ([Place(f"n{number}") for number in range(0, 2000, 2)], "n[0,2,4,6,8,10,12,14] and 992 more nodes"),
        (
            [parts(f"n{number}", "core", [number]) for number in range(64)],
            "n0 core 0; n1 core 1; n2 core 2; n3 core 3; and more on 60 nodes",
        ),
        ([Place("n[1-999999999]"), Place("@all!x")], "n[1-999999999],@all!x"),
    ],
)
def test_places_are_folded_and_bounded(places, words):
    assert where(places) == words


@pytest.mark.parametrize(
    ("state", "span", "words"),
    [
        ("COMPLETED", (None, None), ""),
        ("COMPLETED", (0, 1500), "The first 25 min"),
        ("COMPLETED", (600, 1500), "From 10 min to 25 min after its start (15 min)"),
        ("COMPLETED", (600, 3600), "From 10 min after its start to its end (50 min)"),
        ("RUNNING", (600, 4200), "From 10 min after its start to its last sample (1 h)"),
        ("COMPLETED", (0, 3600), "From its start to its end (1 h)"),
        ("FAILED", (90, 90), "1 min 30 s after its start"),
    ],
)
def test_a_span_counts_from_the_jobs_start(state, span, words):
    assert when(make_finding(span=span).evidence, report_of(make_job(state=state))) == words


def test_terminal_and_page_show_every_part_of_a_finding_as_text(capsys):
    site = {"site_advice": "<b>[red]Ask us\x1b", "link": 'https://wiki.example/?a="b"'}
    finding = make_finding(places=[Place("node1")], span=(0, 600), cost="7 CPU hours.", **site)
    shown = report_and_charts(make_job(nodes=2), JobSeries(), finding)
    print_reports([shown[0]], None)
    terminal, page = " ".join(capsys.readouterr().out.split()), render_html_file([shown])
    assert (
        "stalled It did little. Where node1 When The first 10 min Cost 7 CPU hours. Advice Do more. "
        'At this site <b>[red]Ask us\\x1b See https://wiki.example/?a="b"'
    ) in terminal
    for text in (
        "The first 10 min",
        "7 CPU hours.",
        "&lt;b&gt;[red]Ask us",
        'href="https://wiki.example/?a=&#34;b',
    ):
        assert text in page
    assert "Show in the chart" not in page


def test_a_jobs_only_node_is_not_named():
    assert facts_of(make_finding(places=[Place("node1")]), report_of(make_job())) == []


def test_only_a_web_address_becomes_a_link():
    shown = report_and_charts(make_job(), JobSeries(), make_finding(link="javascript:steal()"))
    assert "steal()" not in render_html_file([shown])


@pytest.mark.parametrize(
    ("scope", "place", "labels"),
    [
        ("hwthread", parts("node1", "core", [1]), ["CPU 1", "CPU 5"]),
        ("core", parts("node1", "hwthread", [6]), ["core 2"]),
        ("socket", parts("node1", "core", [2, 3]), ["socket 1"]),
        ("core", parts("node1", "accelerator", [1]), []),
        ("core", Place("node1"), []),
        ("core", Place("elsewhere"), []),
    ],
)
def test_a_place_marks_the_lines_that_lie_in_it_or_hold_it(scope, place, labels):
    finding = make_finding(metrics=["cpu_used"], places=[place])
    (chart,) = [one for one in charts_of(make_every_metric(), None, scope, [finding]) if one.highlights]
    assert (chart.metric, [chart.lines[line].label for line in chart.highlights[0].lines]) == (
        "cpu_used",
        labels,
    )


def test_among_many_parts_the_marked_get_their_rows_and_a_line():
    use = {cpu: [0.25 if cpu in (6, 900) else 1] * 4 for cpu in range(1024)}
    finding = make_finding(metrics=["cpu_used"], places=[parts("node1", "hwthread", [6, 900])])
    (chart,) = charts_of(JobSeries((make_block("cpu_used", use),)), findings=[finding])
    (highlight,) = chart.highlights
    assert [chart.heatmap.labels[row] for row in highlight.rows] == ["CPU 4 to CPU 7", "CPU 900 to CPU 903"]
    assert highlight.line.values == [0.25] * 4


@pytest.mark.parametrize(
    ("metrics", "places", "expected"),
    [
        (["cpu_busy", "cpu_used"], [parts("node1", "core", [1])], ("cpu_used", "core")),
        (["cpu_busy", "cpu_used"], [Place("node1")], ("cpu_busy", "node")),
        (["cpu_busy"], [parts("node1", "core", [1])], ("cpu_busy", "node")),
        (["oom_kills", "mem_peak"], [], ("mem_used", None)),
    ],
)
def test_a_finding_leads_to_the_first_chart_that_tells_its_places_apart(metrics, places, expected):
    shown = report_and_charts(
        make_job(nodes=2), make_every_metric(), make_finding(metrics=metrics, places=places)
    )
    target = evidence_charts(*shown)["stalled"]
    assert (target["metric"], target["scope"]) == expected


def test_evidence_that_is_zero_throughout_keeps_its_chart():
    series = JobSeries((make_block("acc_busy", [0] * 8),))
    shown = report_and_charts(make_job(gpus=1), series, make_finding(metrics=["acc_busy"]))
    assert '"metric":"acc_busy","title":"GPUs busy"' in render_html_file([shown])
