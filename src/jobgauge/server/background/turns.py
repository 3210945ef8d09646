"""Keeps a task running, on one server at a time."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from jobgauge.model.errors import JobgaugeError
from jobgauge.server.site import Site
from jobgauge.store.database import StoreError

log = logging.getLogger(__name__)

Task = Callable[[Site, threading.Event], None]
LOOK_AT_LOCK_S = 1.0
_PAUSE_AFTER_FAILURE_S = 10


def keep_running(task: Task, site: Site, stop: threading.Event) -> threading.Thread:
    """Starts the task in a thread, and starts it anew whenever it ends."""

    def run() -> None:
        while not stop.is_set():
            stop.wait(LOOK_AT_LOCK_S if _went_well(task, site, stop) else _PAUSE_AFTER_FAILURE_S)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def on_one_server(name: str, task: Task) -> Task:
    """The result returns at once while another process has a task of this name."""
    return partial(_take_turn, name, task)


def _take_turn(name: str, task: Task, site: Site, stop: threading.Event) -> None:
    turn_is_over = threading.Event()
    runner = None
    try:
        with site.store.database.exclusively(name) as is_held:
            if not is_held():
                return
            runner = threading.Thread(target=_run_once, args=(task, site, turn_is_over), daemon=True)
            runner.start()
            while not stop.wait(LOOK_AT_LOCK_S) and runner.is_alive():
                if not is_held():
                    log.warning("%s: stopping here, since the database has dropped the lock", name)
                    break
            turn_is_over.set()
            runner.join()
    except StoreError:
        pass  # the database is away, which whoever needs it reports
    finally:
        turn_is_over.set()
        if runner:
            runner.join()


def _run_once(task: Task, site: Site, stop: threading.Event) -> None:
    if not _went_well(task, site, stop):
        stop.wait(_PAUSE_AFTER_FAILURE_S)


def _went_well(task: Task, site: Site, stop: threading.Event) -> bool:
    try:
        task(site, stop)
    except JobgaugeError as error:
        log.error("%s", error)
    except Exception:
        log.exception("a background task failed")
    else:
        return True
    return False
