"""A job's energy and its CO2: which source speaks, and what it covers."""

from typing import NamedTuple

from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import UNSEEN_SHARE
from jobgauge.analysis.usage.gpu_kinds import count_shards
from jobgauge.analysis.usage.origin import source_of
from jobgauge.analysis.wording import counted, listed, number, percent
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries

PARTS = {"cpu_power": "CPUs", "mem_power": "memory", "acc_power": "GPUs"}
_JOULES_PER_KWH = 3.6e6
_SOCKETS = "Its share of its sockets, by its CPUs."
_OF_WHOLE_NODES = "Of its whole nodes, as far as Slurm's meter covers them."
_TOO_LITTLE = "the power of its own CPUs or GPUs is known for under half of its run"


class Energy(NamedTuple):
    joules: int
    source: str
    caveat: str
    by_metric: dict[str, int]  # empty for accounting
    includes_others: bool = False  # for certain


class Emission(NamedTuple):
    grams: float | None
    words: str  # its caveat, or why there is no figure


def energy_of(job: Job, series: JobSeries) -> Energy | None:
    sampled, accounted = _from_samples(job, series), _from_accounting(job)
    # On nodes of its own, neither counts another job, and each can only miss something.
    if sampled and accounted and job.whole_nodes and accounted.joules > sampled.joules:
        return accounted
    return sampled or accounted


def why_no_energy(series: JobSeries) -> str | None:
    """Where no power was sampled at all, the report gives the reason with the metrics."""
    return _TOO_LITTLE if any(series.at_any_scope(metric) for metric in PARTS) else None


def emission_of(energy: Energy, grams_per_kwh: float) -> Emission:
    if not grams_per_kwh:
        return Emission(None, "no emission_factor is set")
    if energy.includes_others:
        return Emission(None, "the energy is of nodes that other jobs could share")
    grams = float(f"{energy.joules / _JOULES_PER_KWH * grams_per_kwh:.6g}")
    return Emission(grams, f"Of that energy, at {number(grams_per_kwh)} g/kWh.")


def _from_accounting(job: Job) -> Energy | None:
    """Steps that overlap count the same nodes, so they cannot be added. Slurm prints 0 without a meter."""
    joules = job.energy_joules or max([step.energy_joules or 0 for step in job.steps], default=0)
    caveat = _OF_WHOLE_NODES if job.whole_nodes else caveats.ENERGY
    return Energy(joules, "accounting", caveat, {}, job.whole_nodes is False) if joules else None


def _from_samples(job: Job, series: JobSeries) -> Energy | None:
    if not any(series.at_any_scope(metric) for metric in PARTS):
        return None
    from jobgauge.analysis.usage.energy_samples import draws_of

    draws = {metric: found for metric in PARTS if (found := draws_of(job, series, metric))}
    if not draws:
        return None
    by_metric = {metric: round(sum(draw.joules for draw in own)) for metric, own in draws.items()}
    every = [draw for own in draws.values() for draw in own]
    seen = sum(draw.seen for draw in every) / len(every)
    sentences = [caveats.SO_FAR] if job.is_active else []
    if draws.keys() - {"acc_power"}:
        sentences.append(_SOCKETS)
    if min(draw.seen for draw in every) < 1 - UNSEEN_SHARE:
        sentences.append(
            f"Sampled for {percent(min(seen, 0.99))} of the run, and the rest is taken at the mean."
        )
    lacking = _left_out(job, {metric: len(own) for metric, own in draws.items()})
    sentences.append(f"Without {listed([*lacking, 'the rest of the node', 'cooling'])}.")
    return Energy(sum(by_metric.values()), source_of(job, series, *draws), " ".join(sentences), by_metric)


def _left_out(job: Job, counts: dict[str, int]) -> list[str]:
    nodes, gpus, lacking = job.nodes or 1, job.gpus or 0, []
    for metric in ("cpu_power", "mem_power"):
        if metric not in counts:
            lacking.append(f"its {PARTS[metric]}")
        elif counts[metric] < nodes:
            lacking.append(f"the {PARTS[metric]} of {nodes - counts[metric]:,} of its {nodes:,} nodes")
    if (seen := counts.get("acc_power", 0)) < gpus:
        lacking.append(
            f"{gpus - seen:,} of its {counted(gpus, 'GPU')}" if seen else f"its {counted(gpus, 'GPU')}"
        )
    elif not gpus and count_shards(job.allocated_tres):
        lacking.append("the GPU that it shared")
    return lacking
