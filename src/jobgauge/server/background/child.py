"""Calls a function in a process of its own, at a lower priority. It never outlives its parent."""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from jobgauge.agent.log import start_log
from jobgauge.model.errors import JobgaugeError
from jobgauge.server.background.heap import share_one_heap
from jobgauge.store.database import Database
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

# Not the lowest: ingest waits while this process holds SQLite's write lock.
_NICENESS = 5
# SQLite's driver gives up the GIL for each row, and by default waits 5 ms for a busy thread to return it.
_SWITCH_INTERVAL_S = 0.0002
_LOOK_AT_CHILD_S = 0.5
_MAIN = f"from {__name__} import main; main()"


class Child:
    def __init__(self, work: Callable[[Store], None], database: Database) -> None:
        """Both travel by pickle through a pipe: a command line would show the database's password."""
        # In a group of its own, so that Ctrl-C reaches only the parent.
        command = [sys.executable, "-P", "-c", _MAIN]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, process_group=0)
        assert self._process.stdin
        self._lifeline = self._process.stdin
        with suppress(BrokenPipeError):  # `status` will tell
            self._lifeline.write(pickle.dumps((work, database.folder, database.url)))

    def status(self) -> int | None:
        """None while it runs. A signal that ended it is negative."""
        return self._process.poll()

    def close(self) -> None:
        """Ends it at once, which loses nothing: all its work is in transactions."""
        self._process.kill()
        self._process.wait()
        self._lifeline.close()


def keep_alive(work: Callable[[Store], None], database: Database, stop: threading.Event) -> None:
    """Returns if the child ends, for whoever starts it anew."""
    with closing(Child(work, database)) as child:
        while (status := child.status()) is None:
            if stop.wait(_LOOK_AT_CHILD_S):
                return
    if status != -signal.SIGTERM:  # which systemd sends to both at once
        log.error("the worker %s, and is started anew", how_it_ended(status))


def how_it_ended(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"ended with {'signal' if status < 0 else 'status'} {abs(status)}"


def main() -> None:
    try:
        work, folder, url = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    os.nice(max(0, _NICENESS - os.nice(0)))
    share_one_heap()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(OSError):  # where memory runs out, the kernel should spare the server
        Path("/proc/self/oom_score_adj").write_text("500")
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    start_log()
    gc.freeze()
    try:
        with closing(Store(folder, url)) as store:
            work(store)
    except JobgaugeError as error:
        log.error("%s", error)
        sys.exit(1)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # only the parent can write to it, and never does again
    os._exit(0)
