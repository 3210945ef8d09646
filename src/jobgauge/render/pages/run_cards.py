"""The words of a served page's cards on energy and snapshots."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jobgauge.analysis.history.snapshot_changes import SnapshotChanges
from jobgauge.analysis.report import Report
from jobgauge.analysis.usage.energy import PARTS
from jobgauge.analysis.wording import duration, energy, quantity, size

_LABELS = {
    "qos": "QOS",
    "time_limit_s": "Time limit",
    "cpus": "CPUs",
    "memory_bytes": "Memory",
    "gpus": "GPUs",
    "node_list": "On",
}
_SPELLINGS: dict[str, Callable[[Any], str]] = {"time_limit_s": duration, "memory_bytes": size}


class EnergyCard(NamedTuple):
    total: str
    power: str | None
    parts: list[tuple[str, str, float]]  # each one's name, energy and share


def energy_card(report: Report) -> EnergyCard | None:
    if not (joules := report.usage.energy_joules):
        return None
    parts = [
        (name[0].upper() + name[1:], energy(part), part / joules)
        for metric, part in report.usage.energy_joules_by_metric.items()
        if (name := PARTS.get(metric))
    ]
    power = quantity(joules / report.elapsed_s, "W") if report.elapsed_s else None
    return EnergyCard(energy(joules), power, parts)


def changes_in_words(snapshot: SnapshotChanges) -> list[tuple[str, str]]:
    return [
        (_LABELS.get(key, key.replace("_", " ").capitalize()), _SPELLINGS.get(key, str)(value))
        for key, value in snapshot.changes.items()
    ]
