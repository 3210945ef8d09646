"""`jobgauge follow`."""

import signal
import sys
import threading
from contextlib import closing
from dataclasses import replace
from typing import Annotated

import typer

from jobgauge.agent.log import start_log
from jobgauge.cli.common.since import SinceOption, parse_since
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable
from jobgauge.settings import load_settings


def follow(
    server: Annotated[
        str | None, typer.Option("--server", metavar="URL", help="Default: JOBGAUGE_SERVER")
    ] = None,
    since: SinceOption = None,
) -> None:
    """Follow the Slurm on this host for a server on another."""
    from jobgauge.cli.server_destination import ServerDestination
    from jobgauge.cli.sources.client import Client
    from jobgauge.render.terminal.history_bar import HistoryBar
    from jobgauge.slurm.asking.live import Slurm
    from jobgauge.slurm.following.cancelling import Canceller
    from jobgauge.slurm.following.loop import Following, followed_cluster
    from jobgauge.slurm.following.submissions import SubmissionFetcher

    settings, wanted_from = load_settings(), parse_since(since)
    settings = replace(settings, server=server or settings.server)
    if not settings.server:
        raise BadInputError("name the server with --server URL or JOBGAUGE_SERVER")
    start_log()
    # Stopping is safe at any moment. As an exception, it also ends the Slurm command that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    slurm = Slurm(settings.slurm_timeout)
    with closing(Client(settings, needs_token=True)) as client, closing(HistoryBar()) as bar:
        cluster = followed_cluster(slurm, wanted_from)
        print(printable(f"Following the Slurm cluster {cluster} for {settings.server}"), flush=True)
        destination = ServerDestination(client, cluster)
        canceller = Canceller(slurm, destination) if settings.notify.cancel_idle_gpus else None
        interval_s = settings.poll_interval
        submissions = SubmissionFetcher(slurm, destination.record_submitted, interval_s)
        following = Following(slurm, destination, interval_s, wanted_from, bar.show, canceller, submissions)
        following.run(threading.Event())
