"""Debian's victoria-metrics on loopback, with its default settings."""

import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from benchmarks.load.processes import size_on_disk, wait_until_idle
from benchmarks.load.server import ask

PROGRAM = "victoria-metrics"
_COUNTED_WITHIN_S, _MERGES = 5, 3


class Victoria:
    def __init__(self, data: Path, *options: str) -> None:
        self._data, self._options = data, options

    def __enter__(self) -> Self:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        options = [f"-storageDataPath={self._data}", f"-httpListenAddr=127.0.0.1:{self.port}"]
        self._process = subprocess.Popen([PROGRAM, *options, "-loggerLevel=ERROR", *self._options])
        self.pid = self._process.pid
        while self._process.poll() is None:
            with suppress(ConnectionError):
                self.get("/health")
                return self
            time.sleep(0.05)
        raise RuntimeError(f"{PROGRAM} did not start")

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()

    def get(self, path: str, parameters: dict[str, object] | None = None) -> bytes:
        return ask(self.port, f"{path}?{urlencode(parameters or {})}")

    def gauge(self, name: str, labels: str = "") -> float:
        """The sum of those of its own metrics whose labels begin so."""
        found = re.findall(rf"^{name}\{{{labels}.*\}} (\S+)$", self.get("/metrics").decode(), re.MULTILINE)
        return sum(map(float, found))

    def count_samples(self, expected: int) -> int:
        """Its metrics are up to a second old, so it gets some time to reach what is expected."""
        until = time.monotonic() + _COUNTED_WITHIN_S
        while (held := self.gauge("vm_rows", 'type="storage/')) < expected and time.monotonic() < until:
            time.sleep(0.1)
        return int(held)

    def settle(self) -> None:
        """Until all that it took is in its files, and it has ended the merges that it chose to begin."""
        self.get("/internal/force_flush")
        while True:
            wait_until_idle(self.pid)
            if not self.gauge("vm_active_merges"):
                return

    def merge(self) -> None:
        """Into as few and as small files as it can make. One round may leave some out."""
        for _ in range(_MERGES):
            self.get("/internal/force_merge")
            self.settle()

    def sizes(self) -> tuple[int, int]:
        """Of its samples and of its index, once it has stopped. Its caches on disk do not count."""
        return size_on_disk(self._data / "data"), size_on_disk(self._data / "indexdb")
