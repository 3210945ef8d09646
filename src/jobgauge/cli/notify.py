"""`jobgauge notify`."""

import logging
import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from jobgauge.agent.log import start_log
from jobgauge.analysis.wording import counted, duration, listed
from jobgauge.cli.common.options import DataOption, settings_with
from jobgauge.cli.common.since import parse_since
from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.text import printable
from jobgauge.settings import Settings

if TYPE_CHECKING:
    from jobgauge.notify.notifier import Notifier, Round
    from jobgauge.store.store import Store

log = logging.getLogger(__name__)


def notify(
    data: DataOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what is due, and change nothing.")
    ] = False,
    every: Annotated[
        int | None,
        typer.Option("--every", metavar="SECONDS", min=1, max=86400, help="Keep running, with this pause."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option("--since", metavar="WHEN", help="Also report older jobs, back to a date or for 12h."),
    ] = None,
    digest: Annotated[bool, typer.Option("--digest", help="Send the digests now.")] = False,
    cancellations: Annotated[
        bool, typer.Option("--cancellations", help="Only list the jobs that were warned of being cancelled.")
    ] = False,
) -> int:
    """Mail reports, digests and warnings to jobs' owners, or call a webhook."""
    from jobgauge.notify.notifier import Notifier
    from jobgauge.notify.setup import channels_of, dry_channels_of
    from jobgauge.server.notifying import context_of
    from jobgauge.server.site import Site

    if every and (dry_run or digest or since):
        raise BadInputError("--every goes with none of --dry-run, --digest and --since")
    settings, wanted_from = settings_with(data), parse_since(since)
    if cancellations:
        return _list_cancellations(settings)
    channels = dry_channels_of(settings.notify) if dry_run else channels_of(settings.notify)
    start_log()
    with _store(settings) as store:
        notifier = Notifier(context_of(Site(store, settings, notify=settings.notify)), channels, dry_run)
        if every:
            return _loop(notifier, every)
        done = notifier.run_round(wanted_from, digest)
    if done is None:
        print("Another jobgauge notify is at work in this data folder, so this one has sent nothing.")
        return 0
    _tell(done, "Would send" if dry_run else "Sent")
    if done.is_first and not since:
        print("On a first run, jobs that have already ended get no report. To include them: --since 12h")
    elif not (done.sent or done.problems) and (dry_run or sys.stdout.isatty()):  # cron mails any output
        print("Nothing is due.")
    return 1 if done.problems else 0


def _loop(notifier: "Notifier", pause_s: int) -> int:
    # Not at once, which could lose the mail that is just leaving.
    signal.signal(signal.SIGTERM, lambda *_: notifier.stop())
    print(f"Looking for what is due every {duration(pause_s)}", flush=True)
    known: list[str] = []
    while not notifier.is_stopping:
        try:
            if done := notifier.run_round():
                _tell(done, "Sent", known)
                known = done.problems
        except JobgaugeError as error:
            log.warning("%s", printable(str(error)))
        resume_at = time.monotonic() + pause_s
        while not notifier.is_stopping and time.monotonic() < resume_at:
            time.sleep(0.5)
    return 0


def _tell(done: "Round", verb: str, known: Collection[str] = ()) -> None:
    if done.sent:
        parts = [f"{counted(count, kind)} by {channel}" for (channel, kind), count in done.sent.items()]
        print(f"{verb} {listed(parts)}.", flush=True)
    for problem in dict.fromkeys(done.problems):
        if problem not in known:
            log.warning("%s", printable(problem))


def _list_cancellations(settings: Settings) -> int:
    from jobgauge.notify.layout import moment_in_words
    from jobgauge.store.people.cancellations import list_cancellations

    with _store(settings) as store, store.database.read() as connection:
        cases = list_cancellations(connection)
    rows: list[tuple[str, ...]] = [("Warned", "Last looked at", "Cluster", "Job", "User", "State", "Why")]
    for case in cases:
        why = case.reason or f"it is due at {moment_in_words(case.due_at)}"
        times = map(moment_in_words, (case.warned_at, case.time))
        rows.append((*times, case.cluster, case.job_id, case.user, case.state, why))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]
    print("\n".join(lines) if cases else "No job has been warned of being cancelled.")
    return 0


def _store(settings: Settings) -> "closing[Store]":
    from jobgauge.store.database import FILE_NAME
    from jobgauge.store.store import Store

    # A mistyped folder would otherwise be made, and never have anything to tell.
    if not (settings.database or os.path.exists(settings.data_folder / FILE_NAME)):
        raise BadInputError(
            f"{settings.data_folder} has no data that you can read: name the server's with --data"
        )
    return closing(Store(settings.data_folder, settings.database))
