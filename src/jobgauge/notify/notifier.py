"""One round: finds what is due on each channel, and sends it."""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from jobgauge.model.text import printable
from jobgauge.notify.cancelled_jobs import cancellations_due
from jobgauge.notify.channel import MAIL, Channel, Letter, RefusedError, UnconfirmedError, UnreachableError
from jobgauge.notify.context import Context
from jobgauge.notify.digests import digests_due, last_days, last_period
from jobgauge.notify.ended_jobs import reports_due
from jobgauge.notify.ledger import Ledger
from jobgauge.notify.notice import Kind, Message, Notice
from jobgauge.notify.running_jobs import Alert, Watch, warnings_due
from jobgauge.store.errors import ShardError, StoreError
from jobgauge.store.people.notices import has_opted_out

log = logging.getLogger(__name__)

_NEWS_S = 2 * 24 * 3600  # an older end is left to the digest
_CAPPED = ("report", "warning")


@dataclass
class Round:
    sent: Counter[tuple[str, Kind]] = field(default_factory=Counter)  # by channel
    problems: list[str] = field(default_factory=list)
    is_first: bool = False


class Notifier:
    def __init__(
        self,
        context: Context,
        channels: Sequence[Channel],
        is_dry: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._context, self._channels, self._is_dry, self._clock = context, channels, is_dry, clock
        self._watch = Watch(context)
        self.is_stopping = False

    def run_round(self, since: int | None = None, digests_now: bool = False) -> Round | None:
        """None while another process has its round."""
        if self._is_dry:
            return self._round(since, digests_now)
        with self._context.store.database.exclusively("notify") as is_held:
            return self._round(since, digests_now) if is_held() else None

    def stop(self) -> None:
        """After the notice that is on its way."""
        self.is_stopping = True

    def _round(self, since: int | None, digests_now: bool) -> Round:
        done = Round()
        alerts = list(takewhile(self._goes_on, self._watch.alerts(self._now)))
        for channel in self._channels:
            ledger = Ledger(self._context.store, channel.name, self._is_dry)
            try:
                for notice in takewhile(
                    self._goes_on, self._due(channel.name, ledger, alerts, since, digests_now)
                ):
                    if ledger.is_due(notice, self._now):
                        self._handle(channel, ledger, notice, done)
            except UnreachableError as error:
                done.problems.append(f"{error}; it will be tried again")
            except UnconfirmedError as error:
                done.problems.append(str(error))
            done.is_first |= ledger.is_new
        return done

    def _goes_on(self, _: object) -> bool:
        return not self.is_stopping

    @property
    def _now(self) -> int:
        return int(self._clock())

    def _due(
        self, channel: str, ledger: Ledger, alerts: list[Alert], since: int | None, digests_now: bool
    ) -> Iterator[Notice]:
        """The most urgent first."""
        context, settings, now = self._context, self._context.settings, self._now
        reports_began = ledger.began("report", settings.reports != "off", now)
        digests_began = ledger.began("digest", settings.digests != "off", now)
        yield from warnings_due(context, channel, alerts, now)
        yield from cancellations_due(context, channel, now - _NEWS_S)
        if settings.reports != "off":
            yield from reports_due(context, channel, since or max(reports_began, now - _NEWS_S), now)
        if digests_now:
            start, end = last_days(settings, now)
            yield from digests_due(context, channel, since or start, end)
        elif settings.digests != "off":
            start, end = last_period(settings, now)
            yield from digests_due(context, channel, max(start, digests_began), end)

    def _handle(self, channel: Channel, ledger: Ledger, notice: Notice, done: Round) -> None:
        is_capped = channel.name == MAIL and notice.kind in _CAPPED
        cap = self._context.settings.mails_per_day
        left = cap - ledger.count_today(notice, self._now) if is_capped else None
        if not self._is_wanted(channel, notice) or (left is not None and left <= 0):
            if notice.kind != "warning":  # a warning waits, for as long as it is true
                ledger.enter(notice, "skipped", self._now)
            return
        try:
            if message := _composed(notice):
                self._send(channel, ledger, notice, _as_last(message, notice) if left == 1 else message)
                done.sent[channel.name, notice.kind] += 1
            else:
                ledger.enter(notice, "skipped", self._now)
        except RefusedError as error:
            ledger.enter(notice, "refused", self._now, is_at_fault=True)
            done.problems.append(f"{_named(notice)}: {error}; it will be tried again")
        except ShardError as error:
            done.problems.append(f"{_named(notice)}: {error}; it will be tried again")
        except UnconfirmedError as error:
            outcome = "it may have arrived, so it is not sent again"
            raise UnconfirmedError(f"{_named(notice)}: {error}; {outcome}") from error

    def _is_wanted(self, channel: Channel, notice: Notice) -> bool:
        if not channel.serves(notice.user):
            return False
        if channel.name != MAIL or notice.overrides_opt_out:
            return True
        with self._context.store.database.read() as connection:
            return not (
                notice.user in self._context.settings.opted_out or has_opted_out(connection, notice.user)
            )

    def _send(self, channel: Channel, ledger: Ledger, notice: Notice, message: Message) -> None:
        secret = secrets.token_urlsafe(18)
        try:
            channel.send(
                Letter(notice, message, secret), lambda: ledger.enter(notice, "sending", self._now, secret)
            )
        except UnreachableError:
            ledger.enter(notice, "refused", self._now)
            raise
        ledger.confirm(notice, self._now, self._context.settings.cancel_grace)


def _composed(notice: Notice) -> Message | None:
    try:
        return notice.compose()
    except StoreError:
        raise
    except Exception as error:  # one job must not hold up the others
        log.exception("cannot write %s", printable(_named(notice)))
        raise RefusedError("its jobs could not be analysed") from error


def _as_last(message: Message, notice: Notice) -> Message:
    note = f"This is the last {notice.kind} that you get within 24 hours. The pages have the rest."
    return replace(message, paragraphs=[*message.paragraphs, note])


def _named(notice: Notice) -> str:
    return f"a {notice.kind} for {notice.user}"
