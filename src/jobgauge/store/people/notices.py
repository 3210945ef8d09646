"""What `jobgauge notify` has told whom, and who has opted out."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from jobgauge.store.engines.dialects import upsert
from jobgauge.store.people.credentials import digest_of
from jobgauge.store.schema.people_tables import notices, opt_outs, told_runs

State = Literal["sending", "sent", "refused", "skipped"]
Topic = tuple[int, str]  # a run, and what was said of it


def find_notice(connection: Connection, channel: str, name: str) -> Row[*tuple[Any, ...]] | None:
    return connection.execute(select(notices).filter_by(channel=channel, name=name)).first()


def put_notice(
    connection: Connection, channel: str, name: str, topics: Collection[Topic], **values: object
) -> None:
    """Its topics replace the earlier ones. One that another notice has told fails the transaction."""
    statement = upsert(connection, notices).values(channel=channel, name=name, **values)
    statement = statement.on_conflict_do_update(index_elements=["channel", "name"], set_=values)
    notice_id = connection.execute(statement.returning(notices.c.id)).scalar_one()
    connection.execute(delete(told_runs).where(told_runs.c.notice_id == notice_id))
    if topics:
        shared = {"channel": channel, "notice_id": notice_id}
        connection.execute(insert(told_runs), [{"run_id": run, "topic": t, **shared} for run, t in topics])


def mark_as_sent(connection: Connection, channel: str, name: str) -> None:
    connection.execute(update(notices).filter_by(channel=channel, name=name).values(state="sent"))


def told_topics(connection: Connection, channel: str, run_id: int) -> set[str]:
    return set(connection.scalars(select(told_runs.c.topic).filter_by(run_id=run_id, channel=channel)))


def count_notices(connection: Connection, channel: str, user: str, kind: str, since: int) -> int:
    """Those that may have arrived."""
    query = select(func.count()).select_from(notices).filter_by(channel=channel, user=user, kind=kind)
    query = query.where(notices.c.time > since, notices.c.state.in_(("sending", "sent")))
    return connection.execute(query).scalar_one()


def digests_until(connection: Connection, channel: str, user: str, since: int) -> int:
    """Where the user's last digest ended, or `since` if that is later."""
    query = select(func.max(notices.c.covers_until)).filter_by(channel=channel, user=user)
    return max(
        since, connection.scalar(query.where(notices.c.time >= since, notices.c.state != "refused")) or 0
    )


def user_of_link(connection: Connection, secret: str) -> str | None:
    user: str | None = connection.scalar(select(notices.c.user).filter_by(link_digest=digest_of(secret)))
    return user


def has_opted_out(connection: Connection, user: str) -> bool:
    return connection.scalar(select(opt_outs.c.user).filter_by(user=user)) is not None


def set_opted_out(connection: Connection, user: str, is_out: bool) -> None:
    connection.execute(delete(opt_outs).filter_by(user=user))
    if is_out:
        connection.execute(insert(opt_outs).values(user=user))
