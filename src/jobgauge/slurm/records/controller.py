"""What Slurm's text and JSON have in common."""

import re
from contextlib import suppress

from jobgauge.model.id_list import parse_id_list
from jobgauge.model.job import ENDED_STATES

# The controller shows these for a job that is back in the queue; accounting's REQUEUED is the run before.
_BACK_IN_QUEUE = {"REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT", "RESV_DEL_HOLD"}
_MAX_GPUS_PER_NODE = 1024
_GPU_INDICES = re.compile(r"(?:^|,)gpu(?::[^,()]*+)?\(IDX:([\d,-]++)\)", re.IGNORECASE)


def queue_state(state: str) -> str:
    return "PENDING" if state in _BACK_IN_QUEUE else "RUNNING" if state == "RESIZING" else state


def typed_id(raw_id: int, array: tuple[int, str] | None, component: tuple[int, int] | None) -> str:
    """`array` is the array's id and an index or a range; `component` is the leader's id and an offset."""
    if array is not None:
        parent, tasks = array
        return f"{parent}_{tasks}" if tasks.isdecimal() else f"{parent}_[{tasks}]"
    return str(raw_id) if component is None else f"{component[0]}+{component[1]}"


def real_times(
    state: str, has_nodes: bool, start: int | None, end: int | None
) -> tuple[int | None, int | None]:
    """Start and end, without forecasts or the start that Slurm gives a job cancelled in the queue."""
    return start if has_nodes and state != "PENDING" else None, end if state in ENDED_STATES else None


def suspended_seconds(
    state: str, start: int | None, switched_at: int | None, ran_s: int | None
) -> int | None:
    """`switched_at` is the latest suspension or resumption, and `ran_s` the run time until then."""
    if start is None or state == "SUSPENDED":
        return None
    if switched_at is None:
        return 0
    return None if ran_s is None else max(0, switched_at - start - ran_s)


def parse_gpu_indices(gres: str) -> tuple[int, ...]:
    with suppress(ValueError):
        indices = parse_id_list(",".join(_GPU_INDICES.findall(gres)))
        if len(indices) <= _MAX_GPUS_PER_NODE:
            return indices
    raise ValueError("does not list a node's GPUs, as in gpu:2(IDX:0-1)")
