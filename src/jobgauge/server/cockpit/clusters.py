"""The routes of clusters, and of the documents that a site keeps on its nodes."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response

from jobgauge.clustercockpit.bodies import decode
from jobgauge.clustercockpit.cluster_answer import with_derived_lists
from jobgauge.clustercockpit.job_figures import site_cluster
from jobgauge.model.frames import is_name
from jobgauge.model.text import quoted
from jobgauge.server.cockpit.callers import JobReader, JobWriter, NodeReader, check_binding
from jobgauge.server.cockpit.exchange import Body, answer
from jobgauge.server.this_site import ThisSite
from jobgauge.store.jobs.cluster_configs import read_cluster_configs
from jobgauge.store.jobs.node_states import put_machine_state, read_machine_state
from jobgauge.store.queries.cockpit_search import clusters_with_jobs

router = APIRouter(prefix="/api")


@router.get("/clusters/")
def clusters(site: ThisSite, caller: JobReader, cluster: str = "") -> Response:
    with site.store.database.read() as connection:
        configs = read_cluster_configs(connection)
        names = configs.keys() | clusters_with_jobs(connection, caller)
    if cluster and cluster not in names:
        raise HTTPException(400, f"there is no cluster {quoted(cluster)}")
    described = (
        site_cluster(configs.get(name)).document | {"name": name}
        for name in ([cluster] if cluster else sorted(names))
    )
    return answer({"clusters": list(map(with_derived_lists, described))})


@router.get("/machine_state/{cluster}/{host}")
def machine_state(site: ThisSite, caller: NodeReader, cluster: str, host: str) -> Response:
    with site.store.database.read() as connection:
        found = read_machine_state(connection, cluster, host)
    if found is None:
        raise HTTPException(404, f"no state of {quoted(host)} has been stored")
    return Response(found, media_type="application/json")


@router.api_route("/machine_state/{cluster}/{host}", methods=["PUT", "POST"])
def store_machine_state(site: ThisSite, caller: JobWriter, cluster: str, host: str, body: Body) -> Response:
    check_binding(caller, cluster, host)
    if not (is_name(cluster) and is_name(host)):
        raise HTTPException(400, "that is no name of a cluster or a host; nothing was stored")
    decode(body, Any)
    with site.store.database.write() as connection:
        put_machine_state(connection, cluster, host, body)
    return Response(status_code=201)
