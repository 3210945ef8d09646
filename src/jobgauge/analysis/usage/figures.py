"""The usage figures of a report, each with its source and its caveat, or the reason why it is missing."""

from dataclasses import dataclass, field

from jobgauge.analysis import command
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import has_started, ran_out_of_memory
from jobgauge.analysis.usage.disk_traffic import disk_totals
from jobgauge.analysis.usage.energy import emission_of, energy_of, why_no_energy
from jobgauge.analysis.usage.missing import why_not_measured
from jobgauge.series.block import JobSeries

_OVERFULL = 1.1  # Slurm rounds a run to seconds, so a short job can read a little above 100 %


@dataclass  # not frozen, which triples the time to make one: a list of jobs makes thousands
class Usage:
    cpu_seconds: float | None
    cpu_efficiency: float | None
    memory_peak_bytes: int | None
    memory_peak_range_bytes: tuple[int, int] | None  # what the source can prove
    memory_efficiency: float | None
    gpu_efficiency: float | None
    gpu_memory_peak_bytes: int | None
    time_efficiency: float | None
    disk_read_bytes: int | None
    disk_written_bytes: int | None
    disk_read_bytes_per_task: int | None
    disk_written_bytes_per_task: int | None
    energy_joules: int | None
    sources: dict[str, str]
    caveats: dict[str, str]
    not_measured: dict[str, str]
    energy_joules_by_metric: dict[str, int] = field(default_factory=dict)
    co2_grams: float | None = None


def usage_of(measured: MeasuredJob, series: JobSeries, emission_factor: float) -> Usage:
    job, cpu, memory = measured.job, measured.cpu, measured.memory
    gpu_share, gpu_memory = measured.gpu or (None, None)
    disk, energy = disk_totals(job), energy_of(job, measured.series)
    emission = energy and emission_of(energy, emission_factor)
    reasons = why_not_measured(measured, series)
    cpu_share = efficiency(cpu.busy, job.cpus) if cpu else None
    sources, notes = {}, {}
    if cpu:
        sources["cpu_seconds"] = cpu.source
        notes["cpu_seconds"] = caveats.CPU_OVERFULL if (cpu_share or 0) > _OVERFULL else cpu.caveat
    if memory:
        sources["memory_peak_bytes"] = memory.source
        notes["memory_peak_bytes"] = caveats.MEMORY_RAN_OUT if ran_out_of_memory(job) else memory.caveat
    for key, figure in (("gpu_efficiency", gpu_share), ("gpu_memory_peak_bytes", gpu_memory)):
        if figure:
            sources[key], notes[key] = figure.source, figure.caveat
    for key, amount, caveat in (
        ("disk_read_bytes", disk.read, caveats.DISK),
        ("disk_written_bytes", disk.written, caveats.DISK),
        ("disk_read_bytes_per_task", disk.read_per_task, caveats.DISK),
        ("disk_written_bytes_per_task", disk.written_per_task, caveats.DISK),
    ):
        if amount is not None:
            sources[key], notes[key] = (
                (command.SOURCE, command.DISK) if job.recording else ("accounting", caveat)
            )
    if energy and emission:
        sources["energy_joules"], notes["energy_joules"] = energy.source, energy.caveat
        if emission.grams is None:
            reasons["co2_grams"] = emission.words
        else:
            sources["co2_grams"], notes["co2_grams"] = energy.source, emission.words
    elif reason := why_no_energy(series):
        reasons["energy_joules"] = reason
    return Usage(
        cpu_seconds=cpu.rounded_seconds if cpu else None,
        cpu_efficiency=cpu_share,
        memory_peak_bytes=round(memory.peak) if memory else None,
        memory_peak_range_bytes=(round(memory.at_least), round(memory.at_most)) if memory else None,
        memory_efficiency=efficiency(memory.peak, job.memory_bytes) if memory else None,
        gpu_efficiency=round(float(gpu_share.value), 4) if gpu_share else None,
        gpu_memory_peak_bytes=round(gpu_memory.value) if gpu_memory else None,
        time_efficiency=efficiency(job.elapsed_s if has_started(job) else None, job.time_limit_s),
        disk_read_bytes=disk.read,
        disk_written_bytes=disk.written,
        disk_read_bytes_per_task=disk.read_per_task,
        disk_written_bytes_per_task=disk.written_per_task,
        energy_joules=energy.joules if energy else None,
        energy_joules_by_metric=energy.by_metric if energy else {},
        co2_grams=emission.grams if emission else None,
        sources=sources,
        caveats=notes,
        not_measured=reasons,
    )


def efficiency(used: float | None, given: float | None) -> float | None:
    return round(used / given, 4) if used is not None and given else None
