"""A cluster's nodes, defaults and limits, and what they mean for one job."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from jobgauge.model.job import Job
from jobgauge.model.request import SiteFacts
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.slurm.spelling.values import MIB, parse_whole_seconds

NODE_FORMAT = "%Z %c %m %N"
# sinfo does not show MemSpecLimit, the part of a node's memory that no job can have.
_SHARE_FOR_JOBS = 0.95
_NEARLY_ALL = 0.9


class Node(NamedTuple):
    threads_per_core: int
    cpus: int
    memory_bytes: int


class Partition(NamedTuple):
    """With the cluster's settings where it has none of its own. Amounts are in bytes."""

    default_per_cpu: int | None = None
    default_per_node: int | None = None
    default_per_gpu: int | None = None
    most_per_node: int | None = None
    longest_time_s: int | None = None
    gives_whole_nodes: bool = False
    shares_cores: bool = False


class Site(NamedTuple):
    nodes: dict[str, Node]
    partitions: dict[str, Partition]


def parse_nodes(text: str) -> dict[str, Node]:
    lines = re.findall(r"^(\d{1,9}) (\d{1,9}) (\d{1,12}) (\S+)$", text, re.MULTILINE)
    return {
        name: Node(int(threads), int(cpus), int(mebibytes) * MIB)
        for threads, cpus, mebibytes, names in lines
        for name in expand_hosts(names)
    }


def parse_partitions(text: str, config: dict[str, str]) -> dict[str, Partition]:
    """From `scontrol --oneliner show partition`, in which users write nothing."""
    lines = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in text.splitlines())
    return {own["PartitionName"]: _partition(own, config) for own in lines if "PartitionName" in own}


def _partition(own: dict[str, str], cluster: dict[str, str]) -> Partition:
    defaults = own if _amount(own, "DefMemPerCPU") or _amount(own, "DefMemPerNode") else cluster
    own_per_gpu, clusters_per_gpu = (
        _amount(dict(re.findall(r"(\w+)=(\d+)", one.get("JobDefaults", ""))), "DefMemPerGPU")
        for one in (own, cluster)
    )
    sharing, longest_time_s = own.get("OverSubscribe", ""), None
    with suppress(ValueError):
        longest_time_s = parse_whole_seconds(own.get("MaxTime", ""))
    return Partition(
        default_per_cpu=_amount(defaults, "DefMemPerCPU"),
        default_per_node=_amount(defaults, "DefMemPerNode"),
        default_per_gpu=own_per_gpu or clusters_per_gpu,
        most_per_node=_amount(own, "MaxMemPerNode") or _amount(cluster, "MaxMemPerNode"),
        longest_time_s=longest_time_s,
        gives_whole_nodes=sharing == "EXCLUSIVE"
        or own.get("Exclusive") in ("NODE", "TOPO")
        or cluster.get("SelectType") == "select/linear",
        # FORCE:1 only lets a job with a higher priority suspend this one.
        shares_cores=sharing.startswith("FORCE") and sharing != "FORCE:1",
    )


def _amount(settings: dict[str, str], name: str) -> int | None:
    text = settings.get(name, "")
    return int(text) * MIB or None if text.isdecimal() and len(text) <= 12 else None


def with_site_facts(job: Job, site: Site) -> Job:
    """Nothing is concluded for a job on a node that the cluster no longer has."""
    nodes = [site.nodes[name] for name in job.node_names if name in site.nodes]
    if not nodes or len(nodes) < len(job.node_names):
        return job
    partition = site.partitions.get(job.partition or "")
    has_every_cpu = job.cpus >= sum(node.cpus for node in nodes) if job.cpus else None
    is_alone = None if partition and partition.shares_cores else has_every_cpu
    return replace(
        job,
        threads_per_core=max(node.threads_per_core for node in nodes) or None,
        whole_nodes=job.whole_nodes or is_alone,
        site=partition and _facts(job, nodes, partition),
    )


def _facts(job: Job, nodes: list[Node], partition: Partition) -> SiteFacts:
    smallest = min(node.memory_bytes for node in nodes)
    # A node whose memory is not configured counts as 1 MiB.
    for_jobs = int(smallest * _SHARE_FOR_JOBS) // MIB * MIB
    return SiteFacts(
        memory_is_default=_has_default_memory(job, nodes, partition),
        gives_whole_nodes=partition.gives_whole_nodes,
        longest_time_s=partition.longest_time_s,
        node_cpus=min(node.cpus for node in nodes),
        node_memory_bytes=min(filter(None, (for_jobs, partition.most_per_node)), default=None),
    )


def _has_default_memory(job: Job, nodes: list[Node], partition: Partition) -> bool:
    given, cpus = job.memory_bytes or 0, job.cpus or 0
    if job.gpus and given == job.gpus * (partition.default_per_gpu or -1):
        return True
    if per_cpu := partition.default_per_cpu:
        # Under --threads-per-core, Slurm counts only the threads in use.
        return given in (per_cpu * cpus, per_cpu * cpus // (nodes[0].threads_per_core or 1))
    if partition.default_per_node:
        return given == partition.default_per_node * len(nodes)
    everything = sum(min(node.memory_bytes, partition.most_per_node or node.memory_bytes) for node in nodes)
    return given >= _NEARLY_ALL * everything
