"""Starts the single file with software events in the place of hardware counters: THIS FILE ARGUMENT...

The events are real ones on this machine's own CPUs, so it needs root but no counters.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # jobgauge can be imported only once the single file is on the path
    from jobgauge.agent.source import Source


def stand_in_counter_sources() -> list[Source]:
    from jobgauge.agent.sources.counters import counter_sources
    from jobgauge.agent.sources.perf.group import Event, Group, open_on_cpu

    cpus, clock = sorted(os.sched_getaffinity(0)), Event(1, 0)

    def open_stand_in(events: Sequence[Event], cpu: int) -> Group:
        return open_on_cpu([clock] * len(events), cpus[cpu % len(cpus)])

    return counter_sources(open_stand_in)


def main() -> int:
    sys.path[0] = sys.argv.pop(1)
    from jobgauge import __main__ as program
    from jobgauge.agent import all_sources
    from jobgauge.agent.sources import kept_file

    vars(all_sources)["counter_sources"] = stand_in_counter_sources
    # A generated node's cgroups are plain files, which stay open here as the kernel's own would.
    vars(kept_file)["is_live"] = lambda descriptor: True
    return program.main()


if __name__ == "__main__":
    sys.exit(main())
