"""Work on every core, with only a few pieces in memory at a time."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import TypeVar

from jobgauge.model.errors import JobgaugeError

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")
_PIECES_PER_PROCESS = 3


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[_Piece], _Result], pieces: Iterable[_Piece]) -> Iterator[_Result]:
    """In the pieces' order."""
    pieces = iter(pieces)
    first = list(islice(pieces, usable_cores()))
    if len(first) < 2:
        yield from map(work, chain(first, pieces))
        return
    # A fork has the modules loaded already, which would take each new process a second.
    pool = ProcessPoolExecutor(len(first), multiprocessing.get_context("fork"), _begin)
    pending: deque[Future[_Result]] = deque()
    try:
        for piece in chain(first, pieces):
            pending.append(pool.submit(work, piece))
            if len(pending) >= _PIECES_PER_PROCESS * len(first):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise JobgaugeError(
            "a reading process was killed, perhaps for lack of memory: try fewer cores, as with taskset -c 0"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _begin() -> None:
    gc.freeze()  # else each search for cycles would touch, and so copy, all that was inherited
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
