"""A job's work in figures. Each is a mean over the working part of the run, or None where it is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.gpu import gpus_to_feed

# How many are busy.
IDLE_GPU, WORKING_GPUS = 0.01, 0.1
IDLE_CPUS, WORKING_CPUS = 0.05, 0.4
ONE_THREAD_AT_MOST = 1.15  # its helpers and the timing of samples add a little
_BURST = 0.5


class Phase(NamedTuple):
    start_time: int
    end_time: int
    seconds: float


class Core(NamedTuple):
    id: str
    threads: tuple[float, ...]  # the busy share of each

    @property
    def busy(self) -> float:
        """One busy thread keeps a core busy."""
        return min(1.0, sum(self.threads))


class Growth(NamedTuple):
    phase: Phase
    first_bytes: float
    last_bytes: float
    bytes_per_s: float  # lately


class Metadata(NamedTuple):
    mount: str
    per_second: float
    share_of_time: float  # in which the node was above the site's rate


@dataclass
class GpuWork:
    node: str
    id: str
    busy: float
    peak: float | None = None
    sm_active: float | None = None
    clock: float | None = None

    @property
    def is_idle(self) -> bool:
        """Opening a GPU shows as a blip. A burst is work that the job cannot do without it."""
        return self.busy < IDLE_GPU and (self.peak or 0) < _BURST


@dataclass
class NodeWork:
    name: str
    cpus: int | None
    cores: int | None
    busy: float  # CPUs
    peak_busy: float | None = None
    in_kernel: float | None = None  # CPUs
    by_core: Sequence[Core] = ()
    running: float | None = None  # threads; the median, since each sample is of one moment
    least_running: float | None = None  # and the most, odd samples aside
    most_running: float | None = None
    allowed: float | None = None  # CPUs that those threads could use; the median
    blocked: float | None = None  # threads
    own_bytes: float | None = None  # a second, through read and write calls
    storage_bytes: float | None = None
    usual_storage_bytes: float | None = None  # the median, which one burst does not raise
    metadata: Metadata | None = None  # of the whole node
    is_alone: bool = False  # so what only the node can measure is the job's
    load: float | None = None  # of the whole node
    cpu_pressure: float | None = None
    may_run: float | None = None  # threads, by the load, where time in the kernel was not measured
    may_hide_ranks: bool = False  # Slurm started nothing of the job there, but something ran
    file_system_bytes: float | None = None  # only if alone
    clock: float | None = None
    flops: float | None = None
    ipc: float | None = None
    vectorized: float | None = None
    memory_bandwidth: float | None = None  # only if its sockets were the job's


class Memory(NamedTuple):
    """Of one node over the whole run, without page cache."""

    node: str
    peak: float
    limit: float | None
    growth: Growth | None = None


class Hang(NamedTuple):
    phase: Phase
    gpus: Sequence[tuple[str, str]]  # node and id
    watts: float
    earlier_watts: float | None
    stopped_the_job: bool


class Stall(NamedTuple):
    phase: Phase
    busy_cpus: float  # on its busiest node; the median
    is_blocked: bool = False
    is_spinning: bool = False


class Start(NamedTuple):
    phase: Phase
    of_gpus: bool
    busy: float  # CPUs or GPUs
    later_busy: float
    busy_cpus: float
    own_bytes: float | None


@dataclass
class Work:
    measured: MeasuredJob
    source: str
    seconds: float
    busy: float | None  # CPUs on all nodes, if nothing can be missing
    nodes: Sequence[NodeWork] = ()
    memory: Sequence[Memory] = ()
    gpus: Sequence[GpuWork] = ()
    unnamed_idle_gpus: int = 0
    gpu_bound: float | None = None  # accounting's upper bound on the GPUs' busy share
    phase: Phase | None = None  # set if it is not the whole run
    busy_over_time: Sequence[tuple[int, float]] = ()  # CPUs on all nodes
    start: Start | None = None
    stall: Stall | None = None
    hang: Hang | None = None
    gpus_left: Phase | None = None  # its GPUs had stopped, while its CPUs went on
    cpu_metric: str | None = None  # the one that `busy` is from

    @property
    def gpu_seconds(self) -> float:
        """The time that the figures of `gpus` cover."""
        return max(0, self.seconds - self.gpus_left.seconds) if self.gpus_left else self.seconds

    @property
    def working_gpus(self) -> list[GpuWork]:
        return [gpu for gpu in self.gpus if not gpu.is_idle]

    @property
    def gpu_share(self) -> float | None:
        """Of the GPUs that did any work."""
        working = self.working_gpus
        return sum(gpu.busy for gpu in working) / len(working) if working else None

    @property
    def may_feed_gpus(self) -> bool:
        """Such CPUs wait, spin and take turns by design."""
        if self.gpus or self.unnamed_idle_gpus:
            known = len(self.gpus) + self.unnamed_idle_gpus
            return bool(self.working_gpus) or known < (self.measured.job.gpus or 0)
        return gpus_to_feed(self.measured.job) > 0
