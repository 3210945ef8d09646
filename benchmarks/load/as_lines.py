"""A simulated node's samples as cc-metric-collector would send them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.load.cluster import Cluster, Stretch
from benchmarks.load.node_series import scales_of
from benchmarks.load.schedule import CLUSTER, node_name
from jobgauge.model.catalogue import NOT_MEASURED, metric_named
from jobgauge.model.frames import SeriesKey

WRITE_PATH = f"/api/write?cluster={CLUSTER}"
_FLOAT32_DIGITS = 7
# A collector's usual unit, and the power of ten that leads there from the base unit.
_UNITS = {"share": ("Percent", 2), "Hz": ("MHz", -6), "F/s": ("MF/s", -6)}


class Collected(NamedTuple):
    keys: list[SeriesKey]  # of no job, since a collector knows of none
    values: NDArray[np.float64]  # a row for each tick, in the collector's units


def as_decimals(stretch: Stretch) -> NDArray[np.float64]:
    """The shortest decimals that give the same float32. Text then has no digits that mean nothing."""
    scales, wide = scales_of(stretch.layout.keys), stretch.values.astype(np.float64)
    whole = np.rint(wide * scales)
    decimals = np.where(scales < 1, whole * np.rint(1 / scales), whole / scales)
    is_long = np.abs(whole) >= 10**_FLOAT32_DIGITS
    decimals[is_long] = stretch.values[is_long].astype(str).astype(np.float64)
    return decimals


def collected(cluster: Cluster, node: int) -> Collected:
    """A collector's lines have the same order at each tick, whichever jobs run."""
    keys: list[SeriesKey] = []
    rows = []
    for stretch in cluster.stretches(node):
        places = {
            key._replace(job=None): place
            for place, key in enumerate(stretch.layout.keys)
            if key.metric != NOT_MEASURED and (key.job is None or key.scope == "hwthread")
        }
        if places:
            keys = keys or sorted(places, key=lambda key: (key.scope, int(key.scope_id or 0), key.device))
            rows.append(as_decimals(stretch)[:, [places[key] for key in keys]])
    powers = np.array([_unit(key)[1] for key in keys])
    values = np.vstack(rows)
    return Collected(keys, np.where(powers < 0, values / 10.0**-powers, np.round(values * 10.0**powers, 3)))


def line_bodies(cluster: Cluster, node: int) -> Iterator[bytes]:
    """One for each tick, to be posted to WRITE_PATH."""
    keys, values = collected(cluster, node)
    template = "".join(f"{head_of(key, node)} value=%.12g \0\n" for key in keys).encode()
    for time, row in zip(cluster.ticks, values.tolist(), strict=True):
        yield (template % tuple(row)).replace(b"\0", b"%d" % time)


def head_of(key: SeriesKey, node: int) -> str:
    tags = {
        "cluster": CLUSTER,
        "hostname": node_name(node),
        "stype": key.device and "filesystem",
        "stype-id": key.device,
        "type": key.scope,
        "type-id": key.scope_id,
        "unit": _unit(key)[0],
    }
    return ",".join([key.metric, *(f"{tag}={value}" for tag, value in tags.items() if value)])


def _unit(key: SeriesKey) -> tuple[str, int]:
    unit = metric_named(key.metric).unit
    return _UNITS.get(unit, (unit, 0))
