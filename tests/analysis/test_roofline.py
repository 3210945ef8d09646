import json
from dataclasses import replace

import pytest

from jobgauge.analysis.drawing.roofline import MAX_POINTS, roofline_of
from jobgauge.clustercockpit.ceilings import ceilings_of
from jobgauge.model.ceilings import Ceilings
from jobgauge.render.pages.roofline_plot import BOTTOM, LEFT, RIGHT, TOP, roofline_plot
from jobgauge.series.block import JobSeries
from tests.support.jobs import make_job
from tests.support.series import make_block


def roofline(flops, traffic, nodes=("node1",)):
    both = {"flops_any": flops, "mem_bw": traffic}
    blocks = (
        make_block(name, values, node=node) for node in nodes for name, values in both.items() if values
    )
    return roofline_of(make_job(whole_nodes=True), JobSeries(tuple(blocks)))


def test_a_point_is_a_nodes_rate_against_its_operations_per_byte():
    found = roofline({0: [4e9, 0, 1e9], 1: [4e9, 0, 1e9]}, [2e9, 1e9, 0])
    assert [(point.flops_per_byte, point.flops_per_second) for point in found.points] == [(4, 8e9)]
    assert roofline([1e9], None) is None
    assert roofline([0], [1e9]) is None


def test_a_large_job_is_thinned_over_all_its_times():
    points = roofline([1e9] * 10, [1e9] * 10, [f"n{number}" for number in range(120)]).points
    assert (len(points), len({point.time for point in points})) == (MAX_POINTS, 10)


def test_ceilings_are_those_of_the_one_kind_of_node_that_the_job_had():
    peak = {"unit": {"base": "F/s", "prefix": "T"}, "value": 2}
    kinds = [
        {
            "name": "new",
            "nodes": "node[1-2]",
            "flopRateScalar": 0,
            "flopRateSimd": peak,
            "memoryBandwidth": 80,
        },
        {"name": "blank", "nodes": "node3", "flopRateSimd": {"value": "fast"}},
    ]
    config = json.dumps({"name": "testbed", "subClusters": kinds})
    assert ceilings_of(config, make_job()) == Ceilings("new", None, 2e12, 80e9)
    for nodes in (("node3",), ("node1", "node3"), ("node9",)):
        assert ceilings_of(config, make_job(node_names=nodes)) is None


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        ((1e9, 1e12, 4e9), "50 % of what memory bandwidth allows"),
        ((None, 3.2e10, 1e11), "25 % of what the vector peak allows"),
        ((None, 1e9, 1e11), "above the ceilings"),
        ((1e10, None, None), "per byte."),
        ((None, None, 1e10), "per byte."),
    ],
)
def test_the_plot_stays_in_its_frame_and_tells_the_share_of_the_ceiling(rates, words):
    plot = roofline_plot(replace(roofline([8e9], [2e9]), ceilings=Ceilings("main", *rates)))
    assert words in plot.words
    corners = [map(float, corner.split(",")) for roof in plot.roofs for corner in roof.points.split()]
    assert corners
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in (*plot.dots, *corners))
