"""The routes to which cc-slurm-adapter reports."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, HTTPException, Response

from jobgauge.server.cockpit.callers import JobWriter
from jobgauge.server.cockpit.documents import document
from jobgauge.server.cockpit.exchange import Body, answer
from jobgauge.server.receiving import job_events
from jobgauge.server.this_site import ThisSite
from jobgauge.store.jobs.reported_runs import NoChangeError

router = APIRouter(prefix="/api")


@router.api_route("/jobs/start_job/", methods=["POST", "PUT"])
def start_job(site: ThisSite, caller: JobWriter, body: Body) -> Response:
    with _as_statuses():
        job_events.start_job(site.store, body, caller.identity.cluster)
    return answer({"msg": "success"}, 201)


@router.api_route("/jobs/stop_job/", methods=["POST", "PUT"])
def stop_job(site: ThisSite, caller: JobWriter, body: Body) -> Response:
    with _as_statuses():
        run_id = job_events.stop_job(site.store, body, caller.identity.cluster)
    with site.store.database.read() as connection:
        return answer(document(connection, caller, run_id))


@router.api_route("/nodestate/", methods=["POST", "PUT"])
@router.post("/healthcheck")
@router.post("/healthcheck/")
def node_states(site: ThisSite, caller: JobWriter, body: Body) -> Response:
    with _as_statuses():
        job_events.report_node_states(site.store, body, caller.identity.cluster)
    return Response()


@contextmanager
def _as_statuses() -> Iterator[None]:
    try:
        yield
    except NoChangeError as error:
        # Also for the stop of an unknown job: the adapter takes 422 for done, but would repeat after a 404.
        raise HTTPException(422, str(error)) from error
    except job_events.OtherClusterError as error:
        raise HTTPException(403, str(error)) from error
