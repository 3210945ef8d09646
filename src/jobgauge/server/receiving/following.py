"""The route of `jobgauge follow`."""

import time

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from jobgauge.model.errors import BadInputError
from jobgauge.server.api.common import answers, as_json
from jobgauge.server.auth import scheduler
from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.this_site import ThisSite
from jobgauge.slurm.following.cancelling import CANCELLING_PATH, CancelOrder, CancelOutcome
from jobgauge.slurm.following.delivery import FOLLOWING_PATH, Receipt, Resumption, decode_delivery

router = APIRouter(prefix="/api/v1", dependencies=[Depends(scheduler)])


def _takes(*json_types: str) -> dict[str, object]:
    """The bodies are no public format, so only their kind is declared."""
    return {
        "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": json_types}}}}
    }


@router.get(FOLLOWING_PATH, responses=answers(Resumption))
def resumption(site: ThisSite, cluster: str) -> Response:
    """Where `jobgauge follow` left off. Needs a scheduler's token."""
    return as_json(StoreDestination(site, cluster).resume())


@router.post(FOLLOWING_PATH, responses=answers(Receipt), openapi_extra=_takes("object"))
async def take_delivery(request: Request, site: ThisSite, cluster: str) -> Response:
    """Stores what `jobgauge follow` has read. Needs a scheduler's token."""
    try:
        body = await request.body()
    except ClientDisconnect:
        return Response(status_code=400)
    return as_json(await run_in_threadpool(_store, StoreDestination(site, cluster), body, cluster))


@router.post(CANCELLING_PATH, responses=answers(CancelOrder | None), openapi_extra=_takes("object", "null"))
async def cancelling(request: Request, site: ThisSite, cluster: str) -> Response:
    """A body of null asks for an order. Any other tells how one went."""
    try:
        outcome = msgspec.json.decode(await request.body(), type=CancelOutcome | None)
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
        raise BadInputError(f"the body is not what `jobgauge follow` sends: {error}") from error
    destination = StoreDestination(site, cluster)
    if outcome is None:
        return as_json(await run_in_threadpool(destination.next_order))
    await run_in_threadpool(destination.tell_outcome, outcome)
    return as_json(None)


def _store(destination: StoreDestination, body: bytes, cluster: str) -> Receipt:
    delivery = decode_delivery(body, cluster, int(time.time()))
    if delivery.jobs:
        destination.record(list(delivery.jobs))
    if delivery.submitted:
        destination.record_submitted(list(delivery.submitted))
    return destination.report(delivery.status) if delivery.status else Receipt([])
