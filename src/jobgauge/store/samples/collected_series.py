"""The ids under which collectors' series are stored. All nodes share them, and they never change."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from sqlalchemy import Connection, Engine, insert, select

from jobgauge.series.collected import Ids, SentSeries
from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.sample_tables import collected_series as series

_MOST_KNOWN, _MOST_LISTS = 500_000, 256
_DIGEST_BYTES = 16
_MOST_READ = 100_000
_READ: WeakKeyDictionary[Engine, dict[int, SentSeries]] = WeakKeyDictionary()
_SERIES = msgspec.json.Decoder(SentSeries)


class SeriesIds:
    """Translates the places in a reader's list of series, which may only grow."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # By the list's identity, which holding it keeps unique. 0 is an id that was not needed yet.
        self._lists: dict[int, tuple[Sequence[SentSeries], Ids]] = {}

    def of(self, listed: Sequence[SentSeries], places: Sequence[Ids]) -> list[Ids]:
        """Commits those that are new."""
        known = self._ids_for(listed)
        found = [known.take(some) for some in places]
        if all(np.count_nonzero(ids) == len(ids) for ids in found):
            return found
        wanted = np.unique(np.concatenate(places))
        new = wanted[known[wanted] == 0]
        known[new] = self._register([listed[place] for place in new.tolist()])
        return [known.take(some) for some in places]

    def _ids_for(self, listed: Sequence[SentSeries]) -> Ids:
        _, known = self._lists.get(id(listed)) or (listed, np.zeros(0, np.int64))
        if len(known) < len(listed):
            held = sum(len(one) for one, _ in self._lists.values())
            if held > _MOST_KNOWN or len(self._lists) > _MOST_LISTS:
                self._lists = {}
            known = np.pad(known, (0, len(listed) - len(known)))
            self._lists[id(listed)] = listed, known
        return known

    def _register(self, new: list[SentSeries]) -> list[int]:
        # In order, so that the ids of a tick are mostly a run.
        texts = {one: msgspec.json.encode(one) for one in sorted(new, key=_natural_order)}
        digests = {one: sha256(text).digest()[:_DIGEST_BYTES] for one, text in texts.items()}
        with self._database.write() as connection:
            ids = _ids_of(connection, digests.values())
            if missing := {digest: texts[one] for one, digest in digests.items() if digest not in ids}:
                rows = [{"digest": digest, "series": text.decode()} for digest, text in missing.items()]
                connection.execute(insert(series), rows)
                ids |= _ids_of(connection, missing)
        return [ids[digests[one]] for one in new]


def read_series(connection: Connection, ids: Sequence[int]) -> dict[int, SentSeries]:
    """Those that this snapshot has, and perhaps newer ones. A shard's rows may be newer still."""
    if (known := _READ.get(connection.engine)) is None or len(known) > _MOST_READ:
        known = _READ[connection.engine] = {}
    for some in in_parts([number for number in ids if number not in known]):
        rows = connection.execute(select(series.c.id, series.c.series).where(series.c.id.in_(some)))
        known.update({number: _SERIES.decode(text) for number, text in rows})
    return {number: known[number] for number in ids if number in known}


def packed(ids: Ids) -> bytes:
    """The first and the last of each run in these ascending ids."""
    if not ids.size:
        return b""
    (lasts,) = (ids[1:] - ids[:-1] != 1).nonzero()
    edges = np.empty(2 * len(lasts) + 2, "<u4")
    edges[0], edges[-1] = ids[0], ids[-1]
    if lasts.size:
        edges[1:-1:2], edges[2::2] = ids[lasts], ids[lasts + 1]
    return edges.tobytes()


def unpacked(runs: bytes) -> Ids:
    firsts, lasts = _edges(runs)
    lengths = lasts - firsts + 1
    ids: Ids = np.arange(lengths.sum()) + (lasts + 1 - lengths.cumsum()).repeat(lengths)
    return ids


def includes(whole: bytes, part: bytes) -> bool:
    """Of packed ids."""
    if whole == part:
        return True
    (firsts, lasts), (starts, ends) = _edges(whole), _edges(part)
    around = lasts.searchsorted(ends)
    return bool(around[-1] < len(lasts) and (firsts[around] <= starts).all())


def union_of(ids: Iterable[Ids]) -> Ids:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *ids]))


def _edges(runs: bytes) -> tuple[Ids, Ids]:
    edges = np.frombuffer(runs, "<u4").astype(np.int64)
    return edges[0::2], edges[1::2]


def _ids_of(connection: Connection, digests: Iterable[bytes]) -> dict[bytes, int]:
    query = select(series.c.digest, series.c.id)
    parts = (connection.execute(query.where(series.c.digest.in_(some))) for some in in_parts(list(digests)))
    return {row.digest: row.id for part in parts for row in part}


def _natural_order(one: SentSeries) -> tuple[str, str, int, SentSeries]:
    return one.name, one.type, len(one.type_id), one
