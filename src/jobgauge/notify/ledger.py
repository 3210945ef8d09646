"""One channel's durable record. A notice is entered before it leaves, so that no crash repeats it."""

from collections import Counter

from jobgauge.notify.notice import Kind, Notice
from jobgauge.store.people import notices
from jobgauge.store.people.cancellations import Cancellation, add_cancellation
from jobgauge.store.people.credentials import digest_of
from jobgauge.store.store import Store

_DAY_S = 24 * 3600
_LONGEST_PAUSE_S = 4 * 3600


class Ledger:
    """For one round. In a dry run it writes nothing."""

    def __init__(self, store: Store, channel: str, is_dry: bool) -> None:
        self._store, self._channel, self._is_dry = store, channel, is_dry
        self.is_new = False
        self._unwritten: Counter[tuple[str, Kind]] = Counter()

    def began(self, kind: Kind, is_on: bool, now: int) -> int:
        """Since when this kind has been on. What happened before is history, and is not told."""
        name = f"{kind}s by {self._channel} since"
        if is_on and (since := self._store.read_mark(name)):
            return since
        self.is_new |= is_on and kind == "report"
        if not self._is_dry and (is_on or self._store.read_mark(name)):
            self._store.write_mark(name, now if is_on else 0)
        return now

    def is_due(self, notice: Notice, now: int) -> bool:
        """The first refusal is tried again at the next round, and later ones ever more seldom."""
        with self._store.database.read() as connection:
            known = notices.find_notice(connection, self._channel, notice.name)
        if known is None or known.state != "refused":
            return known is None
        return bool(now >= known.time + min(_LONGEST_PAUSE_S, 60 * (2 ** (known.refusals - 1) - 1)))

    def count_today(self, notice: Notice, now: int) -> int:
        with self._store.database.read() as connection:
            count = notices.count_notices(connection, self._channel, notice.user, notice.kind, now - _DAY_S)
        return count + self._unwritten[notice.user, notice.kind]

    def enter(
        self,
        notice: Notice,
        state: notices.State,
        now: int,
        secret: str | None = None,
        is_at_fault: bool = False,
    ) -> None:
        if self._is_dry:
            self._unwritten[notice.user, notice.kind] += state == "sending"
            return
        with self._store.database.write() as connection:
            known = notices.find_notice(connection, self._channel, notice.name)
            notices.put_notice(
                connection,
                self._channel,
                notice.name,
                () if state == "refused" else notice.topics,
                kind=notice.kind,
                user=notice.user,
                state=state,
                time=now,
                refusals=(known.refusals if known else 0) + is_at_fault,
                covers_until=notice.covers_until,
                link_digest=secret and digest_of(secret),
            )

    def confirm(self, notice: Notice, now: int, grace_s: int) -> None:
        """Only this starts a job's grace time."""
        if self._is_dry:
            return
        with self._store.database.write() as connection:
            notices.mark_as_sent(connection, self._channel, notice.name)
            for run in notice.threatened:
                whose = (run.run_id or 0, run.job.cluster or "", run.job.job_id, notice.user)
                add_cancellation(connection, Cancellation(*whose, now, now + grace_s, "warned", "", now))
