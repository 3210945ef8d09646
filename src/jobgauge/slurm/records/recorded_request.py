"""A job's request, from what the controller recorded of it."""

from jobgauge.model.request import Request
from jobgauge.slurm.spelling.gres import parse_gres


def recorded_request(
    tres_per: dict[str, str | None],
    cpus_per_tres: str | None,
    memory_per_tres: str | None,
    *,
    sets_memory: bool | None,
    is_exclusive: bool | None,
    tasks_per_node: int | None,
    tasks_per_gpu: int | None,
    names_nodes: bool,
) -> Request:
    """`tres_per` holds the GRES lists by unit: job, node, socket and task."""
    per_job, per_node, per_socket, per_task = lists = [
        parse_gres(tres_per[unit]) for unit in ("job", "node", "socket", "task")
    ]
    # Slurm fills this in from DefMemPerGPU too, and counts neither case as a request for memory.
    is_per_gpu = bool(parse_gres(memory_per_tres).gpus) and not sets_memory
    return Request(
        sets_memory=None if is_per_gpu else sets_memory,
        memory_option="mem-per-gpu" if is_per_gpu else None,
        is_exclusive=is_exclusive,
        tasks_per_node=tasks_per_node or None,
        tasks_per_gpu=tasks_per_gpu or None,
        cpus_per_gpu=parse_gres(cpus_per_tres).gpus,
        names_nodes=names_nodes or None,
        gpu_type=next(filter(None, (one.gpu_type for one in lists)), None),
        gpus_per_job=per_job.gpus,
        gpus_per_node=per_node.gpus,
        gpus_per_socket=per_socket.gpus,
        gpus_per_task=per_task.gpus,
        other_gres=per_node.others,
    )
