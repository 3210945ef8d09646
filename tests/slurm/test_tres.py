import pytest

from jobgauge.slurm.records.controller import parse_gpu_indices
from jobgauge.slurm.spelling.tres import count_gres_gpus, parse_tres, resources
from tests.support.jobs import GIB


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("cpu=8,mem=32G,gres/gpu:A30=1", {"cpu": 8, "mem": 32 * GIB, "gres/gpu:a30": 1}),
        ("mem=16384,license/solver@server=2", {"mem": 16 * GIB, "license/solver@server": 2}),
        ("cpu=1,energy=-2", {"cpu": 1}),
        ("cpu=1,energy=18446744073709551614", {"cpu": 1}),
        ("(null)", {}),
    ],
)
def test_every_measured_count_is_kept(text, counts):
    assert parse_tres(text) == counts


@pytest.mark.parametrize(
    ("tres", "in_gres", "gpus"),
    [
        ("cpu=1,gres/gpu=2,gres/gpu:ampere=2", 2, 2),
        ("cpu=1,gres/gpu:ampere=2,gres/gpu:hopper=1", 0, 3),
        ("cpu=1", 4, 4),
        ("cpu=1,gres/gpumem=8G,gres/gpuutil=90", 0, 0),
        ("cpu=1,gres/gpu:1g.10gb=2,gres/gpu:nvidia_a100_3g.39gb=1", 0, 3),
        ("cpu=1,gres/shard=4,gres/shard:ampere=4,gres/mps=50", 0, 0),
        ("cpu=1,gres/gpu=4294967294", 0, None),
        ("", 0, None),
    ],
)
def test_each_gpu_counts_once_wherever_it_is_stated(tres, in_gres, gpus):
    assert resources({}, parse_tres(tres), 1, 1, in_gres)["gpus"] == gpus


def test_the_allocation_counts_and_the_request_fills_its_gaps():
    given = resources(parse_tres("cpu=1,mem=2G"), parse_tres("cpu=2"), nodes=0, cpus=1)
    assert (given["cpus"], given["memory_bytes"], given["nodes"]) == (2, 2 * GIB, None)


def test_the_placeholder_of_one_mebibyte_a_node_is_no_memory_figure():
    assert resources(parse_tres("mem=16M,node=16"), parse_tres("node=16"), 16, 32)["memory_bytes"] is None


@pytest.mark.parametrize(
    ("gres", "count", "indices"),
    [
        ("gpu", 1, ()),
        ("gres:gpu:2", 2, ()),
        ("gres/gpu:a100", 1, ()),
        ("gres/gpu:2080=4", 4, ()),
        ("gpu:0", 0, ()),
        ("gpu:ampere:3(IDX:0-1,3),gpu:hopper:1(IDX:4)", 4, (0, 1, 3, 4)),
        ("nic:2(IDX:0-1),gpu:1(IDX:3)", 1, (3,)),
        ("gpu:ampere:0(IDX:N/A)", 0, ()),
        ("gres/gpu:1g.10gb", 1, ()),
        ("gpu:nvidia_a100_3g.39gb:2(IDX:4-5)", 2, (4, 5)),
        ("shard:ampere:2(2/8,0/8),mps:50(IDX:1)", 0, ()),
        ("gpumem:8(IDX:0),shard:4", 0, ()),
    ],
)
def test_a_gres_list_gives_its_gpus_only(gres, count, indices):
    assert (count_gres_gpus(gres), parse_gpu_indices(gres)) == (count, indices)


@pytest.mark.parametrize("gres", ["gpu(IDX:3-1)", "gpu(IDX:0-65535)", "gpu(IDX:0-999)," * 1000], ids=len)
def test_impossible_gpu_indices_are_refused(gres):
    with pytest.raises(ValueError, match="does not list a node's GPUs"):
        parse_gpu_indices(gres)
