"""`jobgauge serve` with its default settings, and the tokens that a simulated cluster needs."""

import http.client
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec
from sqlalchemy import func, select

from benchmarks.load.as_lines import WRITE_PATH
from benchmarks.load.schedule import CLUSTER
from benchmarks.load.sender import Route
from jobgauge.model.batch import SAMPLES_PATH
from jobgauge.model.job import Job
from jobgauge.slurm.following.delivery import FOLLOWING_PATH, MAX_JOBS_PER_DELIVERY, Delivery
from jobgauge.store.access import Identity
from jobgauge.store.samples.compaction import compact, holding_samples
from jobgauge.store.schema.run_tables import IS_STALE, runs
from jobgauge.store.store import Store

PROGRAM = str(Path(sys.executable).with_name("jobgauge"))
_PATIENCE_S = 300
_LOOK_S = 0.25


def ask(port: int, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_S)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        answer = connection.getresponse()
        content = answer.read()
    if answer.status not in (200, 204):
        raise RuntimeError(f"{path[:200]} was answered with {answer.status} {content[:300]!r}")
    return content


def plain_environment() -> dict[str, str]:
    """No setting of the person who runs the benchmark may reach its server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("JOBGAUGE_")}
    return kept | {"JOBGAUGE_CONFIG": os.devnull}


class Server:
    def __init__(self, data: Path, wrapper: tuple[str, ...] = (), **settings: str) -> None:
        """`wrapper` goes before the command, such as a profiler. `settings` are environment variables."""
        self.data, self._wrapper, self._environment = data, wrapper, plain_environment() | settings
        with closing(self.open_store()) as store:
            create = store.credentials.create_token
            self._agent = create(Identity("agent", cluster=CLUSTER, hosts="n[00000-19999]"))
            self._scheduler, self._admin = create(Identity("scheduler")), create(Identity("admin"))

    def __enter__(self) -> Self:
        self._log = tempfile.TemporaryFile()
        command = [*self._wrapper, PROGRAM, "serve", "--data", str(self.data), "--port", "0"]
        self._process = subprocess.Popen(command, stdout=self._log, stderr=self._log, env=self._environment)
        self.pid = self._process.pid
        while not (address := re.search(r"serving http://127.0.0.1:(\d+)", self._output())):
            if self._process.poll() is not None:
                raise RuntimeError(f"the server did not start: {self._output()}")
            time.sleep(0.05)
        self.port = int(address[1])
        self.frames = Route(self.port, SAMPLES_PATH, self._agent)
        self.lines = Route(self.port, WRITE_PATH, self._agent)
        self.get("/healthz")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait(_PATIENCE_S)
        with self._log:
            if "Traceback" in (output := self._output()):
                raise RuntimeError(f"the server failed: {output[-4000:]}")

    def get(self, path: str, body: bytes | None = None, **headers: str) -> bytes:
        """As an administrator."""
        return ask(self.port, path, body, {"Authorization": f"Bearer {self._admin}", **headers})

    def report(self, jobs: list[Job]) -> None:
        """As `jobgauge follow` does."""
        left, headers = iter(jobs), {"Authorization": f"Bearer {self._scheduler}"}
        while some := tuple(islice(left, MAX_JOBS_PER_DELIVERY)):
            body = msgspec.json.encode(Delivery(some))
            ask(self.port, f"/api/v1{FOLLOWING_PATH}?cluster={CLUSTER}", body, headers)

    def compact(self) -> float:
        """Does what its worker does each hour, but at once and in this process. Gives the CPU seconds."""
        with closing(self.open_store()) as store:
            began = time.process_time()
            with holding_samples(store.database, lambda *_: None):
                compact(store.database, int(time.time() * 1000))
                return time.process_time() - began

    def unarchived(self, ended_before: float) -> int:
        """The number of ended jobs whose summary or archive is yet to be made."""
        query = select(func.count()).where(IS_STALE, runs.c.end_time < int(ended_before))
        with closing(self.open_store()) as store, store.database.read() as connection:
            return connection.execute(query).scalar_one()

    def wait_for_archives(self) -> None:
        until = time.monotonic() + _PATIENCE_S
        while waiting := self.unarchived(time.time() + 1):
            if time.monotonic() > until or "Traceback" in self._output():
                raise RuntimeError(f"{waiting} ended jobs were not archived")
            time.sleep(_LOOK_S)

    def open_store(self) -> Store:
        return Store(self.data, self._environment.get("JOBGAUGE_DATABASE", ""))

    def _output(self) -> str:
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")
