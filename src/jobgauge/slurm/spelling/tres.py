"""Trackable resources, such as `cpu=8,mem=32G,gres/gpu=1`."""

import re
from collections.abc import Mapping
from typing import TypedDict

from jobgauge.slurm.spelling.values import MIB, parse_size, parse_text

_MAX_COUNT = 2**31  # Slurm's marks for "not set" lie beyond it
_GPU_GRES = re.compile(r"(?:^|,)(?:gres[:/])?gpu(?::[^:,()=]++)??(?:[:=](\d{1,6}))?(?=$|[,(])", re.IGNORECASE)


class Resources(TypedDict):
    nodes: int | None
    cpus: int | None
    memory_bytes: int | None
    gpus: int | None
    requested_tres: dict[str, int]
    allocated_tres: dict[str, int]


def known_count(count: int | None) -> int | None:
    return count if count is not None and count < _MAX_COUNT else None


def split_tres(text: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in (parse_text(text) or "").split(",") if item)
    return {name.lower(): value for name, _, value in pairs}


def parse_tres(text: str) -> dict[str, int]:
    """Every count, with memory in bytes."""
    counts = {}
    for name, value in split_tres(text).items():
        # Accounting keeps a negative or wrapped count where energy was not measured.
        if value and not value.startswith("-"):
            count = parse_size(value, MIB if name == "mem" else 1)
            if count is not None:
                counts[name] = count
    return counts


def count_gres_gpus(text: str | None) -> int:
    """GPUs in a GRES list such as `gpu:ampere:2(IDX:0-1),nic:1`."""
    return sum(int(count or 1) for count in _GPU_GRES.findall(text or ""))


def requested_gpus(
    per_job: str | None, per_node: str | None, per_task: str | None, nodes: int | None, tasks: int | None
) -> int:
    """From the GRES lists of --gpus, --gpus-per-node or --gres, and --gpus-per-task."""
    return (
        count_gres_gpus(per_job)
        or count_gres_gpus(per_node) * (nodes or 1)
        or count_gres_gpus(per_task) * (tasks or 1)
    )


def resources(
    requested: dict[str, int],
    allocated: dict[str, int],
    nodes: int | None,
    cpus: int | None,
    gres_gpus: int = 0,
) -> Resources:
    """The allocation, or else the request. Some sites leave GPUs out of TRES, so `gres_gpus` stands in."""
    tres = allocated or requested
    nodes, cpus = tres.get("node") or nodes, tres.get("cpu") or cpus
    gpus = _count_gpus(tres) or gres_gpus
    memory = tres.get("mem") or requested.get("mem") or 0
    return Resources(
        nodes=known_count(nodes) or None,
        cpus=known_count(cpus) or None,
        # A node whose memory is not configured counts as 1 MiB, which is no real size.
        memory_bytes=memory if memory > (nodes or 1) * MIB else None,
        gpus=known_count(gpus) if gpus or tres else None,
        requested_tres=requested,
        allocated_tres=allocated,
    )


def _count_gpus(tres: Mapping[str, int]) -> int:
    # Typed and untyped counts name the same devices. A MIG instance is a type of GPU; a shard is not.
    return tres.get("gres/gpu") or sum(count for name, count in tres.items() if name.startswith("gres/gpu:"))
