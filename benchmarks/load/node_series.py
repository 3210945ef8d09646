"""The series of a simulated node, in the order and with the owners that an agent gives them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.load.schedule import DOMAINS, SOCKETS, THREADS, Booking
from jobgauge.model.catalogue import BUSY_PROGRAM, CATALOGUE, NOT_MEASURED, metric_named
from jobgauge.model.frames import Layout, SeriesKey
from jobgauge.model.topology import HardwareThread, Topology

TOPOLOGY = Topology(
    tuple(HardwareThread(n, n, n * DOMAINS // THREADS, n * SOCKETS // THREADS) for n in range(THREADS))
)
THREAD_METRICS = (
    *("cpu_used", "cpu_user", "clock", "ipc"),
    *("flops_any", "flops_dp", "flops_sp", "vectorization_ratio"),
)
SOCKET_METRICS = ("mem_bw", "cpu_power", "mem_power", "cpu_thermal_throttled")
JOB_TOTALS = ("cpu_time", "mem_peak", "mem_high_water", "io_read_bytes", "io_written_bytes")
JOB_METRICS = (
    *JOB_TOTALS,
    *("mem_used", "mem_cache", "mem_swap", "cpu_busy", "cpu_throttled", "oom_kills"),
    *("cpu_pressure", "mem_pressure", "io_pressure"),
    *("processes", "threads", "threads_running", "threads_blocked", "cpus_allowed"),
    *("io_read_bw", "io_write_bw", "io_storage_read_bw", "io_storage_write_bw"),
)
_NODE_METRICS = (
    *("cpu_load", "mem_used", "mem_cache", "mem_swap", "cpu_pressure", "mem_pressure", "io_pressure"),
    *("eth_read_bw", "eth_write_bw", "net_bw"),
    *("ic_read_bw", "ic_write_bw", "ic_rcv_packets", "ic_send_packets"),
)
_DISK_METRICS = ("fs_read_bw", "fs_write_bw", "fs_read_req", "fs_write_req", "fs_inodes")
_FILE_METRICS = (*_DISK_METRICS, "fs_open", "fs_close", "fs_accesses", "fs_create", "fs_seek", "fs_fsync")
_MOUNTS = {"ssd:/": _DISK_METRICS, "nfs:/home": _FILE_METRICS[:8], "lustre:/scratch": _FILE_METRICS}
_NO_GPU = "the node has no NVIDIA or AMD GPU with a driver"
_NAMES = [str(number) for number in range(THREADS)]

NODE_KEYS = (
    *(SeriesKey(metric) for metric in _NODE_METRICS),
    *(SeriesKey(metric, device=mount) for mount, metrics in _MOUNTS.items() for metric in metrics),
    *(SeriesKey(NOT_MEASURED, "node", metric, _NO_GPU) for metric in CATALOGUE if metric.startswith("acc_")),
)

# A node's table of values has the columns of its threads, sockets and domains, its own, and then its jobs'.
_FIRST_SOCKET = len(THREAD_METRICS) * THREADS
_FIRST_DOMAIN = _FIRST_SOCKET + len(SOCKET_METRICS) * SOCKETS
_FIRST_NODE = _FIRST_DOMAIN + DOMAINS
_FIRST_JOB = _FIRST_NODE + len(NODE_KEYS)
_PER_JOB = len(JOB_METRICS) + DOMAINS + 1


class NodeSeries(NamedTuple):
    layout: Layout
    columns: NDArray[np.intp]  # of each key, in the table of values
    scales: NDArray[np.float64]  # a value times its scale is a whole number


@lru_cache(maxsize=64)  # the nodes of one job follow each other
def series_of(bookings: tuple[Booking, ...]) -> NodeSeries:
    keys, columns = zip(*_of_jobs(bookings), *_of_hardware(bookings), strict=True)
    return NodeSeries(Layout.of(keys), np.array(columns), scales_of(keys))


def scales_of(keys: tuple[SeriesKey, ...]) -> NDArray[np.float64]:
    scales = {metric: 10.0 ** metric_named(metric).decimals for metric in {key.metric for key in keys}}
    return np.array([scales[key.metric] for key in keys])


def _of_jobs(bookings: tuple[Booking, ...]) -> Iterator[tuple[SeriesKey, int]]:
    for place, booking in enumerate(bookings):
        first, job = _FIRST_JOB + place * _PER_JOB, booking.id
        for column, metric in enumerate(JOB_METRICS, first):
            yield SeriesKey(metric, job=job), column
        for thread in booking.threads:
            for row, metric in enumerate(THREAD_METRICS[:2]):
                yield SeriesKey(metric, "hwthread", _NAMES[thread], "", job), row * THREADS + thread
        for domain in range(DOMAINS):
            column = first + len(JOB_METRICS) + domain
            yield SeriesKey("mem_used", "memoryDomain", _NAMES[domain], "", job), column
        yield SeriesKey(BUSY_PROGRAM, "node", "solve", "", job), first + _PER_JOB - 1


def _of_hardware(bookings: tuple[Booking, ...]) -> Iterator[tuple[SeriesKey, int]]:
    owners = {thread: booking.id for booking in bookings for thread in booking.threads}
    for row, metric in enumerate(THREAD_METRICS):
        for thread in range(THREADS):
            if row >= 2 or thread not in owners:
                key = SeriesKey(metric, "hwthread", _NAMES[thread], "", owners.get(thread))
                yield key, row * THREADS + thread
    for socket in range(SOCKETS):
        jobs = sorted({job for thread, job in owners.items() if TOPOLOGY.threads[thread].socket == socket})
        for row, metric in enumerate(SOCKET_METRICS):
            for owner in (None, *jobs):
                key = SeriesKey(metric, "socket", _NAMES[socket], "", owner)
                yield key, _FIRST_SOCKET + row * SOCKETS + socket
    for domain in range(DOMAINS):
        yield SeriesKey("mem_used", "memoryDomain", _NAMES[domain]), _FIRST_DOMAIN + domain
    yield from zip(NODE_KEYS, range(_FIRST_NODE, _FIRST_JOB), strict=True)
