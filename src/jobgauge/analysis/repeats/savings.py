"""The hours that a shared request would have saved."""

import math
from collections.abc import Sequence
from dataclasses import replace

from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.suggestions.suggestion import Suggestion

_GIB = 1 << 30


def with_savings(suggestion: Suggestion, runs: Sequence[Outcome]) -> Suggestion:
    """By runs as long as these."""
    if not suggestion.sbatch:
        return suggestion
    cpu_s = gpu_s = byte_s = 0.0
    for run in runs:
        if not (run.is_over and run.elapsed_s):
            continue
        if suggestion.cpus and run.cpus:
            core = run.threads_per_core or 1  # Slurm gives whole cores
            cpu_s += (run.cpus - math.ceil(suggestion.cpus / core) * core) * run.elapsed_s
        if suggestion.gpus and run.gpus:
            gpu_s += (run.gpus - suggestion.gpus) * run.elapsed_s
        if run.memory_bytes and run.memory_per_node:
            per_node = suggestion.memory_per_node_bytes or run.memory_per_node
            byte_s += (run.memory_bytes - per_node * (suggestion.nodes or run.nodes or 1)) * run.elapsed_s
    return replace(
        suggestion,
        saved_cpu_hours=_hours(cpu_s),
        saved_gpu_hours=_hours(gpu_s),
        saved_memory_gib_hours=_hours(byte_s / _GIB),
    )


def _hours(seconds: float) -> float | None:
    return round(max(0, seconds) / 3600, 6) or None
