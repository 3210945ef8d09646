"""A whole cluster in real time: its agents, its follower, and someone who opens jobs' pages."""

import asyncio
import statistics
import time
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice

from sqlalchemy import func, select

from benchmarks.load.cluster import INTERVAL_S
from benchmarks.load.processes import cpu_s, own_cpu_s, peak_bytes, written_bytes
from benchmarks.load.sender import Sender
from benchmarks.load.server import Server
from benchmarks.targets.rows import Bench, Row, progress, require
from benchmarks.targets.steady_state import Minutes, prepare
from jobgauge.server.background.housekeeping import finished_before_ms
from jobgauge.store.samples.compaction import due_periods
from jobgauge.store.samples.reading import AGENTS
from jobgauge.store.store import Store

_POLL_S, _RUN_TIMES_PER_POLL = 10, 200  # as the follower has them
_BETWEEN_PAGES_S, _LOOK_AT_MEMORY_S = 1, 0.1
_ARCHIVED_WITHIN_S = 60
_WAITING = b"The first ones are on their"  # of a page that has no figures yet


@dataclass
class Observed:
    delays_s: list[float] = field(default_factory=list)  # of the agents' requests
    refusals: int = 0
    pages: list[tuple[float, str]] = field(default_factory=list)  # seconds, and of which job
    waiting_pages: int = 0
    peak_bytes: int = 0
    serving_cores: float = 0
    cores: float = 0
    senders_cores: float = 0
    written_bytes_per_s: float = 0
    due_hours: int = 0  # of single nodes, for compaction
    hours_left: int = 0
    unarchived: int = 0

    @property
    def is_sustained(self) -> bool:
        return max(self.delays_s) < INTERVAL_S and not self.hours_left and not self.unarchived


def measure_memory(bench: Bench) -> list[Row]:
    nodes = bench.scaled(1000, 4)
    seen, notes = run_cluster(bench, nodes, 2, is_worst_moment=True)
    figure = f"{seen.peak_bytes / 1e6:.0f} MB"
    return [Row(f"{nodes:,} nodes", figure, "under 500 MB", seen.peak_bytes < 500e6, notes)]


def measure_sustained(bench: Bench) -> list[Row]:
    nodes = bench.scaled(10_000, 4)
    seen, notes = run_cluster(bench, nodes, 4 if bench.scale >= 1 else 1, is_worst_moment=False)
    slowest_s = max(seen.pages)[0]
    verdict = "sustained" if seen.is_sustained else "not sustained"
    figure = f"{verdict}, on {seen.cores:.2f} cores; pages within {slowest_s:.2f} s"
    is_met = seen.is_sustained and slowest_s <= 1 and not seen.waiting_pages
    return [Row(f"{nodes:,} nodes", figure, "sustained; pages within 1 s", is_met, notes)]


def run_cluster(
    bench: Bench, nodes: int, ticks: int, is_worst_moment: bool, speed: float = 1
) -> tuple[Observed, tuple[str, ...]]:
    server = Server(bench.scratch)
    with closing(server.open_store()) as store:
        minutes = prepare(store, nodes, ticks, is_worst_moment)
        due_before_ms = finished_before_ms(time.time())
        due_hours = _due_hours(store, due_before_ms)
    progress(f"sending for {ticks * INTERVAL_S / speed:.0f} s")
    with server:
        server.get(f"/jobs/{minutes.watched[0].id}")  # the first compiles the templates
        seen = asyncio.run(_Run(server, minutes, speed).observe())
        seen.unarchived = server.unarchived(minutes.cluster.ticks[-1] - _ARCHIVED_WITHIN_S)
    sent = sum(len(post.batch.frames) for of_node in minutes.posts for post in of_node if post.batch)
    with closing(server.open_store()) as store:
        seen.due_hours, seen.hours_left = due_hours, _due_hours(store, due_before_ms)
        with store.database.read() as connection:
            held = connection.scalar(
                select(func.count()).where(AGENTS.frames.c.time_ms > minutes.start * 1000)
            )
    # Once in an hour, compaction may have taken these frames too.
    require(
        held == sent or finished_before_ms(time.time()) > minutes.start * 1000, f"{held} of {sent} frames"
    )
    return seen, _notes(minutes, seen)


def _due_hours(store: Store, before_ms: int) -> int:
    return sum(map(len, due_periods(store.database, AGENTS, before_ms)))


class _Run:
    """The cluster's clock is behind the real one by as long as it took to prepare."""

    def __init__(self, server: Server, minutes: Minutes, speed: float) -> None:
        self._server, self._minutes, self._speed = server, minutes, speed
        self._began, self._seen, self._is_over = time.time(), Observed(), False

    async def observe(self) -> Observed:
        pid = self._server.pid
        serving_s, whole_s, senders_s = own_cpu_s(pid), cpu_s(pid), time.process_time()
        written = written_bytes(pid)
        async with asyncio.TaskGroup() as tasks:
            for work in (self._send, self._follow, self._open_pages, self._watch_memory):
                tasks.create_task(work())
        spent_s = time.time() - self._began
        self._seen.serving_cores = (own_cpu_s(pid) - serving_s) / spent_s
        self._seen.cores = (cpu_s(pid) - whole_s) / spent_s
        self._seen.senders_cores = (time.process_time() - senders_s) / spent_s
        self._seen.written_bytes_per_s = (written_bytes(pid) - written) / spent_s
        return self._seen

    def _now(self) -> int:
        return self._minutes.start + int((time.time() - self._began) * self._speed)

    async def _send(self) -> None:
        posts, tick_s = self._minutes.posts, INTERVAL_S / self._speed

        async def as_agent(node: int) -> None:
            for tick, post in enumerate(posts[node]):
                await sender.post(node, post, self._began + (tick + (node + 1) / len(posts)) * tick_s)

        with closing(Sender(self._server.frames)) as sender:
            await asyncio.gather(*map(as_agent, range(len(posts))))
        self._seen.delays_s, self._seen.refusals = sender.tally.delays_s, sender.tally.refusals
        self._is_over = True

    async def _follow(self) -> None:
        """Reports the jobs that began or ended, and the run times of some others."""
        bookings, told = self._minutes.cluster.bookings, self._minutes.start - 1
        in_turn, per_poll = cycle(bookings), min(len(bookings), _RUN_TIMES_PER_POLL)
        while not self._is_over:
            now = min(self._now(), self._minutes.cluster.ticks[-1])
            news = {one for one in bookings if told < one.start <= now or told < one.end <= now}
            news.update(one for one in islice(in_turn, per_poll) if one.start <= now < one.end)
            await asyncio.to_thread(self._server.report, [booking.as_job(now) for booking in news])
            told = now
            while not self._is_over and self._now() < told + _POLL_S:
                await asyncio.sleep(0.1)

    async def _open_pages(self) -> None:
        def open_page(job: int) -> tuple[float, bytes]:
            began = time.perf_counter()
            page = self._server.get(f"/jobs/{job}")
            return time.perf_counter() - began, page

        for booking in cycle(self._minutes.watched):
            spent_s, page = await asyncio.to_thread(open_page, booking.id)
            require(_WAITING in page or b"flops_any" in page, f"the page of job {booking.id} has no charts")
            hours = (self._now() - booking.start) / 3600
            self._seen.pages.append((spent_s, f"{len(booking.nodes)} nodes and {hours:.1f} h"))
            self._seen.waiting_pages += _WAITING in page
            if self._is_over:
                return
            await asyncio.sleep(_BETWEEN_PAGES_S)

    async def _watch_memory(self) -> None:
        while not self._is_over:
            self._seen.peak_bytes = max(self._seen.peak_bytes, peak_bytes(self._server.pid))
            await asyncio.sleep(_LOOK_AT_MEMORY_S)


def _notes(minutes: Minutes, seen: Observed) -> tuple[str, ...]:
    (slowest_s, slowest), pages_s = max(seen.pages), [seconds for seconds, _ in seen.pages]
    return (
        f"{len(seen.delays_s):,} requests: median {statistics.median(seen.delays_s) * 1000:.0f} ms, "
        f"slowest {max(seen.delays_s):.1f} s, {seen.refusals} answers of 429 or 503",
        f"{len(pages_s)} pages: median {statistics.median(pages_s):.2f} s, slowest {slowest_s:.2f} s for "
        f"{slowest}, {sum(s > 1 for s in pages_s)} over 1 s, {seen.waiting_pages} without figures yet",
        f"{seen.cores:.2f} cores, of which {seen.serving_cores:.2f} for requests, and "
        f"{seen.peak_bytes / 1e6:.0f} MB. The sender took {seen.senders_cores:.2f} of the same cores",
        f"{seen.written_bytes_per_s / 1e6:.1f} MB/s were written to disk",
        f"{seen.hours_left} of {seen.due_hours} node-hours were left to compact, and {seen.unarchived} of "
        f"{len(minutes.ending)} ended jobs had waited over {_ARCHIVED_WITHIN_S} s for their archive",
    )
