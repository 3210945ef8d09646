"""The route that takes the agents' samples. It is bare ASGI, and answers only after the commit."""

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from jobgauge.model.batch import Batch, decode_batch
from jobgauge.server.auth import bearer_token
from jobgauge.server.group_commit import GroupCommit
from jobgauge.server.receiving.admission import Admission
from jobgauge.server.receiving.tokens import KnownTokens
from jobgauge.server.transport.headers import header
from jobgauge.slurm.hostlist import names_host
from jobgauge.store.access import Identity
from jobgauge.store.samples.frames import UnknownLayoutError
from jobgauge.store.store import Store


class Ingest:
    def __init__(self, store: Store, admission: Admission) -> None:
        self._store, self._admission = store, admission
        self._tokens = KnownTokens(store.credentials, self._agent_with)
        self._commits = GroupCommit(store.add_samples)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sender = await self._tokens.holder(bearer_token(header(scope, b"authorization")))
        with self._admission.room_for(scope) as room:
            try:
                batch = decode_batch(await room.read(receive))
            except ClientDisconnect:
                return
            refusal = await self._commits.add(_permitted(batch, sender))
        if refusal is not None:
            raise HTTPException(409 if isinstance(refusal, UnknownLayoutError) else 400, str(refusal))
        await send({"type": "http.response.start", "status": 204, "headers": []})
        await send({"type": "http.response.body"})

    def _agent_with(self, token: str) -> Identity:
        sender = self._store.credentials.identify("token", token)
        if sender is None:
            raise HTTPException(401, "the token is unknown or revoked", {"WWW-Authenticate": "Bearer"})
        if sender.role != "agent":
            raise HTTPException(403, "only an agent's token can write samples")
        return sender


def _permitted(batch: Batch, sender: Identity) -> Batch:
    if sender.hosts is not None and not names_host(sender.hosts, batch.node):
        raise HTTPException(403, f"this token cannot write for node {batch.node}")
    if sender.cluster is not None and batch.cluster not in (None, sender.cluster):
        raise HTTPException(403, f"this token cannot write for cluster {batch.cluster}")
    return batch._replace(cluster=sender.cluster or batch.cluster, is_bound=sender.hosts is not None)
