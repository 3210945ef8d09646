"""A task runs on one server at a time."""

import subprocess
import sys
import threading
from contextlib import contextmanager

from jobgauge.server.background import turns
from tests.support.waiting import wait_for


def test_the_holder_stops_when_its_lock_is_lost(site, monkeypatch):
    is_held, began, ended = (threading.Event() for _ in range(3))

    @contextmanager
    def exclusively(_name):
        yield is_held.is_set

    def task(_site, stop):
        began.set()
        stop.wait()
        ended.set()

    monkeypatch.setattr(turns, "LOOK_AT_LOCK_S", 0.01)
    monkeypatch.setattr(site.store.database, "exclusively", exclusively)
    stop = threading.Event()
    thread = turns.keep_running(turns.on_one_server("task", task), site, stop)
    assert not began.wait(0.05)
    is_held.set()
    wait_for("its start", began.is_set)
    is_held.clear()
    wait_for("its end", ended.is_set)
    stop.set()
    thread.join()


def test_the_worker_loads_no_web_framework():
    program = (
        "import sys; from jobgauge.server.background import child, fetching, tasks;"
        "print(*{'fastapi', 'starlette', 'pydantic', 'uvicorn', 'jinja2'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
