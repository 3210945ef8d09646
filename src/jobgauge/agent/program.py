"""What the commands that need only the standard library share: a failure is one line and a status."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from jobgauge.agent.log import write_line
from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.text import printable


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(message)


def exit_status_of(command: Callable[[], int]) -> int:
    try:
        status = command()
        sys.stdout.flush()
    except JobgaugeError as error:
        write_line(printable(str(error)))
        return error.exit_status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `head`; the interpreter would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
