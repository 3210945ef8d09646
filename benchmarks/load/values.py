"""Noisy values for the series of a simulated node."""

import random
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.load.node_series import JOB_METRICS, NODE_KEYS, THREAD_METRICS
from benchmarks.load.schedule import DOMAINS, NODE_MEMORY, SOCKETS, THREADS, Booking

Table = NDArray[np.float64]
_PAGE = 4096

# The usual level of a rate, its relative noise, and the share of samples in which it is not zero.
_RATES = {
    "eth_read_bw": (4e3, 0.6, 1),
    "eth_write_bw": (3e3, 0.6, 1),
    "ic_read_bw": (2e8, 0.1, 1),
    "ic_write_bw": (2e8, 0.1, 1),
    "net_bw": (4e8, 0.1, 1),
    "ic_rcv_packets": (9e4, 0.1, 1),
    "ic_send_packets": (9e4, 0.1, 1),
    "cpu_pressure": (0.004, 0.5, 1),
    "io_pressure": (0.01, 1, 0.2),
    "fs_read_bw": (2e6, 1.5, 0.3),
    "fs_write_bw": (4e6, 1.5, 0.5),
    "io_read_bw": (2e6, 1, 0.8),
    "io_write_bw": (4e6, 1, 0.8),
    "io_storage_read_bw": (1e6, 1.5, 0.2),
    "io_storage_write_bw": (4e6, 1.5, 0.4),
    "fs_inodes": (6e6, 1e-4, 1),
    "mem_cache": (3e9, 1e-3, 1),
    "threads_blocked": (1, 0.5, 0.05),
    **dict.fromkeys(("fs_read_req", "fs_write_req", "fs_open", "fs_close", "fs_accesses"), (20, 1, 0.5)),
    **dict.fromkeys(("fs_create", "fs_seek", "fs_fsync"), (2, 1, 0.2)),
}
_NODE_METRICS = [key.metric for key in NODE_KEYS]
_NODE_RATES, _JOB_RATES = (
    np.array([_RATES.get(metric, (0, 0, 0)) for metric in metrics]).T
    for metrics in (_NODE_METRICS, JOB_METRICS)
)


class _Program(NamedTuple):
    busy: float  # the share of time in which a working thread runs
    unsteadiness: float  # of that share
    working: float  # the share of its threads that work
    flops: float  # of one working thread
    is_single: bool
    ipc: float
    vectorized: float
    clock: float
    memory: float  # a share of its request
    phase_s: float


@lru_cache(maxsize=1024)
def _program_of(job: int) -> _Program:
    chance = random.Random(job)
    kinds = ((1.0, 0.003, 1.0), (0.8, 0.08, 1.0), (0.97, 0.02, 0.5), (0.99, 0.01, 0.04))
    busy, unsteadiness, working = chance.choices(kinds, (65, 20, 10, 5))[0]
    return _Program(
        busy,
        unsteadiness,
        working,
        flops=chance.lognormvariate(20.7, 1),
        is_single=chance.random() < 0.25,
        ipc=chance.uniform(0.6, 2.6),
        vectorized=chance.uniform(0.1, 0.9),
        clock=chance.uniform(2.2e9, 3.0e9),
        memory=chance.uniform(0.05, 0.7),
        phase_s=chance.uniform(300, 3000),
    )


def table_of(node: int, bookings: tuple[Booking, ...], times: NDArray[np.int64], seed: int) -> Table:
    """A row for each time, with the columns that `node_series` expects. Nothing is rounded yet."""
    noise, count = np.random.default_rng([seed, node, int(times[0])]), len(times)
    threads = np.empty((count, len(THREAD_METRICS), THREADS))
    free = np.ones(THREADS, bool)
    domains = 4e8 + _PAGE * np.rint(noise.normal(0, 300, (count, DOMAINS)))
    of_jobs = []
    for booking in bookings:
        own = slice(booking.threads.start, booking.threads.stop)
        working = max(1, round(_program_of(booking.id).working * len(booking.threads)))
        at_work = slice(own.start, own.start + working)
        threads[:, :, at_work], free[at_work] = _working_threads(booking, working, times, noise), False
        figures, memory = _job_figures(booking, threads[:, 0, at_work].sum(1), times, noise)
        of_jobs += [figures, memory, np.ones((count, 1))]
        domains += memory
    threads[:, :, free] = _idle_threads(count, int(free.sum()), noise)
    load = threads[:, 0].reshape(count, SOCKETS, -1).mean(2)
    flops = threads[:, THREAD_METRICS.index("flops_any")].reshape(count, SOCKETS, -1).sum(2)
    bandwidth = (2e7 + 2e11 * flops / (flops + 2e11)) * noise.lognormal(0, 0.02, load.shape)
    power = (90 + 240 * load) * noise.lognormal(0, 0.014, load.shape)
    sockets = [bandwidth, power, 4 + bandwidth * 1.5e-10 + noise.normal(0, 0.1, load.shape), 0 * load]
    whole = _rates(_NODE_RATES, count, noise)
    whole[:, _NODE_METRICS.index("cpu_load")] = load.mean(1) * THREADS * noise.lognormal(0, 0.014, count)
    whole[:, _NODE_METRICS.index("mem_used")] = domains.sum(1)
    return np.hstack([threads.reshape(count, -1), *sockets, domains, whole, *of_jobs])


def _working_threads(
    booking: Booking, size: int, times: NDArray[np.int64], noise: np.random.Generator
) -> Table:
    program, count = _program_of(booking.id), len(times)
    own = noise.standard_normal((6, count, size))
    # A program's threads go through its phases together, and each has some noise of its own.
    phase = 1 + 0.2 * np.sign(np.sin(times * (2 * np.pi / program.phase_s)))
    pace = (phase * noise.lognormal(0, 0.07, count))[:, None]
    imbalance = 1 + 0.05 * np.sin(booking.id + 2.4 * np.arange(size))
    used = np.clip(program.busy + program.unsteadiness * own[0], 0, 1)
    flops = program.flops * imbalance * pace * used * (1 + 0.03 * own[1])
    single, double = (flops, 0 * flops) if program.is_single else (0 * flops, flops / 2)
    by_metric = [
        used,
        used * (1 - 0.008 * np.abs(own[2])),
        program.clock * (1 + 0.002 * own[3]),
        program.ipc * imbalance * pace * (1 + 0.02 * own[4]),
        flops,
        double,
        single,
        np.clip(program.vectorized * (1 + 0.03 * own[5]), 0, 1),
    ]
    return np.stack(by_metric, 1)


def _idle_threads(count: int, size: int, noise: np.random.Generator) -> Table:
    own = noise.standard_exponential((4, count, size))
    used, flops = 0.002 * own[0], 300 * own[1]
    by_metric = [used, used / 2, 8e8 + 4e7 * own[2], 0.1 + 0.2 * own[3], flops, flops / 2, 0 * used, 0 * used]
    return np.stack(by_metric, 1)


def _job_figures(
    booking: Booking, busy: Table, times: NDArray[np.int64], noise: np.random.Generator
) -> tuple[Table, Table]:
    """Those of JOB_METRICS, and its memory in each domain."""
    program, count, cpus = _program_of(booking.id), len(times), len(booking.threads)
    age, working = times - booking.start, max(1, round(program.working * cpus))
    ceiling = program.memory * NODE_MEMORY * cpus / THREADS * age / (age + 60)
    own = slice(booking.threads.start * DOMAINS // THREADS, booking.threads.stop * DOMAINS // THREADS)
    memory, parts = np.zeros((count, DOMAINS)), own.stop - own.start
    memory[:, own] = ceiling[:, None] / parts * (1 - 0.03 * noise.random((count, parts))) // _PAGE * _PAGE
    jitter = noise.random((4, count))
    known = {
        "cpu_time": (age - 0.1 * jitter[0]) * working * program.busy,
        "cpu_busy": busy,
        "mem_used": memory.sum(1),
        "mem_peak": memory.sum(1) + (ceiling - memory.sum(1)) * jitter[1],
        "mem_high_water": ceiling,
        "io_read_bytes": 2e6 * (age + 20 * jitter[2]),
        "io_written_bytes": 4e6 * (age + 20 * jitter[3]),
        "processes": working + 1,
        "threads": 3 * working + 1,
        "threads_running": noise.binomial(working, program.busy, count),
        "cpus_allowed": cpus,
    }
    figures = _rates(_JOB_RATES, count, noise)
    for metric, values in known.items():
        figures[:, JOB_METRICS.index(metric)] = values
    return figures, memory


def _rates(rates: Table, count: int, noise: np.random.Generator) -> Table:
    levels, spreads, shares = rates
    shape = (count, len(levels))
    values: Table = levels * np.exp(spreads * noise.standard_normal(shape)) * (noise.random(shape) < shares)
    return values
