"""Each GPU of a job over time."""

import numpy as np

from jobgauge.analysis.usage.gpu_kinds import count_shards, has_only_mig
from jobgauge.analysis.work.course import SEEN, Course, Table, known
from jobgauge.analysis.work.summary import IDLE_GPU, GpuWork


class GpuCourse:
    def __init__(self, course: Course) -> None:
        self._course = course
        job = course.measured.job
        has_whole_gpus = not has_only_mig(job.allocated_tres) and not count_shards(job.allocated_tres)
        # A job without GPUs is lent those that Slurm leaves open to all, such as a display's.
        is_own = has_whole_gpus and (job.gpus != 0 or job.recording is not None)
        self.names = self._names("acc_utilization") if is_own else []
        self.busy = self.table("acc_utilization")
        self._fill_idle_times()
        named = len({*self.names, *self._names("acc_mem_used")})
        self.unnamed_idle = max(0, (job.gpus or 0) - named) if is_own and self._has_whole_total() else 0
        # Where it could use more GPUs than it was given, the others' idleness is not its fault.
        kept = np.flatnonzero((~np.isnan(self.busy)).mean(axis=1) >= SEEN)
        kept = np.sort(
            kept[np.argsort(-np.nanmean(self.busy[kept], axis=1), kind="stable")][: job.gpus or None]
        )
        self.names, self.busy = [self.names[row] for row in kept], self.busy[kept]
        self.has_every_gpu = len(self.names) + self.unnamed_idle >= (job.gpus or 0)

    def table(self, metric: str) -> Table:
        """[GPU, time]"""
        table = np.full((len(self.names), self._course.size), np.nan)
        rows = {name: row for row, name in enumerate(self.names)}
        for block in self._course.series.at_any_scope(metric):
            if block.key.scope == "accelerator":
                for gpu, values in zip(block.ids, self._course.grid.rows([block]), strict=True):
                    if (block.key.node, gpu) in rows:
                        table[rows[block.key.node, gpu]] = values
        return table

    def work(self, span: slice) -> list[GpuWork]:
        busy = self.busy[:, span]
        sm_active = np.nanmean(self.table("acc_sm_active")[:, span], axis=1)
        # An idle GPU lowers its clock.
        clocks = np.nanmean(np.where(busy >= 0.5, self.table("acc_clock")[:, span], np.nan), axis=1)
        return [
            GpuWork(*name, float(np.nanmean(row)), float(np.nanmax(row)), known(active), known(clock))
            for name, row, active, clock in zip(self.names, busy, sm_active, clocks, strict=True)
            if not np.isnan(row).all()
        ]

    def _names(self, metric: str) -> list[tuple[str, str]]:
        blocks = self._course.series.at_any_scope(metric)
        return [(one.key.node, gpu) for one in blocks if one.key.scope == "accelerator" for gpu in one.ids]

    def _totals(self) -> Table:
        """As it was sent. A sum of the GPUs' own series would prove nothing about the others."""
        return self._course.table("acc_busy")

    def _fill_idle_times(self) -> None:
        """A GPU may be named only once the job uses it. Before that, the job's total shows that it idled."""
        nodes = np.array([node for node, _ in self.names])
        for node, total in zip(self._course.nodes, self._totals(), strict=True) if self.names else ():
            rows = self.busy[nodes == node]
            is_explained = total - np.nansum(rows, axis=0) < 2 * IDLE_GPU
            self.busy[nodes == node] = np.where(np.isnan(rows) & is_explained, 0, rows)

    def _has_whole_total(self) -> bool:
        totals = self._totals()
        unexplained = np.nanmean(totals.sum(axis=0) - np.nansum(self.busy, axis=0))
        is_seen = (~np.isnan(totals)).sum(axis=1) + 2 >= 0.95 * self._course.size
        return bool(self._course.has_every_node and is_seen.all() and unexplained < 2 * IDLE_GPU)
