"""A command of jobgauge that the tripwire kills at a certain kind of work."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.serving import DEVELOPMENT_PROGRAM
from tests.support.waiting import wait_for


class Work(NamedTuple):
    name: str
    file: str
    function: str
    most_sightings: int  # about as many as one call gives, so that a kill can land anywhere in it


class Victim:
    """`with Victim(...)` starts it. It dies once it has been seen at `work` so many times."""

    def __init__(self, arguments, work, sightings, source=None, **environment):
        self._command = [DEVELOPMENT_PROGRAM, *map(str, arguments)]
        self._notes = Path(tempfile.mkdtemp())
        wire = {"folder": str(self._notes), "file": work.file, "function": work.function}
        paths = Path(__file__).with_name("tripwire"), source, os.environ.get("PYTHONPATH")
        self._environment = {
            **os.environ,
            **environment,
            "TRIPWIRE": json.dumps({**wire, "sightings": sightings}),
            "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        }

    def __enter__(self):
        with (self._notes / "log").open("w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._environment)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        output = self.output
        shutil.rmtree(self._notes)
        assert "Traceback" not in output, output

    @property
    def output(self):
        return (self._notes / "log").read_text()

    @property
    def has_ended(self):
        return self._process.poll() is not None

    @property
    def has_worker(self):
        return (self._notes / "worker-is-up").exists()

    @property
    def port(self):
        """None until it serves."""
        found = re.search(r"serving http://[\d.]+:(\d+)", self.output)
        return found and int(found[1])

    def place_of_death(self):
        """The file and line where the tripwire last saw it."""
        wait_for("the kill", lambda: self.has_ended)
        assert self._process.returncode == -signal.SIGKILL, self.output
        return os.readlink(self._notes / "killed-at")
