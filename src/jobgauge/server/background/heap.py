"""Keeps a process with many threads small."""

import ctypes

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Before threads start. glibc would give each a heap, which keeps the most that the thread ever used."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
