"""Runs Slurm's commands."""

import os
import re
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from jobgauge.model.errors import JobgaugeError

_T = TypeVar("_T")
# A user's own defaults would filter or reshape the output.
_USER_DEFAULTS = (
    "SACCT_",
    "SCANCEL_",
    "SQUEUE_",
    "SINFO_",
    "SSTAT_",
    "SCONTROL_",
    "SLURM_JSON",
    "SLURM_CLUSTERS",
)
# Some releases of sacct exit with 0 after these, as if no job had matched.
_TOO_WIDE = re.compile(r"^sacct: error: .*(Too wide of a date range|result exceeds size limit)", re.MULTILINE)


class SlurmError(JobgaugeError):
    """One of Slurm's commands failed, or printed what cannot be read."""


class SlurmMissingError(SlurmError):
    pass


class SlurmTimeoutError(SlurmError):
    pass


class SlurmTooWideError(SlurmError):
    """slurmdbd refuses so long a time, or so many jobs."""


def run_slurm(arguments: list[str], timeout_s: float, parse: Callable[[str], _T]) -> _T:
    name = arguments[0]
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_USER_DEFAULTS)}
    try:
        process = subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**environment, "SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"},
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise SlurmMissingError(f"Slurm's {name} is not on the PATH") from error
    except OSError as error:
        raise SlurmError(f"cannot run {name}: {error.strerror}") from error
    with process:
        try:
            output, errors = (
                stream.decode(errors="replace") for stream in process.communicate(timeout=timeout_s)
            )
        except subprocess.TimeoutExpired as error:
            raise SlurmTimeoutError(f"{name} gave no answer within {timeout_s:g} s") from error
        finally:
            if process.returncode is None:  # the whole group, as sites wrap these commands in scripts
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    if refusal := _TOO_WIDE.search(errors):
        raise SlurmTooWideError(f"sacct was refused: {refusal.group(1)}")
    if process.returncode:
        cause = errors.strip().rpartition("\n")[2].removeprefix(f"{name}: ")[:300]
        raise SlurmError(f"{name} failed with status {process.returncode}: {cause or 'it gave no reason'}")
    try:
        return parse(output)
    except ValueError as error:
        raise SlurmError(f"cannot read what {name} printed: {error}") from error
