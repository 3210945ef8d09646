"""Spilled series keep their values, and little of them stays in the process's memory."""

import gc
import threading

import numpy as np

from jobgauge.series import spilling
from jobgauge.series.block import Block, BlockKey, JobSeries
from tests.support.waiting import wait_for


def test_pages_that_were_read_are_given_back_and_can_be_read_again(tmp_path):
    values, times = np.arange(2 << 20, dtype=np.float32)[None], np.arange(2 << 20)
    parts = (JobSeries((Block(BlockKey(f"n{n}", "ipc", "node"), ("",), times, values),)) for n in range(6))
    others, before = set(threading.enumerate()), spilling._bytes_of_files()
    series = spilling.spilled(parts, tmp_path)
    for _ in range(2):
        assert [np.array_equal(block.values, values) for block in series.blocks] == [True] * 6
        wait_for("the release", lambda: spilling._bytes_of_files() - before < 3 * values.nbytes)
    del series
    gc.collect()
    wait_for("the end of its thread", lambda: set(threading.enumerate()) <= others)
