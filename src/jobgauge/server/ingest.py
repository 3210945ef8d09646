"""The route that takes samples. It is bare ASGI, and concurrent requests share one commit."""

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from jobgauge.model.batch import Batch, decode_batch
from jobgauge.server.auth import bearer_token
from jobgauge.server.group_commit import GroupCommit
from jobgauge.slurm.hostlist import expand_hosts
from jobgauge.store.access import Identity
from jobgauge.store.samples.frames import UnknownLayoutError
from jobgauge.store.store import Store


class Ingest:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._commits = GroupCommit(store.add_samples)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        token = bearer_token(request.headers.get("authorization", ""))
        sender = await run_in_threadpool(self._store.credentials.identify, "token", token)
        if sender is None:
            raise HTTPException(401, "the token is unknown or revoked", {"WWW-Authenticate": "Bearer"})
        if sender.role != "agent":
            raise HTTPException(403, "only an agent's token can write samples")
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        refusal = await self._commits.add(_permitted(decode_batch(body), sender))
        if refusal is not None:
            raise HTTPException(409 if isinstance(refusal, UnknownLayoutError) else 400, str(refusal))
        await Response(status_code=204)(scope, receive, send)


def _permitted(batch: Batch, sender: Identity) -> Batch:
    if sender.hosts is not None and batch.node not in expand_hosts(sender.hosts):
        raise HTTPException(403, f"this token cannot write for node {batch.node}")
    if sender.cluster is not None and batch.cluster not in (None, sender.cluster):
        raise HTTPException(403, f"this token cannot write for cluster {batch.cluster}")
    return batch._replace(cluster=sender.cluster or batch.cluster, is_bound=sender.hosts is not None)
