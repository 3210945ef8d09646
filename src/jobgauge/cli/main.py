"""The list of commands, and the one place where a failure becomes a line and a status."""

import gc
import io
import sys
from typing import Annotated

import typer

from jobgauge import __version__
from jobgauge.agent.log import write_line
from jobgauge.cli import (
    backup,
    check,
    compact,
    compare,
    doctor,
    export,
    follow,
    import_,
    jobs,
    move,
    notify,
    report,
    serve,
    shard,
    token,
    top,
    user,
    validate,
)
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.text import printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("report")(report.report)
app.command("jobs")(jobs.jobs)
app.command("top")(top.top)
app.command("compare")(compare.compare)
app.command("serve")(serve.serve)
app.command("follow")(follow.follow)
app.command("notify")(notify.notify)
app.command("import")(import_.import_files)
app.command("export")(export.export)
app.command("shard")(shard.shard)
app.command("validate")(validate.validate)
app.command("compact")(compact.compact)
app.command("backup")(backup.backup)
app.command("restore")(backup.restore)
app.command("check")(check.check)
app.command("move")(move.move)
app.command("doctor", add_help_option=False, context_settings=doctor.TAKES_ANY_OPTION)(doctor.doctor)
app.add_typer(token.app, name="token")
app.add_typer(user.app, name="user")


# Only their lines in the help: `__main__` starts these before this module loads.
app.command("run", help="Measure one command, without root, server or Slurm.")(lambda: None)
app.command("agent", help="Measure each Slurm job on this node.")(lambda: None)


@app.callback(invoke_without_command=True)
def jobgauge(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """What a Slurm job was given, what it used, and what to ask for next time."""
    if version or context.invoked_subcommand is None:
        print(f"jobgauge {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a job's name may not fit the terminal's encoding
    try:
        return app(arguments, prog_name="jobgauge", standalone_mode=False) or 0
    except JobgaugeError as error:
        return _fail(str(error), error.exit_status)
    except typer.TyperException as error:
        return _fail(" ".join(error.format_message().split()), 2)
    except typer.Abort:
        return 130
    finally:
        gc.freeze()  # Python's last search for cycles takes an eighth of a report's time


def _fail(message: str, status: int) -> int:
    write_line(printable(message))
    return status
