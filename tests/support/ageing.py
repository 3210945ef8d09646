"""Jobs with samples, and what housekeeping makes of them some days later."""

from collections import deque
from math import inf

from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.model.retention import RetentionSettings
from jobgauge.server.background.housekeeping import ageing
from jobgauge.store.samples.compaction import compact
from tests.support.jobs import GIB, START

DAY = 86_400


def job_batch(seconds, node="node1", job=100, start=START):
    """Of a job that keeps 8 CPUs busy for 1,800 s and then idles. It uses 1 GiB, but 31 GiB at 1,830 s."""
    packed = [
        Sample(
            (start + second) * 1000,
            {
                SeriesKey("cpu_time", job=job): 8 * min(second, 1800),
                SeriesKey("mem_used", job=job): (31 if second == 1830 else 1) * GIB,
                SeriesKey("mem_high_water", job=job): (31 if second >= 1830 else 1) * GIB,
                SeriesKey("cpu_load"): second % 60,
            },
        ).pack()
        for second in seconds
    ]
    return Batch(node, tuple(frame for _, frame in packed), None, (packed[0][0],))


def keep_house_after(days, store, **retention):
    """Nodes stay unless asked for, since the store remembers those that it has just heard."""
    now, retention = int(START + days * DAY), {"nodes_delete_days": inf, **retention}
    compact(store.database, now * 1000)
    deque(ageing(store, Limits(), RetentionSettings(**retention), now), 0)
