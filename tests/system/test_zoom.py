"""A reader zooms: in Chromium, on a served page and in a file."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from jobgauge.analysis.drawing.charts import charts_of
from jobgauge.model.job import Step
from jobgauge.render.html import render_html_file
from jobgauge.series.block import JobSeries
from jobgauge.store.store import Store
from tests.analysis.builders import report_of
from tests.support.every_metric import as_batches
from tests.support.jobs import START, make_job
from tests.support.series import make_block
from tests.support.serving import Server

pytestmark = pytest.mark.browser
JOB = make_job(steps=(Step("0", "relax", "COMPLETED", START + 1000, START + 2600),))
SECONDS = range(1, 3601)
SERIES = JobSeries(
    tuple(make_block(name, list(SECONDS), seconds=SECONDS) for name in ("cpu_busy", "mem_used"))
)


def second_under_pointer(page, share):
    """Moves the pointer over the first chart, and reads its legend, in which a value is its own second."""
    area = page.locator("[data-metric=cpu_busy] .u-over")
    area.hover(position={"x": share * area.bounding_box()["width"], "y": 20})
    page.evaluate("new Promise(requestAnimationFrame)")
    return float(page.locator("[data-metric=cpu_busy] .u-value").nth(1).inner_text().replace(",", ""))


def test_a_drag_zooms_every_chart_and_fetches_each_sample(tmp_path, page):
    with closing(Store(tmp_path)) as store:
        store.runs.record([JOB])
        store.add_samples(list(as_batches(SERIES)))
    with Server(tmp_path) as server:
        page.set_extra_http_headers({"Authorization": f"Bearer {server.token('admin')}"})
        page.goto(f"{server.url}/jobs/100")
        second_under_pointer(page, 0.5)
        page.mouse.down()
        box = page.locator("[data-metric=cpu_busy] .u-over").bounding_box()
        page.mouse.move(box["x"] + 0.55 * box["width"], box["y"] + 20, steps=2)
        page.mouse.up()
        memory = page.locator("[data-metric=mem_used]")
        memory.scroll_into_view_if_needed()
        # About 180 s and a margin of 60 s on each side, a second apart.
        expect(memory).to_have_attribute("aria-busy", "false", timeout=60_000)
        assert 290 < int(memory.get_attribute("data-points")) < 310
        assert second_under_pointer(page, 0.5) == pytest.approx(1890, abs=10)
        times = [page.locator(f"[data-metric={name}] .u-value").first for name in ("cpu_busy", "mem_used")]
        assert times[0].inner_text().endswith("step 0 relax")
        expect(times[1]).to_have_text(times[0].inner_text())

        page.get_by_role("button", name="All of the time").press("Enter")
        assert second_under_pointer(page, 0.1) == pytest.approx(360, abs=20)


def test_a_file_zooms_by_keyboard_into_what_it_holds(tmp_path, page):
    (tmp_path / "job.html").write_text(render_html_file([(report_of(JOB, SERIES), charts_of(SERIES, JOB))]))
    page.goto((tmp_path / "job.html").as_uri())
    for name in ("Zoom in", "Later", "Later"):
        page.get_by_role("button", name=name).press("Enter")
    assert second_under_pointer(page, 0.5) == pytest.approx(2700, abs=20)
