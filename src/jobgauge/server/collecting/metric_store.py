"""The routes by which a metric store is read. Their clients send a body with GET."""

import time
from collections import defaultdict
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Response

from jobgauge.clustercockpit.bodies import decode
from jobgauge.clustercockpit.cluster_json import NO_CLUSTER
from jobgauge.clustercockpit.sent_series import Units
from jobgauge.clustercockpit.store_queries import MAX_QUERIES, Answers, HealthCheck, Queries, Query, step_of
from jobgauge.model.errors import BadInputError
from jobgauge.server.cockpit.callers import NodeReader
from jobgauge.server.cockpit.exchange import Body, answer
from jobgauge.server.collecting.intake import known_clusters
from jobgauge.server.collecting.node_history import NodeHistory
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite

router = APIRouter(prefix="/api", include_in_schema=False)

_STEPS_UNTIL_DEGRADED = 5
_LOOK_BACK_MS = 3600_000  # from a node's last sample


@router.api_route("/query", methods=["GET", "POST"])
@router.api_route("/query/", methods=["GET", "POST"])
def query(site: ThisSite, _: NodeReader, body: Body) -> Response:
    asked: Queries = decode(body, Queries)
    nodes = _last_samples(site, asked.cluster)
    _check_count(len(nodes) * len(asked.for_all_nodes or ()))
    expanded = [Query(metric, node) for node in nodes for metric in asked.for_all_nodes or ()]
    by_host: dict[str, dict[int, Query]] = defaultdict(dict)
    for place, one in enumerate([*(asked.queries or ()), *expanded]):
        by_host[one.host][place] = one
    results, answers, units = {}, Answers(asked), _units(site, asked.cluster)
    span_ms = (asked.start * 1000, asked.end * 1000 - 1)
    with site.store.database.read() as connection:
        for host, own in by_host.items():
            is_known = host in nodes or host.partition(".")[0] in nodes
            history = NodeHistory(connection, asked.cluster, host, span_ms, units) if is_known else None
            for place, one in own.items():
                results[place] = answers.to(one, history.of(one.metric, one.type) if history else None)
    listed = [{"metric": one.metric, "host": one.host, "resolution": 0, "aggreg": False} for one in expanded]
    in_order = [results[place] for place in range(len(results))]
    return answer({"queries": listed, "results": in_order} if listed else {"results": in_order})


@router.get("/healthcheck")
@router.get("/healthcheck/")
def health(site: ThisSite, _: NodeReader, body: Body) -> Response:
    asked: HealthCheck = decode(body, HealthCheck)
    hosts, names = dict.fromkeys(asked.nodes or ()), list(dict.fromkeys(asked.metric_names or ()))
    _check_count(len(hosts) * len(names))
    nodes, units, now_ms = _last_samples(site, asked.cluster), _units(site, asked.cluster), time.time() * 1000
    found = {}
    with site.store.database.read() as connection:
        for host in hosts:
            history = None
            if last_ms := int(min(now_ms, nodes.get(host) or nodes.get(host.partition(".")[0], 0))):
                span_ms = (last_ms - _LOOK_BACK_MS, last_ms)
                history = NodeHistory(connection, asked.cluster, host, span_ms, units)
            found[host] = _health_of(history, names, now_ms)
    return answer(found)


@router.post("/free")
@router.post("/free/")
@router.api_route("/debug", methods=["GET", "POST"])
@router.api_route("/debug/", methods=["GET", "POST"])
def of_buffers(_: NodeReader) -> Response:
    raise HTTPException(501, "samples are on disk, with no buffers to free or to dump: /api/query reads them")


def _health_of(history: NodeHistory | None, names: list[str], now_ms: float) -> dict[str, Any]:
    missing, degraded = [], []
    for name in names:
        sent = history.of(name) if history else None
        if sent is None:
            missing.append(name)
        elif now_ms - sent.times_ms[-1] > _STEPS_UNTIL_DEGRADED * step_of(sent.times_ms) * 1000:
            degraded.append(name)
    faults = len(missing) + len(degraded)
    state = "failed" if history is None or 0 < faults == len(names) else "partial" if faults else "full"
    lists = msgspec.json.encode({"missing": missing, "degraded": degraded}).decode()
    return {"State": state, "HealthMetrics": lists}


def _last_samples(site: Site, cluster: str) -> dict[str, int]:
    latest: dict[str, int] = {}
    for node in site.store.all_nodes():
        if node.cluster in ("", cluster):
            latest[node.name] = max(node.last_sample_ms, latest.get(node.name, 0))
    return latest


def _units(site: Site, cluster: str) -> Units:
    return Units(site.collectors.units, known_clusters(site).get(cluster, NO_CLUSTER))


def _check_count(count: int) -> None:
    if count > MAX_QUERIES:
        raise BadInputError(f"these are over {MAX_QUERIES} pairs of node and metric: ask for less at a time")
