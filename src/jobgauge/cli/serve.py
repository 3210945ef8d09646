"""`jobgauge serve`."""

from dataclasses import replace
from typing import Annotated

import typer

from jobgauge.agent.log import start_log
from jobgauge.cli.common.options import DataOption, settings_with
from jobgauge.cli.common.since import SinceOption, parse_since
from jobgauge.model.errors import BadInputError


def serve(
    data: DataOption = None,
    port: Annotated[int | None, typer.Option("--port", metavar="N", help="Default: 8642")] = None,
    host: Annotated[
        str | None, typer.Option("--host", metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Follow the Slurm on this host.")] = False,
    since: SinceOption = None,
    local: Annotated[bool, typer.Option("--local", help="Also sample this host.")] = False,
    example: Annotated[bool, typer.Option("--example", help="Show a few recorded example jobs.")] = False,
) -> None:
    """Serve the pages and the API, and store what agents send."""
    from jobgauge.server.serve import serve as run_server

    if since is not None and not slurm:
        raise BadInputError("--since goes with --slurm")
    start_log()
    settings = settings_with(data)
    settings = replace(settings, host=host or settings.host, port=settings.port if port is None else port)
    run_server(settings, with_slurm=slurm, with_local=local, with_example=example, since=parse_since(since))
