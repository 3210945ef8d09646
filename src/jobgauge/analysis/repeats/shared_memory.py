"""Memory for several runs: enough for the fullest, in the option that their own suggestions use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jobgauge.analysis.repeats.amounts import Choice, Want, after_running_out, choose
from jobgauge.analysis.repeats.lines import lines_of
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.repeats.shared_shape import advised_size
from jobgauge.analysis.suggestions.rounding import MIB, round_memory, sbatch_size, with_memory_headroom

_ROUNDING = 0.02


class SharedMemory(NamedTuple):
    choice: Choice  # for the fullest node
    line: str | None


class _Option(NamedTuple):
    name: str
    # Slurm multiplies its amount by a node's CPUs or GPUs: by at most this, and by at least that.
    most: float
    fewest: float


def advises_less_memory(run: Outcome) -> bool:
    advised = run.suggestion.memory_per_node_bytes
    # The fullest of uneven nodes may get more than the mean of all, and still less than before.
    is_less = "memory-overrequest" in run.findings or (advised or 0) < (1 - _ROUNDING) * (
        run.memory_per_node or 0
    )
    return advised is not None and is_less


def shared_memory(
    usual: Outcome,
    own: Sequence[Outcome],
    earlier: Sequence[Outcome],
    leader: Outcome | None,
    may_shrink: bool,
) -> SharedMemory:
    runs, given = (*own, *earlier), usual.memory_per_node
    option = _option(usual, runs, leader)
    if option is None or given is None:
        return SharedMemory(Choice(None, None), None)
    size = advised_size(leader) if leader else (usual.cpus or 0, usual.gpus or 0)
    wants = [_want(run, option, size, given, is_own=place < len(own)) for place, run in enumerate(runs)]
    # More CPUs may start more workers, each with memory of its own.
    may_shrink = may_shrink and size[0] <= (usual.cpus or 0) and any(map(advises_less_memory, own))
    choice = choose([want for want in wants if want], given, may_shrink)
    if choice.amount is None and leader and lines_of(leader.suggestion).memory_option:
        # Memory that came with the CPUs or GPUs must not leave with them.
        choice = choice._replace(amount=given)
    if choice.amount is None:
        return SharedMemory(choice, None)
    amount = math.ceil(round(choice.amount / option.most / MIB, 3)) * MIB
    line = f"#SBATCH {option.name}={sbatch_size(amount)}"
    return SharedMemory(choice._replace(amount=round(amount * option.most)), line)


def _option(usual: Outcome, runs: Sequence[Outcome], leader: Outcome | None) -> _Option | None:
    """As in the suggestion that is nearest to the new request."""
    cpus, gpus = advised_size(leader) if leader else (usual.cpus or 0, usual.gpus or 0)
    spelled = [run for run in runs if lines_of(run.suggestion).memory_option]
    if not spelled:
        return None
    model = leader if leader and lines_of(leader.suggestion).memory_option else None
    model = model or next((run for run in spelled if advised_size(run) == (cpus, gpus)), spelled[0])
    _, name, amount, _ = lines_of(model.suggestion)
    count = (model.suggestion.memory_per_node_bytes or amount) / amount
    model_cpus, model_gpus = advised_size(model)
    if name == "--mem-per-cpu" and cpus and model_cpus:
        count *= cpus / model_cpus
        charged = count if leader else (usual.charged_cpus or cpus) / (usual.nodes or 1)
        return _Option(name, count, min(count, charged))
    if name == "--mem-per-gpu" and gpus and model_gpus:
        return _Option(name, count * gpus / model_gpus, count * gpus / model_gpus)
    return _Option("--mem", 1, 1)


def _want(run: Outcome, option: _Option, size: tuple[int, int], given: float, is_own: bool) -> Want | None:
    had, advised, need = run.memory_per_node, run.suggestion.memory_per_node_bytes, run.memory_need
    advises_less = advises_less_memory(run)
    if run.ran_out_of_memory or (
        is_own and not advises_less and had and (advised or 0) > (1 + _ROUNDING) * had
    ):
        return after_running_out(run, had, advised, given)
    if "memory-growth" in run.findings:  # a longer run would need more than this one showed
        return Want(run, min(given, had or given))
    is_alike = lines_of(run.suggestion).memory_option == option.name and advised_size(run) == size
    if advised and advises_less and is_alike:
        return Want(run, advised, advises_less=True)
    if need is None:
        return None
    needed: float = need.per_node_bytes
    if option.name == "--mem-per-cpu":
        needed = max(needed, (need.per_cpu_bytes or 0) * (run.cpus or 0) / (run.nodes or 1))
    safe = round_memory(with_memory_headroom(needed) / option.fewest) * option.most
    return Want(run, min(safe, had or math.inf), advises_less)
