"""When each limit on signing in has all its tries again. A limit that has them now has no row."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.schema.people_tables import tries


def read_rests(connection: Connection, digests: Collection[str]) -> dict[str, float]:
    return dict(connection.execute(select(tries).where(tries.c.digest.in_(digests))).all())


def write_rests(connection: Connection, rested_at: Mapping[str, float], now: float) -> None:
    connection.execute(delete(tries).where(tries.c.digest.in_(rested_at) | (tries.c.rested_at <= now)))
    if rows := [{"digest": digest, "rested_at": at} for digest, at in rested_at.items() if at > now]:
        connection.execute(insert(tries), rows)
