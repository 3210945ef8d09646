"""What a cluster's configuration means for a job of 8 CPUs and 32 GiB."""

import pytest

from jobgauge.slurm.asking.site import Site, parse_nodes, parse_partitions, with_site_facts
from tests.support.jobs import GIB, MIB, make_job

PARTITION = "PartitionName=main MaxTime=UNLIMITED OverSubscribe=NO JobDefaults=(null) DefMemPerNode=UNLIMITED"


def on_site(partition="", config=None, node="1 64 262144", **facts):
    own = " ".join(word for word in PARTITION.split() if word.partition("=")[0] not in partition)
    site = Site(parse_nodes(f"{node} node[1-2]\n"), parse_partitions(f"{own} {partition}\n", config or {}))
    return with_site_facts(make_job(**{"partition": "main", **facts}), site)


@pytest.mark.parametrize(
    ("settings", "is_default"),
    [
        ({"config": {"DefMemPerCPU": "4096"}}, True),
        ({"config": {"DefMemPerCPU": "2048"}}, False),
        ({"config": {"DefMemPerCPU": "8192"}, "node": "2 64 262144"}, True),
        ({"config": {"DefMemPerCPU": "2048"}, "partition": "DefMemPerNode=32768"}, True),
        ({"config": {"DefMemPerCPU": "4096"}, "partition": "DefMemPerCPU=1024"}, False),
        ({"partition": "JobDefaults=DefCpuPerGPU=4,DefMemPerGPU=16384", "gpus": 2}, True),
        ({"config": {"JobDefaults": "DefMemPerGPU=16384"}, "gpus": 1}, False),
        ({"config": {"DefMemPerNode": "UNLIMITED"}, "node": "1 64 32768"}, True),
        ({"config": {"DefMemPerNode": "UNLIMITED"}}, False),
    ],
)
def test_memory_is_the_default_if_it_equals_the_partitions_or_else_the_clusters(settings, is_default):
    assert on_site(**settings).site.memory_is_default is is_default


@pytest.mark.parametrize(
    ("settings", "whole_nodes"),
    [
        ({}, False),
        ({"cpus": 64}, True),
        ({"cpus": 64, "node_names": ("node1", "node2")}, False),
        ({"cpus": 64, "partition": "OverSubscribe=FORCE:4"}, None),
        ({"cpus": 62, "whole_nodes": True}, True),
        ({"cpus": 64, "node_names": ("gone",)}, None),
    ],
)
def test_a_job_has_whole_nodes_if_it_has_every_cpu_to_itself(settings, whole_nodes):
    assert on_site(**settings).whole_nodes is whole_nodes


@pytest.mark.parametrize(
    "settings",
    [
        {"partition": "OverSubscribe=EXCLUSIVE"},
        {"partition": "Exclusive=NODE"},
        {"config": {"SelectType": "select/linear"}},
    ],
)
def test_a_site_may_give_whole_nodes_to_every_job(settings):
    assert (on_site(**settings).site.gives_whole_nodes, on_site().site.gives_whole_nodes) == (True, False)


def test_the_ceilings_are_the_partitions_and_the_nodes():
    limited, free = on_site("MaxTime=2-00:00:00 MaxMemPerNode=65536").site, on_site(node="1 64 1000").site
    assert (limited.longest_time_s, limited.node_memory_bytes, limited.node_cpus) == (172_800, 64 * GIB, 64)
    assert (free.longest_time_s, free.node_memory_bytes) == (None, 950 * MIB)
