"""From what a job needed to a round request with room to spare."""

import math

MIB = 1 << 20
_MEMORY_HEADROOM = 1.25
_LEAST_MEMORY_HEADROOM = 100 * MIB
# Above each size, its step. Small amounts are per CPU, where a coarse step would be multiplied.
_MEMORY_STEPS_MIB = ((8192, 1024), (2048, 512), (100, 50))
_TIME_HEADROOM = 1.5
_LEAST_TIME_HEADROOM_S = 5 * 60


def safe_memory(needed: float) -> int:
    return round_memory(with_memory_headroom(needed))


def with_memory_headroom(needed: float) -> float:
    return max(needed * _MEMORY_HEADROOM, needed + _LEAST_MEMORY_HEADROOM)


def round_memory(wanted: float) -> int:
    step_mib = next((step for above, step in _MEMORY_STEPS_MIB if wanted > above * MIB), 1)
    return _round_up(wanted, step_mib * MIB)


def safe_time(elapsed_s: float) -> int:
    return round_time(max(elapsed_s * _TIME_HEADROOM, elapsed_s + _LEAST_TIME_HEADROOM_S))


def round_time(wanted_s: float) -> int:
    step_minutes = 60 if wanted_s > 8 * 3600 else 15 if wanted_s > 3600 else 5
    return _round_up(wanted_s, step_minutes * 60)


def sbatch_size(size_bytes: int) -> str:
    mebibytes = size_bytes // MIB
    return f"{mebibytes // 1024}G" if mebibytes % 1024 == 0 else f"{mebibytes}M"


def sbatch_time(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    days, hours = divmod(hours, 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{minutes:02}:00"


def _round_up(value: float, step: int) -> int:
    return math.ceil(value / step) * step
