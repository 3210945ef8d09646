"""Kills a process of jobgauge with SIGKILL while it is seen at a certain kind of work.

Python loads this file at its start if the folder is on PYTHONPATH, so it reaches the server's worker too.
"""

import json
import os
import signal
import sys
import threading
import time

_LOOK_EVERY_S = 0.001
_HOUSEKEEPING = "jobgauge.server.background.housekeeping"


def _place_within(frame, file, function):
    """The innermost function of jobgauge, if this one is on the stack."""
    innermost = None
    while frame:
        code = frame.f_code
        if not innermost and "/jobgauge/" in code.co_filename:
            innermost = f"{code.co_filename.rpartition('/jobgauge/')[2]}:{frame.f_lineno}"
        if code.co_name == function and code.co_filename.endswith(file):
            return innermost
        frame = frame.f_back
    return None


def _hurry_compaction(folder):
    """A server would compact only every few minutes."""
    while not hasattr(module := sys.modules.get(_HOUSEKEEPING), "keep_house"):
        time.sleep(0.02)
    assert module._COMPACTION_EVERY_S > 1
    module._COMPACTION_EVERY_S = 0.3
    while not any(
        _place_within(one, "housekeeping.py", "keep_house") for one in sys._current_frames().values()
    ):
        time.sleep(0.1)
    open(f"{folder}/worker-is-up", "w").close()


def _watch(folder, file, function, sightings, first_pid):
    while True:
        time.sleep(_LOOK_EVERY_S)
        for frame in sys._current_frames().values():
            if (place := _place_within(frame, file, function)) and (sightings := sightings - 1) == 0:
                os.symlink(place, f"{folder}/killed-at")  # one call, so that the work hardly moves on
                os.kill(first_pid, signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)


if "TRIPWIRE" in os.environ:
    _wire = json.loads(os.environ["TRIPWIRE"])
    _wire["first_pid"] = int(os.environ.setdefault("TRIPWIRE_FIRST_PID", str(os.getpid())))
    sys.setswitchinterval(_LOOK_EVERY_S / 2)
    threading.Thread(target=_watch, kwargs=_wire, daemon=True).start()
    threading.Thread(target=_hurry_compaction, args=[_wire["folder"]], daemon=True).start()
