"""Which shard holds a node, and what to do while one does not answer."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, Row, Select, text
from sqlalchemy.exc import DBAPIError

from jobgauge.store.engines.dialects import is_postgresql
from jobgauge.store.errors import ShardError

if TYPE_CHECKING:  # psycopg is optional
    from jobgauge.store.samples.time_partitions import Server

_Row: TypeAlias = Row[*tuple[Any, ...]]

SERVER_PREFIX = "jobgauge_shard_"
COUNT_SHARDS = """
SELECT count(*) FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid
WHERE inhparent = 'frames'::regclass
"""
_PLACES = text("""
SELECT node_id, shard FROM unnest(CAST(:node_ids AS bigint[])) node_id, generate_series(0, :count - 1) shard
WHERE satisfies_hash_partition('frames'::regclass, CAST(:count AS int), CAST(shard AS int), node_id)
""")
_NAMED_SHARD = re.compile(rf"{SERVER_PREFIX}(\d+)")
_UNSHARDED_FOR_S = 5
# A refusal comes at once, but a host that has vanished costs a timeout, for which other nodes wait too.
_SLOW_FAILURE_S, _LEFT_ALONE_S = 1, 30


@dataclass
class _Known:
    """Once there are shards, their number and the nodes' places never change."""

    count: int = 0
    counted_at: float = -_UNSHARDED_FOR_S
    places: dict[int, int] = field(default_factory=dict)
    left_alone_until: dict[int, float] = field(default_factory=dict)

    def leave_alone(self, shard: int) -> None:
        self.left_alone_until[shard] = time.monotonic() + _LEFT_ALONE_S

    def left_alone(self, shards: Collection[int]) -> list[int]:
        return sorted(one for one in shards if time.monotonic() < self.left_alone_until.get(one, 0))


_KNOWN: WeakKeyDictionary[Engine, _Known] = WeakKeyDictionary()


def shards_of(connection: Connection, node_ids: Collection[int]) -> dict[int, int]:
    """Each node's shard, from 1. Empty if there are no shards."""
    if not is_postgresql(connection):
        return {}
    known = _KNOWN.setdefault(connection.engine, _Known())
    if not known.count and time.monotonic() >= known.counted_at + _UNSHARDED_FOR_S:
        known.count = connection.exec_driver_sql(COUNT_SHARDS).scalar_one()
        known.counted_at = time.monotonic()
    if not known.count:
        return {}
    if new := [node_id for node_id in node_ids if node_id not in known.places]:
        rows = connection.execute(_PLACES, {"node_ids": new, "count": known.count})
        known.places.update({node_id: remainder + 1 for node_id, remainder in rows})
    return {node_id: known.places[node_id] for node_id in node_ids}


@contextmanager
def reaching(connection: Connection, node_ids: Collection[int]) -> Iterator[None]:
    """Around statements on these nodes' samples: a shard's failure becomes a ShardError that names it."""
    shards = set(shards_of(connection, node_ids).values())
    if not shards:
        yield
        return
    known, began = _KNOWN[connection.engine], time.monotonic()
    if silent := known.left_alone(shards):
        raise ShardError(silent, "it did not answer a moment ago")
    checks = cast(Any, connection.connection.driver_connection).shard_checks
    checks.update({shard: partial(_has_frozen, known, shard) for shard in shards})
    try:
        yield
    except DBAPIError as error:
        if error.connection_invalidated and (silent := known.left_alone(checks)):
            raise ShardError(silent, "it has stopped answering") from error
        if (cause := failure_of_shard(error.orig)) is None:
            raise
        named = _NAMED_SHARD.search(str(error.orig))
        if named and time.monotonic() - began > _SLOW_FAILURE_S:
            known.leave_alone(int(named[1]))
        raise ShardError([int(named[1])] if named else sorted(shards), cause) from error


def rows_at_hand(connection: Connection, query: Select[*tuple[Any, ...]], node_ids: list[int]) -> list[_Row]:
    """The query's rows of these nodes, less those of a shard that is down. Only to show, never to store."""
    node_id = query.selected_columns.node_id
    if not (shards := shards_of(connection, node_ids)):
        return list(connection.execute(query.where(node_id.in_(node_ids))).all())
    rows: list[_Row] = []
    for shard in set(shards.values()):
        own = [one for one in node_ids if shards[one] == shard]
        try:
            with connection.begin_nested(), reaching(connection, own):
                rows += connection.execute(query.where(node_id.in_(own))).all()
        except ShardError:
            if connection.invalidated:
                raise
    return rows


def failure_of_shard(error: BaseException | None) -> str | None:
    """The cause in one line, if psycopg's error is one that postgres_fdw passes on."""
    diagnosis = getattr(error, "diag", None)
    if diagnosis is None or diagnosis.source_file != "connection.c":
        return None
    could_not_connect = diagnosis.sqlstate == "08001"
    cause = diagnosis.message_detail if could_not_connect else diagnosis.message_primary
    return " ".join(cause.partition("\n")[0].split())


def _has_frozen(known: _Known, number: int, coordinator: "Server") -> bool:
    """postgres_fdw waits for ever on a server that hangs while its host answers, even to cancel a query."""
    from jobgauge.store.shards.catalogue import list_shards

    if has_frozen := list_shards(coordinator)[number - 1].is_silent():
        known.leave_alone(number)
    return has_frozen
