"""Whether jobs and samples come in, and whether the store keeps up."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from jobgauge import __version__
from jobgauge.analysis.wording import counted, duration, size
from jobgauge.server.background.store_destination import accounted_until
from jobgauge.server.nodes.troubles import troubles_of_agents
from jobgauge.server.site import Site
from jobgauge.store.samples.nodes import SILENT_AFTER_S
from jobgauge.store.shards.states import ShardState, shard_states
from jobgauge.store.store import Store

_LITTLE_ROOM_BYTES = 1 << 30
_LARGE_BACKLOG = 10_000


@dataclass(frozen=True)
class FollowerHealth:
    cluster: str
    last_poll: int | None  # None if there was none since the server started
    accounted_until: int | None
    is_silent: bool
    problems: tuple[str, ...]


@dataclass(frozen=True)
class StoreHealth:
    database_bytes: int
    free_bytes: int | None
    runs_to_analyse: int
    nodes: int
    silent_nodes: int
    last_sample: int | None
    shards: list[ShardState]


@dataclass(frozen=True)
class Health:
    version: str
    problems: list[str]
    followers: list[FollowerHealth]
    store: StoreHealth
    prometheus_is_up: bool | None  # None until it is asked


def health_of(site: Site) -> Health:
    now, accounted, store = time.time(), accounted_until(site.store), store_health(site.store)
    polls, prometheus = site.polls(), site.prometheus_health()
    followers = [
        FollowerHealth(
            cluster,
            polls[cluster].time if cluster in polls else None,
            accounted.get(cluster),
            now - (polls[cluster].time if cluster in polls else site.started_at) > SILENT_AFTER_S,
            polls[cluster].problems if cluster in polls else (),
        )
        for cluster in sorted({*accounted, *polls})
    ]
    is_up = None if prometheus is None else not prometheus.problem
    return Health(__version__, list(_problems(site, followers, store)), followers, store, is_up)


def store_health(store: Store) -> StoreHealth:
    now = time.time()
    latest = [node.last_sample_ms // 1000 for node in store.all_nodes()]
    return StoreHealth(
        database_bytes=store.database.size_bytes(),
        free_bytes=store.database.free_bytes(),
        runs_to_analyse=store.count_stale_runs(),
        nodes=len(latest),
        silent_nodes=sum(now - moment > SILENT_AFTER_S for moment in latest),
        last_sample=max(latest, default=None),
        shards=shard_states(store.database),
    )


def _problems(site: Site, followers: list[FollowerHealth], store: StoreHealth) -> Iterator[str]:
    silence = f"for over {duration(SILENT_AFTER_S)}"
    if store.free_bytes is not None and store.free_bytes < _LITTLE_ROOM_BYTES:
        yield f"The data folder's disk has only {size(store.free_bytes)} free."
    yield from (
        f"Shard {one.number} at {one.address} is down: {one.problem}" for one in store.shards if one.problem
    )
    yield from (
        f"The follower of {one.cluster} has been silent {silence}." for one in followers if one.is_silent
    )
    yield from (f"Slurm on {problem}" for problem in site.slurm_problems())
    if (prometheus := site.prometheus_health()) and prometheus.problem:
        yield f"Prometheus: {prometheus.problem}"
    if store.silent_nodes:
        yield f"{store.silent_nodes:,} of {counted(store.nodes, 'node')} sent no sample {silence}."
    yield from troubles_of_agents(site.store.database)
    if store.runs_to_analyse > _LARGE_BACKLOG:
        yield f"{store.runs_to_analyse:,} runs wait for analysis, so lists and totals lag behind."
