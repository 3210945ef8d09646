"""What the health page says about agents that report, but whose samples are misplaced or lost."""

import time
from collections.abc import Iterator

from jobgauge.analysis.wording import counted, duration
from jobgauge.model.hours import DAY_S
from jobgauge.store.database import Database
from jobgauge.store.samples.gaps import nodes_with_gaps
from jobgauge.store.samples.nodes import SILENT_AFTER_S, wrong_clocks

_MOST_NAMED = 5
_GAPS_FOR_DAYS = 7


def troubles_of_agents(database: Database) -> Iterator[str]:
    now = int(time.time())
    with database.read() as connection:
        offsets_ms = wrong_clocks(connection, (now - SILENT_AFTER_S) * 1000)
        with_gaps = nodes_with_gaps(connection, now - _GAPS_FOR_DAYS * DAY_S)
    if offsets_ms:
        named = [
            f"{name} is {duration(round(abs(ms) / 1000))} {'ahead' if ms > 0 else 'behind'}"
            for name, ms in offsets_ms.items()
        ]
        yield (
            f"The clocks of the server and of {counted(len(named), 'node')} differ, "
            f"so jobs may miss their samples: {_first_of(named)}. Run chrony or ntpd on all."
        )
    if with_gaps:
        yield (
            f"{counted(len(with_gaps), 'node')} lost samples in the last {_GAPS_FOR_DAYS} days: "
            f"{_first_of(with_gaps)}. A node's page says when and why."
        )


def _first_of(texts: list[str]) -> str:
    more = len(texts) - _MOST_NAMED
    return ", ".join(texts[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
