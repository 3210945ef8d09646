"""Why metrics are missing from a job or a node that was sampled."""

from collections import Counter, defaultdict
from typing import NamedTuple

from jobgauge.analysis.usage.gpu_kinds import count_shards
from jobgauge.analysis.usage.metrics import in_catalogue_order
from jobgauge.model.catalogue import ABSENT, CATALOGUE, GROUPS, NOT_MEASURED
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries

UNREPORTED = "no source reported it"
_MOST_REASONS = 3


class Unmeasured(NamedTuple):
    not_measured: dict[str, str]  # the reason, by metric
    partly_measured: dict[str, str]  # why some nodes, devices or times are missing
    absent: list[str]  # those of `not_measured` that nobody could mend


def unmeasured_in(series: JobSeries, job: Job | None = None) -> Unmeasured:
    found = Unmeasured({}, {}, [])
    if not series.blocks:
        return found
    faults, lacks = _reasons(series)
    if job and job.gpus == 0 and not count_shards(job.allocated_tres):
        for metric in GROUPS["GPU"]:
            faults.pop(metric.name, None)
            lacks[metric.name] = Counter(["the job has no GPU"])
    measured = set(series.metrics)
    for name in in_catalogue_order([*CATALOGUE, *faults, *lacks]):
        if name in faults:
            (found.partly_measured if name in measured else found.not_measured)[name] = _told(faults[name])
        elif name not in measured and (job or name in lacks):  # much is measured for jobs alone
            found.not_measured[name] = _told(lacks[name]) or UNREPORTED
            found.absent.append(name)
    return found


def _reasons(series: JobSeries) -> tuple[dict[str, Counter[str]], dict[str, Counter[str]]]:
    """By metric, in how many samples each reason held: for faults, and for what a node does not have."""
    faults: dict[str, Counter[str]] = defaultdict(Counter)
    lacks: dict[str, Counter[str]] = defaultdict(Counter)
    for block in series.at_any_scope(NOT_MEASURED):
        for reasons, held in ((faults, block.values > ABSENT), (lacks, block.values == ABSENT)):
            for name, count in zip(block.ids, held.sum(axis=1).tolist(), strict=True):
                if count:
                    reasons[name][block.key.device] += count
    return faults, lacks


def _told(reasons: Counter[str]) -> str:
    return "; ".join(sorted(reasons, key=lambda reason: (-reasons[reason], reason))[:_MOST_REASONS])
