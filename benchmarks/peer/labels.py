"""How the peer names a simulated node's series."""

from benchmarks.load.schedule import CLUSTER, node_name
from jobgauge.model.frames import SeriesKey

Labels = tuple[tuple[str, str], ...]
NAMES = ("cluster", "hostname", "type", "type_id", "device", "job")


def labels_of(key: SeriesKey, node: int) -> Labels:
    """A thread's series carry no job. That spares the peer 900 new series at each job's start."""
    job = "" if key.job is None or key.scope == "hwthread" else str(key.job)
    values = (CLUSTER, node_name(node), key.scope, key.scope_id, key.device.replace(" ", "_"), job)
    return tuple((name, value) for name, value in zip(NAMES, values, strict=True) if value)
