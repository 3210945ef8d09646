"""The targets of scale, in one table. docs/performance.md has the method."""

import argparse
import gc
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.targets.growth import measure_growth
from benchmarks.targets.history import measure_history
from benchmarks.targets.lines import measure_lines
from benchmarks.targets.live import measure_memory, measure_sustained
from benchmarks.targets.loading import measure_loading
from benchmarks.targets.rows import Bench, Row, progress
from benchmarks.targets.storing import measure_storing
from benchmarks.timing import print_load

MEASURES: dict[str, Callable[[Bench], list[Row]]] = {
    "frames": measure_storing,
    "lines": measure_lines,
    "loading": measure_loading,
    "memory": measure_memory,
    "sustained": measure_sustained,
    "history": measure_history,
    "growth": measure_growth,
}
_CORES = 2


def measured(name: str, scale: float, history: Path | None) -> list[Row]:
    """A measure that fails gives a row that says so."""
    progress(f"== {name}")
    gc.disable()  # the sender's pauses would count as the server's
    try:
        with tempfile.TemporaryDirectory() as scratch:
            rows = MEASURES[name](Bench(Path(scratch), scale, history))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        rows = [Row(name, "not measured", "", None, (repr(error)[:300],))]
    finally:
        gc.enable()
    for row in rows:
        progress("\n        ".join((f"{row.measure}: {row.figure}: {row.verdict}", *row.notes)))
    return rows


def as_table(rows: Sequence[Row]) -> str:
    """In Markdown, with each row's notes below."""
    cells = [("Measure", "Figure", "Target", "Verdict"), *((*row[:3], row.verdict) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *body = (f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)
    rule = f"|{'|'.join('-' * (width + 2) for width in widths)}|"
    notes = ("\n- ".join((f"\n{row.measure}:", *row.notes)) for row in rows if row.notes)
    return "\n".join((head, rule, *body, *notes))


def main(arguments: Sequence[str] | None = None) -> int:
    """A missed target is a result. Only a measure that fails makes the status 1."""
    parser = argparse.ArgumentParser("python -m benchmarks targets", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"of {', '.join(MEASURES)}; else all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full load, for a quick look")
    parser.add_argument("--data", type=Path, help="keeps the millions of jobs for the next run")
    options = parser.parse_args(arguments)
    if unknown := sorted(set(options.measures) - MEASURES.keys()):
        parser.error(f"there is no measure {unknown[0]!r}: choose from {', '.join(MEASURES)}")
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0, and at most 1")
    rows = [
        row for name in options.measures or MEASURES for row in measured(name, options.scale, options.data)
    ]
    print(as_table(rows), end="\n\n")
    if options.scale < 1:
        print(f"This was {options.scale:g} of the full load, so it proves no target.")
    print_load()
    return int(any(row.is_met is None for row in rows))


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])  # for every server too
    sys.exit(main())
