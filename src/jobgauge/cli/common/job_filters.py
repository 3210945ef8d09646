"""The options by which `jobs` and `top` choose their jobs."""

from typing import Annotated

import typer

USUAL_DAYS = 7
MAX_LIMIT = 10**9

AccountOption = Annotated[
    list[str] | None, typer.Option("--account", "-A", metavar="NAMES", help="Only these accounts.")
]
PartitionOption = Annotated[
    list[str] | None, typer.Option("--partition", "-r", metavar="NAMES", help="Only these partitions.")
]
StateOption = Annotated[
    list[str] | None, typer.Option("--state", "-s", metavar="STATES", help="As in failed,timeout or F,TO.")
]
ClusterOption = Annotated[
    str | None, typer.Option("--cluster", "-M", metavar="NAME", help="Only this cluster.")
]
SinceOption = Annotated[
    str | None,
    typer.Option("--since", "-S", metavar="TIME", help=f"A date, or a span. Default: {USUAL_DAYS}d."),
]
UntilOption = Annotated[
    str | None, typer.Option("--until", "-E", metavar="TIME", help="As in 2025-01-31T14:00 or 12h.")
]
