"""How a job's CPUs are spread over its nodes."""

from typing import NamedTuple

from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries


class Spread(NamedTuple):
    counts: tuple[int, ...]  # the CPU counts that occur, ascending; empty if unknown
    by_node: dict[str, int]  # where the cpusets or Slurm's details tell

    def fewest_on(self, node: str) -> int | None:
        return self.by_node.get(node) or min(self.counts, default=None)


def spread_of(job: Job, series: JobSeries) -> Spread:
    if job.cpus and job.nodes == 1 and not series.blocks:
        return Spread((job.cpus,), {})
    by_node = {block.key.node: len(block.ids) for block in series.of("cpu_used")}
    # Where Slurm does not confine jobs, a cpuset is the whole node.
    if len(by_node) != job.nodes or sum(by_node.values()) != job.cpus:
        by_node = {}
    if job.cpus and job.nodes in (1, job.cpus):
        counts = {job.cpus // (job.nodes or 1)}
    else:
        counts = set(by_node.values()) or {placement.cpus or 0 for placement in job.placements}
    placed = {placement.node_list: placement.cpus for placement in job.placements if placement.cpus}
    return Spread(tuple(sorted(counts)) if all(counts) else (), by_node or placed)
