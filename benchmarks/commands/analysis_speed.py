"""What `analyse` costs for a day on 64 nodes of 128 threads with every metric, and on ten times the nodes.

Run it as `python -m benchmarks analysis`. It takes three minutes, and 1.3 GB of memory.
"""

import time
from dataclasses import replace
from statistics import median

from benchmarks.timing import Timing, print_load
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.catalogue import GROUPS
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from tests.corpus.simulated.cpu_cases import DENSE, HOT, WAITS_FOR_HOT
from tests.corpus.simulated.generate import generate
from tests.corpus.simulated.gpu_cases import BUSY
from tests.corpus.simulated.model import H100, Load, Simulated
from tests.support.every_metric import make_every_metric

_NODES, _CORES, _HOURS, _SAMPLES = 64, 64, 24, 2880
_ROUNDS = 5
_ON_GPUS = Load(_CORES, gpus=(BUSY,) * 4, counters=DENSE, hours=_HOURS)
_ON_CPUS = Load(_CORES, counters=WAITS_FOR_HOT, hours=_HOURS)
# They take different paths through the rules.
_JOBS = {
    "GPUs": ([_ON_GPUS] * _NODES, H100),
    "CPUs": ([_ON_CPUS] * (_NODES - 1) + [_ON_CPUS._replace(counters=HOT)], None),
}


def made_up(name: str) -> tuple[Job, JobSeries]:
    loads, card = _JOBS[name]
    run, series = generate(Simulated(name, "", set(), [[load] for load in loads], _CORES, card, 2))
    known = [*series.metrics, *(metric.name for metric in GROUPS["GPU"] if not card)]
    rest = make_every_metric(run.job.node_names, _CORES, 4, _SAMPLES, without=known)
    return run.job, JobSeries(series.blocks + rest.blocks, series.topologies)


def times_ten(job: Job, series: JobSeries) -> tuple[Job, JobSeries]:
    """Ten nodes share each array. Together the arrays are still far larger than any cache."""
    copies = {node: [f"{node}{digit}" for digit in range(10)] for node in job.node_names}
    names = tuple(name for same in copies.values() for name in same)
    amounts = {key: 10 * getattr(job, key) for key in ("nodes", "cpus", "tasks", "gpus", "memory_bytes")}
    placements = tuple(replace(job.placements[0], node_list=name) for name in names)
    blocks = tuple(
        replace(block, key=block.key._replace(node=copies[block.key.node][copy]))
        for copy in range(10)
        for block in series.blocks
    )
    return (
        replace(job, **amounts, node_names=names, node_list=",".join(names), placements=placements),
        JobSeries(blocks, dict.fromkeys(names, series.topologies[job.node_names[0]])),
    )


def timed(job: Job, series: JobSeries) -> tuple[Timing, str]:
    unindexed = JobSeries(series.blocks, series.topologies)
    wall, cpu = time.perf_counter(), time.process_time()
    report = analyse(Run.first_seen(job), unindexed, Limits(), "hwthread")
    timing = Timing(time.perf_counter() - wall, time.process_time() - cpu)
    return timing, ", ".join(finding.id for finding in report.findings) or "no finding"


def compare_sizes(name: str) -> None:
    small = made_up(name)
    sizes = (small, times_ten(*small))
    rounds = [[timed(*size) for size in sizes] for _ in range(_ROUNDS)]
    medians = []
    for (job, series), runs in zip(sizes, zip(*rounds, strict=True), strict=True):
        wall_s, cpu_s = (median(column) for column in zip(*(timing for timing, _ in runs), strict=True))
        values = sum(block.values.size for block in series.blocks) / 1e6
        size = f"{name:5}{job.nodes:4} nodes {values:5.0f} million values"
        print(f"{size} {wall_s:6.2f} s {cpu_s:6.2f} s of CPU  {runs[0][1]}")
        medians.append(Timing(wall_s, cpu_s))
    wall, cpu = (large / little for little, large in zip(*medians, strict=True))
    print(
        f"{name:5}Ten times the nodes take {wall:.1f} times as long, and {cpu:.1f} times the CPU", flush=True
    )


if __name__ == "__main__":
    print(f"Medians of {_ROUNDS} runs. The targets are 2 s, and 12 times as long.", flush=True)
    for kind in _JOBS:
        compare_sizes(kind)
    print_load()
