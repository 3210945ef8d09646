"""Debian's PostgreSQL on loopback. Any number of servers start from copies of one initdb."""

import atexit
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest

from jobgauge.store.database import Database

USER, PASSWORD = "jobgauge", "pw-of-the-tests"
_TEMPLATE = "migrated"
# A crash of the server loses nothing without fsync, as the kernel keeps what was written.
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "shared_buffers": "32MB",
}


class Postgresql:
    """`with Postgresql() as server` starts one. Keywords are its settings, such as fsync="on"."""

    def __init__(self, **settings):
        self._settings, self._process = _SETTINGS | settings, None
        self._numbers, self._has_template = itertools.count(), False
        self.folder = _own_folder()
        self.log = self.folder / "log"
        subprocess.run(["cp", "-a", _initialised(), self.folder / "data"], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def start(self):
        """Also after `stop` or `crash`, on the same port."""
        options = [f"--{name}={value}" for name, value in {**self._settings, "port": self.port}.items()]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                [program("postgres"), "-D", self.folder / "data", *options], stderr=log, **_as_owner()
            )
        deadline = time.monotonic() + 120
        while True:
            with suppress(psycopg.OperationalError):
                return psycopg.connect(self.url()).close()
            assert self._process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def stop(self):
        self._end(signal.SIGINT)

    def crash(self):
        """Its processes end at once, without a checkpoint, and the next start replays the journal."""
        self._end(signal.SIGQUIT)

    def restart(self):
        self.stop()
        self.start()

    def pids(self):
        pid = self._process.pid
        children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True).stdout
        return [pid, *map(int, children.split())]

    def sql(self, statement, url=None):
        """The rows, if it gives any."""
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def empty_database(self):
        """The URL of a new database without tables."""
        return self._copy("template0")

    def new_database(self):
        """The URL of a new database that has the store's tables."""
        if not self._has_template:
            self.sql(f"CREATE DATABASE {_TEMPLATE}")
            Database(self.folder, self.url(_TEMPLATE)).close()
            self._has_template = True
        return self._copy(_TEMPLATE)

    def drop(self, url):
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _copy(self, template):
        name = f"test_{next(self._numbers)}"
        # Copying the files takes less CPU, but would flush each of them.
        strategy = "FILE_COPY" if self._settings["fsync"] == "off" else "WAL_LOG"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY {strategy}")
        return self.url(name)

    def _end(self, number):
        if self._process and self._process.poll() is None:
            self._process.send_signal(number)
            self._process.wait(120)


@cache
def shared_server():
    """One for all tests that do not stop it."""
    server = Postgresql().__enter__()
    atexit.register(server.__exit__)
    return server


def program(name):
    """Debian keeps each version's programs in a folder of its own, outside the PATH."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda folder: -float(folder.parent.name))
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip("needs postgresql")


@cache
def _initialised():
    initdb, folder = program("initdb"), _own_folder()
    atexit.register(shutil.rmtree, folder)
    (folder / "password").write_text(PASSWORD)
    (folder / "password").chmod(0o644)
    # A locale that sorts unlike SQLite, as most sites' do. md5 costs each connection less than SCRAM.
    options = [
        "--locale=C.UTF-8",
        "--locale-provider=icu",
        "--icu-locale=en-US",
        "--auth=md5",
        "--wal-segsize=1",
    ]
    command = [initdb, *options, "--no-sync", "-U", USER, "--pwfile", folder / "password", folder / "data"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **_as_owner())
    return folder / "data"


def _own_folder():
    """Not under pytest's, which only the tests' user may enter."""
    folder = Path(tempfile.mkdtemp(prefix="postgresql-"))
    if user := _as_owner().get("user"):
        os.chown(folder, user, -1)
    return folder


def _as_owner():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}
