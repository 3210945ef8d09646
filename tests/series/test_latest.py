"""The short ways to a node's latest figures give what its charts end with."""

import numpy as np
import pytest

from jobgauge.agent.readings import Problem
from jobgauge.agent.unmeasured import reasons
from jobgauge.model.catalogue import metric_named
from jobgauge.model.frames import Layout, Sample, SeriesKey
from jobgauge.series.assemble import blocks_from_frames
from jobgauge.series.block import JobSeries
from jobgauge.series.frame_pieces import GroupedLayout
from jobgauge.series.latest import Fault, latest_in, outline_of
from jobgauge.series.views import over_devices, view_at
from tests.support.every_metric import as_batches, make_every_metric


def outline(layout):
    return outline_of(GroupedLayout.of(layout.keys))


def latest_of(sample):
    layout, frame = sample.pack()
    return latest_in(frame.values, outline(layout))


@pytest.mark.parametrize("seed", range(3))
def test_each_figure_is_the_last_of_the_nodes_series(seed):
    batch = next(as_batches(make_every_metric(samples=2), job=None))
    (layout,), frame = batch.layouts, batch.frames[-1]
    row = np.frombuffer(frame.values, "<f4").copy()
    has_parts = np.array([key.scope != "node" or bool(key.device) for key in layout.keys])
    row[has_parts & (np.random.default_rng(seed).random(len(row)) < 0.4)] = np.nan
    frames, layouts = [frame._replace(values=row.tobytes())], {layout.id: layout}
    series = JobSeries(tuple(blocks_from_frames("node1", frames, layouts, None)))
    charted = {
        name: float(over_devices(view_at(series, name, "node"))[0].values[0, -1])
        for name in series.metrics
        if not metric_named(name).cumulative
    }
    assert len(charted) > 40
    assert latest_in(row.tobytes(), outline(layout)).values == pytest.approx(charted, rel=1e-5)


def test_a_nodes_cpus_include_those_of_its_jobs_but_its_memory_is_its_own():
    values = {
        SeriesKey("cpu_used", "hwthread", "0", job=7): 1,
        SeriesKey("cpu_used", "hwthread", "1"): 0.5,
        SeriesKey("mem_used", job=7): 100,
        SeriesKey("mem_used"): 300,
    }
    assert latest_of(Sample(1000, values)).values == {"cpu_used": 0.75, "mem_used": 300}
    assert outline(Layout.of(values)).is_of_node
    assert not outline(Layout.of([SeriesKey("cpu_time", job=7)])).is_of_node


def test_an_agents_remedy_comes_with_its_cause_and_is_no_series():
    problems = [
        Problem(("cpu_power", "mem_power"), "cannot read energy_uj", "Run the agent as root."),
        Problem(("acc_power",), "there is no GPU", "Buy one.", is_absent=True),
    ]
    sample = Sample(1000, reasons(problems, {}))
    fault = Fault("cannot read energy_uj", "Run the agent as root.", ("cpu_power", "mem_power"))
    assert (latest_of(sample).faults, latest_of(sample).values) == ([fault], {})
    layout, frame = sample.pack()
    for job in (None, 7):
        blocks = blocks_from_frames("node1", [frame], {layout.id: layout}, job)
        assert {block.key.metric for block in blocks} == {"not_measured"}


def test_a_frame_without_series_tells_nothing():
    assert not outline(Layout.of([])).is_of_node
