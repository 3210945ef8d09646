"""What each measurement with its tags means. It is remembered, since a collector sends the same for ever."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from jobgauge.clustercockpit import line_syntax
from jobgauge.clustercockpit.cluster_json import NO_CLUSTER, Cluster
from jobgauge.clustercockpit.line_columns import (
    BLANK,
    ESCAPED_SPACE,
    FIELD,
    WIDEST_CELL,
    Cells,
    Heads,
    Places,
    differing_rows,
)
from jobgauge.clustercockpit.sent_series import Units, check_name, sent_series
from jobgauge.model.errors import BadInputError
from jobgauge.series.collected import MAX_SERIES_PER_NODE, SentSeries

MAX_NODES_PER_BODY = 10_000
MAX_KNOWN_HEADS = 300_000
SERIES_BITS = 32
TOO_MANY_NODES = f"the body is of more than {MAX_NODES_PER_BODY} nodes"
_STAND_IN = "\x01"  # for each letter of a blank host. No line that is read in columns has it
_AS_TEXT = bytes.maketrans(BLANK + ESCAPED_SPACE, f"{_STAND_IN} ".encode())
_SLOT_BITS = 18
_MOST_ROWS = 1 << 15
_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**64, WIDEST_CELL // 8, np.uint64) | np.uint64(1)


class TooLargeError(BadInputError):
    """Nothing of the body is to be stored."""


class KnownHeads:
    """A head's code is the number of its cluster and host, and below that the number of its series."""

    def __init__(self, units: Mapping[str, str], configs: Mapping[str, Cluster], cluster: str) -> None:
        self._units, self._configs, self._cluster = units, configs, cluster
        self.origins: list[tuple[str, str | None]] = []  # None for a blank host
        self.series: list[SentSeries] = []
        self._numbers: dict[object, int] = {}
        self._of_lines: dict[bytes, int] = {}
        self._of_columns: dict[bytes, int] = {}
        self._table = _HashedHeads()
        self.begin_body()

    def __len__(self) -> int:
        return len(self._of_lines) + len(self._of_columns)

    def units_of(self, cluster: str | None) -> Units:
        return Units(self._units, self._configs.get(cluster or self._cluster, NO_CLUSTER))

    def begin_body(self) -> None:
        # One origin may be the blank host, and one may have none.
        self._most = len(self.origins) + MAX_NODES_PER_BODY + 2, len(self.series) + MAX_SERIES_PER_NODE

    def code_of(self, head: bytes) -> int:
        """Raises ValueError."""
        if (code := self._of_lines.get(head)) is None:
            code = self._learn(head, blanks=0)
            if len(self) <= MAX_KNOWN_HEADS:
                self._of_lines[head] = code
        return code

    def codes_of(self, heads: Heads) -> NDArray[np.int64]:
        """Raises ValueError."""
        codes, missed = self._table.find(heads.cells())
        if missed.size:
            others = heads.at(missed)
            found = list(map(self._of_columns.get, others))
            codes[missed] = np.array(list(map(self._code_in_column, others)) if None in found else found)
        return codes

    def _code_in_column(self, head: bytes) -> int:
        if (code := self._of_columns.get(head)) is None:
            if not head.endswith(FIELD) or head.startswith(b"#"):
                raise ValueError("it is no sample")
            code = self._learn(head.removesuffix(FIELD).translate(_AS_TEXT), head.count(BLANK))
            if len(self) <= MAX_KNOWN_HEADS:
                self._of_columns[head] = code
            if BLANK in head:
                self._table.add(head, code)
        return code

    def _learn(self, head: bytes, blanks: int) -> int:
        name, tags = line_syntax.read_head(head)
        cluster = check_name(tags.get("cluster") or self._cluster)
        host = tags.get("hostname") or tags.get("host", "")
        if blanks and host != _STAND_IN * blanks:
            raise ValueError("what is blank is not its host")
        origin = cluster, None if blanks else check_name(host)
        series = sent_series(name, tags, self.units_of(cluster))
        if origin not in self._numbers:
            self._numbers[origin] = len(self.origins)
            self.origins.append(origin)
        if series not in self._numbers:
            self._numbers[series] = len(self.series)
            self.series.append(series)
        if len(self.origins) > self._most[0]:
            raise TooLargeError(TOO_MANY_NODES)
        if len(self.series) > self._most[1]:
            raise TooLargeError(f"the body holds more than {MAX_SERIES_PER_NODE} different series")
        return self._numbers[origin] << SERIES_BITS | self._numbers[series]


class _HashedHeads:
    """Finds heads at once and in any order. It lacks the few that are long, or whose slot is taken."""

    def __init__(self) -> None:
        self._slots = np.zeros(1 << _SLOT_BITS, np.uint16)  # the row of each hash. Row 0 matches nothing
        self._rows = np.zeros((_MOST_ROWS, WIDEST_CELL // 8), np.uint64)
        self._codes = np.zeros(_MOST_ROWS, np.int64)
        self._count = 1

    def add(self, head: bytes, code: int) -> None:
        if len(head) > WIDEST_CELL or self._count == _MOST_ROWS:
            return
        cells = np.frombuffer(head.ljust(WIDEST_CELL, b"\0"), np.uint64)[None]
        if not self._slots[slot := _slots_of(cells)[0]]:
            self._slots[slot], self._rows[self._count], self._codes[self._count] = self._count, cells, code
            self._count += 1

    def find(self, cells: Cells) -> tuple[NDArray[np.int64], Places]:
        """The codes, and the lines for which they are wrong."""
        rows = self._slots.take(_slots_of(cells)).astype(np.int64)
        # A head ends a fixed way after its only space, so its start cannot pass for another.
        starts = np.ndarray(_MOST_ROWS, f"V{cells[0].nbytes}", self._rows, strides=(WIDEST_CELL,))
        return self._codes.take(rows), differing_rows(cells, starts[rows].view(np.uint64))


def _slots_of(cells: Cells) -> Places:
    hashes: Cells = cells @ _MULTIPLIERS[: cells.shape[1]]
    return (hashes >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
