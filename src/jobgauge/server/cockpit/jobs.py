"""The routes that read jobs. They are served under /api and under /userapi."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from msgspec import Meta

from jobgauge.clustercockpit.bodies import decode
from jobgauge.clustercockpit.job_figures import site_cluster
from jobgauge.clustercockpit.job_metrics import NamedMetric, job_metrics
from jobgauge.model.catalogue import SCOPES
from jobgauge.model.run import Run
from jobgauge.model.text import quoted
from jobgauge.server.cockpit.callers import JobLister, JobReader
from jobgauge.server.cockpit.documents import document, documents
from jobgauge.server.cockpit.exchange import NO_SUCH_JOB, Body, PublicId, answer, job_with_id
from jobgauge.server.cockpit.filters import list_search, number
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Caller
from jobgauge.store.jobs.cluster_configs import read_cluster_configs
from jobgauge.store.queries.cockpit_search import Search, find_by_id, find_started

router = APIRouter()
MAX_JOBS_PER_ANSWER = 100_000
MAX_JOBS_WITH_METADATA = 10_000
_MAX_OFFSET = 2**62
_Names = Annotated[list[str], Meta(max_length=1000)]
_Values = Annotated[list[str] | None, Query()]


@router.get("/jobs/")
def job_list(request: Request, site: ThisSite, caller: JobLister) -> Response:
    query = request.query_params
    search = list_search(query)
    page, size = number("page", query.get("page", "1"), 1), query.get("items-per-page", "25")
    items = number("items-per-page", size, 1)
    with_metadata = query.get("with-metadata", "false") != "false"
    most = MAX_JOBS_WITH_METADATA if with_metadata else MAX_JOBS_PER_ANSWER
    with site.store.database.read() as connection:
        offset = min((page - 1) * items, _MAX_OFFSET)
        # The adapter asks for 9999999, and would take a cut list for the truth.
        if items > most and find_started(connection, caller, search, offset + most, 1):
            raise HTTPException(400, f"over {most} jobs match: ask for fewer with items-per-page")
        jobs = find_started(connection, caller, search, offset, items)
        listed = documents(connection, caller, jobs, with_metadata)
    return answer({"jobs": listed, "items": items, "page": page})


@router.get("/jobs/used_nodes")
def used_nodes(site: ThisSite, caller: JobReader, ts: str = "") -> Response:
    search = Search(states=["RUNNING"], within={"start_time": (0, number("ts", ts) - 1)})
    used: dict[str, set[str]] = {}
    with site.store.database.read() as connection:
        for job in find_started(connection, caller, search).values():
            used.setdefault(job.cluster or "", set()).update(job.node_names)
    return answer({"usedNodes": {cluster: sorted(hosts) for cluster, hosts in used.items()}})


@router.get("/jobs/{id}")
def whole_job(request: Request, site: ThisSite, caller: JobReader, public_id: PublicId) -> Response:
    run, meta = _find(site, caller, public_id)
    data: dict[str, dict[str, Any]] | None = None
    if request.query_params.get("all-metrics") == "true":
        data = {}
        for entry in _metrics(site, run):
            data.setdefault(entry.name, {})[entry.scope] = entry.metric
    return answer({"Meta": meta, "Data": data})


@router.post("/jobs/{id}")
def job_with_metrics(site: ThisSite, caller: JobReader, public_id: PublicId, body: Body) -> Response:
    names = decode(body, _Names | None) or ()
    run, meta = _find(site, caller, public_id)
    return answer({"Meta": meta, "Data": _metrics(site, run, names)})


@router.get("/jobs/metrics/{id}")
def metrics_of_job(
    site: ThisSite, caller: JobReader, public_id: PublicId, metric: _Values = None, scope: _Values = None
) -> Response:
    for name in scope or ():
        if name not in SCOPES:
            raise HTTPException(400, f"there is no scope {quoted(name)}")
    with site.store.database.read() as connection:
        found = find_by_id(connection, caller, public_id)
    if found is None:
        return answer({"data": None, "error": {"message": NO_SUCH_JOB}})
    metrics = _metrics(site, Run(found[1], (), found[0]), metric or (), scope or ["node"])
    return answer({"data": {"jobMetrics": metrics}, "error": None})


def _find(site: Site, caller: Caller, public_id: int) -> tuple[Run, dict[str, Any]]:
    with site.store.database.read() as connection:
        run_id, job = job_with_id(connection, caller, public_id, 422)
        return Run(job, (), run_id), document(connection, caller, run_id)


def _metrics(
    site: Site, run: Run, names: Sequence[str] = (), scopes: Sequence[str] = ()
) -> list[NamedMetric]:
    with site.store.database.read() as connection:
        cluster = site_cluster(read_cluster_configs(connection).get(run.job.cluster or ""))
    usual = ["core" if run.job.nodes == 1 else "node"]
    return job_metrics(run.job, site.store.series_of(run), cluster, names, scopes or usual)
