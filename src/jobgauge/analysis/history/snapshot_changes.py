"""What each of a run's snapshots changed. It names no command, which not every reader may see."""

from dataclasses import dataclass

from jobgauge.model.job import UNDATED
from jobgauge.model.run import Run

_FACTS = (
    *("state", "reason", "name", "account", "partition", "qos", "time_limit_s"),
    *("nodes", "cpus", "memory_bytes", "gpus", "node_list", "exit_code", "restarts"),
)


@dataclass(frozen=True)
class SnapshotChanges:
    time: int | None
    changes: dict[str, str | int]  # new values, by the keys of a report


def changes_of(run: Run) -> list[SnapshotChanges]:
    """The first holds all that was known then. A fact that a source leaves out has not changed."""
    known: dict[str, str | int] = {}
    found = []
    for seen in run.snapshots:
        facts = {name: getattr(seen, name) for name in _FACTS}
        if changes := {name: new for name, new in facts.items() if new not in (None, known.get(name))}:
            found.append(SnapshotChanges(None if seen.observed_at == UNDATED else seen.observed_at, changes))
            known |= changes
    return found
