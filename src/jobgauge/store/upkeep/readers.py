"""Reads each row as the server would, to tell whether it is damaged or names something that is missing."""

import json
import zlib
from collections.abc import Callable
from functools import cached_property, lru_cache

import msgspec
from sqlalchemy import Connection, Table, select

from jobgauge.model.frames import VALUE_SIZE
from jobgauge.series.codec import DamagedError, unsealed
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.samples import collected_series, layouts
from jobgauge.store.samples.arrivals import decode_note
from jobgauge.store.samples.outlines import decode_outline, each_outline
from jobgauge.store.schema import derived_tables, run_tables, sample_tables, state_tables
from jobgauge.store.upkeep.rows import AnyRow

Reader = Callable[[AnyRow], object]  # raises what is wrong


def readers_for(connection: Connection) -> dict[Table, Reader]:
    """For each table that holds bytes or jobs."""
    named = _Named(connection)
    return {
        run_tables.runs: lambda row: job_of(row.facts),
        run_tables.snapshots: lambda row: job_of(row.facts),
        derived_tables.archived_blocks: lambda row: unsealed(row.data),
        derived_tables.fetched_series: _read_fetched,
        derived_tables.prepared_parts: lambda row: zlib.decompress(row.data),
        state_tables.machine_states: lambda row: json.loads(row.document),
        sample_tables.arrivals: lambda row: decode_note(row.data),
        sample_tables.layouts: named.read_layout,
        sample_tables.layout_outlines: lambda row: decode_outline(row.data),
        sample_tables.frames: named.read_frame,
        sample_tables.chunks: lambda row: named.read_chunk(row, sample_tables.nodes),
        sample_tables.collected_series: lambda row: json.loads(row.series),
        sample_tables.collected_nodes: lambda row: named.count_series(row.series_ids),
        sample_tables.collected_frames: named.read_collected_frame,
        sample_tables.collected_chunks: lambda row: named.read_chunk(row, sample_tables.collected_nodes),
    }


def _read_fetched(row: AnyRow) -> None:
    for _node, _part, data in msgspec.msgpack.decode(row.data) if row.data else ():
        unsealed(data)


class _Named:
    """What samples refer to. No foreign key can guard that, since they may lie on shards."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._ids_in = lru_cache(self._read_ids)
        self.count_series = lru_cache(self._count_series)

    def read_layout(self, row: AnyRow) -> None:
        size = len(layouts.unpacked(row.data).columns) * VALUE_SIZE
        if self._frame_bytes.get(row.id) != size:
            raise DamagedError("its outline is missing, or does not fit it")

    def read_frame(self, row: AnyRow) -> None:
        self._require_node(row, sample_tables.nodes)
        if row.layout_id not in self._ids_in(sample_tables.layouts):
            raise DamagedError("its layout is missing")
        if len(row.data) != self._frame_bytes.get(row.layout_id, len(row.data)):
            raise DamagedError("it has not one value for each series of its layout")

    def read_collected_frame(self, row: AnyRow) -> None:
        self._require_node(row, sample_tables.collected_nodes)
        if len(row.data) != self.count_series(row.series_ids) * VALUE_SIZE:
            raise DamagedError("it has not one value for each of its series")

    def read_chunk(self, row: AnyRow, nodes: Table) -> None:
        self._require_node(row, nodes)
        unsealed(row.data)

    def _require_node(self, row: AnyRow, nodes: Table) -> None:
        if row.node_id not in self._ids_in(nodes):
            raise DamagedError("its node is missing")

    def _count_series(self, packed: bytes) -> int:
        known = self._ids_in(sample_tables.collected_series)
        # First, since a damaged edge could unpack to billions of ids.
        edges = (int.from_bytes(packed[at : at + 4], "little") for at in range(0, len(packed), 4))
        if not (
            known.issuperset(edges) and known.issuperset(ids := collected_series.unpacked(packed).tolist())
        ):
            raise DamagedError("one of its series is missing")
        return len(ids)

    def _read_ids(self, table: Table) -> set[int | str]:
        return set(self._connection.scalars(select(table.c.id)))

    @cached_property
    def _frame_bytes(self) -> dict[str, int]:
        """By layout. A damaged outline is reported with its own table."""
        return {name: outline.frame_bytes for name, outline in each_outline(self._connection)}
