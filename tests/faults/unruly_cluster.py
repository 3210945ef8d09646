"""Nodes that send late, twice, out of order and by wrong clocks, and a ledger of what was acknowledged."""

import http.client
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.load.schedule import CLUSTER, Booking, node_name
from jobgauge.model.batch import SAMPLES_PATH, Batch, encode_batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.slurm.following.delivery import FOLLOWING_PATH, Delivery
from jobgauge.store.access import Identity

DAY_S, INTERVAL_S = 86_400, 30
TICKS_PER_STEP, TICKS_PER_JOB = 3, 12
THREADS = range(4)
JOB_NODES = (range(2), range(2, 3), range(3, 6))
WRONG_CLOCKS_S = {"ahead": 400 * DAY_S, "behind": -9000 * DAY_S}
COLLECTOR_NODE = "collected"  # it sends line protocol
NODES = (*map(node_name, range(JOB_NODES[-1].stop)), *WRONG_CLOCKS_S, COLLECTOR_NODE)
_LATE, _VERY_LATE, _TWICE = 0.25, 0.04, 0.1
_VERY_LATE_STEPS = 12  # by then its job is archived, and its hour may be compacted


class Key(NamedTuple):
    node: str
    metric: str
    scope_id: str
    job: int  # or 0
    time_ms: int


class UnrulyCluster:
    def __init__(self, store, seed):
        self._chance = random.Random(seed)
        self._agent, self._scheduler = (
            store.credentials.create_token(Identity(role)) for role in ("agent", "scheduler")
        )
        self._start = (int(time.time()) - 30 * DAY_S) // INTERVAL_S * INTERVAL_S
        self._tick = self._step = 0
        self._waiting = defaultdict(list)  # by node: the step from which a sample is due, and the sample
        self._unreported = []
        self.measured, self.acknowledged = {}, {}  # values by Key
        self.reported = []  # jobs
        self.answers = Counter()  # by status, which is None where there was none
        self.lacked_retry_after = 0

    def step(self, port):
        """Each node measures, and all send at once."""
        self._step += 1
        for _ in range(TICKS_PER_STEP):
            self._measure()
        self._send(port, self._step)

    def catch_up(self, port):
        """Whether all that was measured is acknowledged."""
        self._send(port, self._step + _VERY_LATE_STEPS)
        return not (self._unreported or len(self.acknowledged) < len(self.measured))

    def _measure(self):
        round_, place = divmod(self._tick, TICKS_PER_JOB)
        self._tick += 1
        now = self._start + self._tick * INTERVAL_S
        jobs = {}
        for lane, nodes in enumerate(JOB_NODES):
            job_id = 1 + round_ * len(JOB_NODES) + lane
            jobs |= dict.fromkeys(map(node_name, nodes), job_id)
            if place == TICKS_PER_JOB - 1:
                began = now - TICKS_PER_JOB * INTERVAL_S + 1
                self._unreported.append(Booking(began, now, nodes, THREADS, job_id).as_job(now))
        for node in NODES:
            sample = self._sample(1000 * (now + WRONG_CLOCKS_S.get(node, 0)), jobs.get(node))
            self.measured |= values_in(node, sample)
            luck = self._chance.random()
            delay = _VERY_LATE_STEPS if luck < _VERY_LATE else 2 if luck < _LATE else 0
            self._waiting[node].append((self._step + delay, sample))

    def _sample(self, time_ms, job):
        keys = [SeriesKey("cpu_load")]
        if job:
            keys += [SeriesKey("cpu_user", "hwthread", str(thread), job=job) for thread in THREADS]
        return Sample(time_ms, {key: self._chance.randrange(1000) / 10 for key in keys})

    def _send(self, port, step):
        due = {node: [one for one in self._waiting[node] if one[0] <= step] for node in NODES}
        due = {node: self._chance.sample(some, len(some)) for node, some in due.items() if some}
        with ThreadPoolExecutor(len(NODES)) as pool:
            answers = list(pool.map(lambda node: self._post_samples(port, node, due[node]), due))
        for node, answer in zip(due, answers, strict=True):
            if self._is_taken(answer):
                self._waiting[node] = [one for one in self._waiting[node] if one[0] > step]
                for _, sample in due[node]:
                    self.acknowledged |= values_in(node, sample)
                    if self._chance.random() < _TWICE:
                        self._waiting[node].append((self._step + self._chance.randint(1, 9), sample))
        if self._unreported:
            body = msgspec.json.encode(Delivery(tuple(self._unreported)))
            path = f"/api/v1{FOLLOWING_PATH}?cluster={CLUSTER}"
            if self._is_taken(_post(port, path, body, self._scheduler)):
                self.reported += self._unreported
                self._unreported = []

    def _post_samples(self, port, node, due):
        samples = [sample for _, sample in due]
        if node == COLLECTOR_NODE:
            return _post(port, f"/api/write?cluster={CLUSTER}", _as_lines(node, samples), self._agent)
        layouts, frames = zip(*(sample.pack() for sample in samples), strict=True)
        batch = Batch(node, frames, CLUSTER, tuple({one.id: one for one in layouts}.values()))
        return _post(port, SAMPLES_PATH, encode_batch(batch), self._agent)

    def _is_taken(self, answer):
        status = answer and answer.status
        self.answers[status] += 1
        assert status in (None, 200, 204, 429, 503), status
        if status in (429, 503):
            self.lacked_retry_after += not answer.getheader("Retry-After")
        return status in (200, 204)


def values_in(node, sample):
    return {
        Key(node, key.metric, key.scope_id, key.job or 0, sample.time_ms): float(np.float32(value))
        for key, value in sample.values.items()
    }


def _as_lines(node, samples):
    return "".join(
        f"{key.metric},hostname={node},type=node value={value} {sample.time_ms // 1000}\n"
        for sample in samples
        for key, value in sample.values.items()
    ).encode()


def _post(port, path, body, token):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        try:
            connection.request("POST", path, body, {"Authorization": f"Bearer {token}"})
            return connection.getresponse()
        except (ConnectionError, http.client.HTTPException):
            return None
