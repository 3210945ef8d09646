"""A body of line protocol, to each node's ticks and to events."""

import codecs
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jobgauge.clustercockpit import line_syntax
from jobgauge.clustercockpit.cluster_json import Cluster, sub_clusters_of
from jobgauge.clustercockpit.line_columns import read_columns
from jobgauge.clustercockpit.line_heads import (
    MAX_KNOWN_HEADS,
    MAX_NODES_PER_BODY,
    SERIES_BITS,
    TOO_MANY_NODES,
    KnownHeads,
    TooLargeError,
)
from jobgauge.series.block import Values
from jobgauge.series.collected import Ids, NodeTicks, Tick

MAX_TICKS_PER_BODY = 50_000
_CHUNK_BYTES = 1 << 18  # small enough for the CPU's cache
_LEAST_BYTES_IN_COLUMNS = 1000
_LEAST_BYTES_TO_HALVE = 8000
_MAX_KNOWN_CLUSTERS = 100
_OTHER_MESSAGES = (b"event", b"log", b"control")
# ClusterCockpit takes the first of s, ms, µs and ns whose nanoseconds fit 64 bits.
_LAST_SECOND = 2**63 // 10**9
_UNITS_PER_SECOND = np.array([1, 10**3, 10**6, 10**9])


class Event(NamedTuple):
    name: str
    tags: dict[str, str]
    text: bytes


@dataclass
class Messages:
    nodes: list[NodeTicks] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    fault: str | None = None  # the line at which reading stopped, and why


class LineReader:
    """For one thread."""

    def __init__(self, units: Mapping[str, str]) -> None:
        self._units = units
        self._configs: Mapping[str, Cluster] = {}
        self._heads: dict[str, KnownHeads] = {}

    def read(self, body: bytes, cluster: str, configs: Mapping[str, Cluster]) -> Messages:
        """`cluster` is for lines without the tag. Raises TooLargeError."""
        body = body.removeprefix(codecs.BOM_UTF8)
        is_full = sum(map(len, self._heads.values())) > MAX_KNOWN_HEADS
        if configs != self._configs or is_full or len(self._heads) > _MAX_KNOWN_CLUSTERS:
            self._configs, self._heads = configs, {}
        heads = self._heads.pop(cluster, None) or KnownHeads(self._units, configs, cluster)
        heads.begin_body()
        found = _Reading(heads).of(body if body.endswith(b"\n") else body + b"\n")
        self._heads[cluster] = heads  # not those of a body that was refused
        return found


class _Reading:
    def __init__(self, heads: KnownHeads) -> None:
        self._heads = heads
        self._found = Messages()
        self._nodes: dict[tuple[str, str], int] = {}
        self._columns: list[tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]] = []
        self._time = int(time.time())  # of a line without one: the previous line's, or now

    def of(self, body: bytes) -> Messages:
        place = 0
        while place < len(body) and self._found.fault is None:
            end = body.find(b"\n", place + _CHUNK_BYTES) + 1 or len(body)
            # A string may hold anything, line ends too.
            if (quote := body.find(b'"', place, end)) >= 0:
                end = body.rfind(b"\n", place, quote) + 1 or place
            if end > place:
                place = self._add_unquoted(body, place, end)
            else:
                place = self._add_lines(body, place, place + _LEAST_BYTES_IN_COLUMNS)
        self._found.nodes = list(self._by_node()) if self._columns else []
        return self._found

    def _add_unquoted(self, body: bytes, place: int, end: int) -> int:
        if end - place >= _LEAST_BYTES_IN_COLUMNS and self._add_columns(body[place:end]):
            return end
        middle = body.find(b"\n", (place + end) // 2) + 1
        if end - place < _LEAST_BYTES_TO_HALVE or middle == end:
            return self._add_lines(body, place, end)
        # So one odd line slows only its neighbours.
        place = self._add_unquoted(body, place, middle)
        return place if self._found.fault else self._add_unquoted(body, place, end)

    def _add_columns(self, text: bytes) -> bool:
        if (columns := read_columns(text)) is None:
            return False
        try:
            self._add(self._heads.codes_of(columns.heads), columns.values, columns.times, columns.host)
        except ValueError:
            return False  # line by line, the fault is found with its place
        self._time = int(columns.times[-1])
        return True

    def _add_lines(self, body: bytes, place: int, end: int) -> int:
        codes, values, times = [], [], []
        try:
            while (place := line_syntax.next_line(body, place)) < min(end, len(body)):
                line, following = line_syntax.read_line(body, place)
                self._time = line.time or self._time
                if sample := self._sample_in(line):
                    codes.append(sample[0])
                    values.append(sample[1])
                    times.append(self._time)
                place = following
        except ValueError as error:
            number = body.count(b"\n", 0, place) + 1
            self._found.fault = f"line {number}: {error}"
        if codes:
            self._add(np.array(codes), np.array(values), np.array(times), "")
        return place

    def _sample_in(self, line: line_syntax.Line) -> tuple[int, float] | None:
        """Its head's code and its value."""
        if b"event" in line.fields:
            text = line_syntax.read_string(line.fields[b"event"])
            self._found.events.append(Event(*line_syntax.read_head(line.head), text))
        if b"value" not in line.fields and any(kind in line.fields for kind in _OTHER_MESSAGES):
            return None
        try:
            if b"value" not in line.fields:
                raise ValueError("it has no field named value, event, log or control")
            value, code = line_syntax.read_number(line.fields[b"value"]), self._heads.code_of(line.head)
            self._node_of(code >> SERIES_BITS, "")
        except ValueError:
            # Collectors also send such things as the names of processes.
            name, tags = line_syntax.read_head(line.head)
            if self._heads.units_of(tags.get("cluster")).knows(name) or not line.has_valid_fields:
                raise
            return None
        return code, value

    def _node_of(self, origin: int, blank_host: str) -> int:
        cluster, host = self._heads.origins[origin]
        if host == "":
            raise ValueError("it has no tag hostname")
        number = self._nodes.setdefault((cluster, host or blank_host), len(self._nodes))
        if number >= MAX_NODES_PER_BODY:
            raise TooLargeError(TOO_MANY_NODES)
        return number

    def _add(
        self, codes: Ids, values: NDArray[np.float64], times: NDArray[np.int64], blank_host: str
    ) -> None:
        origins = codes >> SERIES_BITS
        nodes: int | Ids
        if (origins == origins[0]).all():
            nodes = self._node_of(int(origins[0]), blank_host)
        else:
            distinct, places = np.unique(origins, return_inverse=True)
            nodes = np.array([self._node_of(origin, blank_host) for origin in distinct.tolist()])[places]
        if times.max() > _LAST_SECOND:
            times = times // _UNITS_PER_SECOND[(_LAST_SECOND * _UNITS_PER_SECOND[:3]).searchsorted(times)]
        self._columns.append((nodes * (_LAST_SECOND + 1) + times, values, codes & (1 << SERIES_BITS) - 1))

    def _by_node(self) -> Iterator[NodeTicks]:
        ticks, exact, series = map(np.concatenate, zip(*self._columns, strict=True))
        with np.errstate(over="ignore"):
            values = exact.astype(np.float32) + np.float32(0)  # which makes -0 a plain 0
        if not (is_known := np.isfinite(values)).all():
            ticks, values, series = ticks[is_known], values[is_known], series[is_known]
        by_node: dict[int, list[Tick]] = {}
        for tick, its_series, its_values in _by_tick(ticks, series, values, len(self._heads.series)):
            node, second = divmod(tick, _LAST_SECOND + 1)
            by_node.setdefault(node, []).append(Tick(second * 1000, its_series, its_values))
        names = list(self._nodes)
        for node, its_ticks in by_node.items():
            cluster, host = names[node]
            hardware = sub_clusters_of(self._heads.units_of(cluster).cluster, host)
            topology = hardware[0].topology if hardware and hardware[0].topology.threads else None
            yield NodeTicks(cluster, host, self._heads.series, its_ticks, topology)


def _by_tick(ticks: Ids, series: Ids, values: Values, known: int) -> Iterator[tuple[int, Ids, Values]]:
    """In order of ticks. A second value of a series replaces the first."""
    if not ticks.size:
        return
    if (ticks[1:] < ticks[:-1]).any():
        order = ticks.argsort(kind="stable")
        ticks, series, values = ticks[order], series[order], values[order]
    (lasts,) = (ticks[1:] != ticks[:-1]).nonzero()
    if len(lasts) >= MAX_TICKS_PER_BODY:
        raise TooLargeError(f"the body holds more than {MAX_TICKS_PER_BODY} ticks, counted for each node")
    lines, last_line_of = np.arange(len(ticks)), np.empty(known, np.int64)
    for low, high in pairwise([0, *(lasts + 1).tolist(), len(ticks)]):
        own = series[low:high]
        last_line_of[own] = lines[low:high]
        stands = last_line_of[own] == lines[low:high]
        yield int(ticks[low]), own[stands], values[low:high][stands]
