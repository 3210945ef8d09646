"""What the routes share: a request's body, the job that it names, and the answer."""

from typing import Annotated

import msgspec
from fastapi import Depends, HTTPException, Path, Request, Response
from sqlalchemy import Connection
from starlette.requests import ClientDisconnect

from jobgauge.clustercockpit.bodies import JobKey
from jobgauge.model.job import Job
from jobgauge.server.api.common import MAX_ID
from jobgauge.store.access import Caller
from jobgauge.store.queries.cockpit_search import Search, find_by_id, find_started

NO_SUCH_JOB = "there is no job with this id that you may see"
PublicId = Annotated[int, Path(alias="id", ge=0, le=MAX_ID)]


async def _body(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect as error:
        raise HTTPException(400, "the body was cut off; nothing was stored") from error


# After the caller among a route's parameters, so that a stranger's body is never read.
Body = Annotated[bytes, Depends(_body)]


def answer(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def job_with_id(connection: Connection, caller: Caller, public_id: int, status: int) -> tuple[int, Job]:
    """Each route has its own `status` for a job that is missing, or is another's."""
    found = find_by_id(connection, caller, public_id)
    if found is None:
        raise HTTPException(status, NO_SUCH_JOB)
    return found


def job_with_key(connection: Connection, caller: Caller, key: JobKey) -> int:
    """The latest run that fits."""
    given = {"raw_id": key.job_id, "cluster": key.cluster or None, "start_time": key.start_time or None}
    search = Search({column: [value] for column, value in given.items() if value is not None})
    for run_id in find_started(connection, caller, search, limit=1):
        return run_id
    raise HTTPException(422, f"there is no job {key.job_id} that you may see")
