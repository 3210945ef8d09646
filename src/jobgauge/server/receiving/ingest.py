"""The route that takes the agents' samples. It is bare ASGI, and answers only after the commit."""

import time
from typing import Any, TypedDict

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from jobgauge.model.batch import Batch, NewerBatchError, decode_batch
from jobgauge.model.errors import BadInputError
from jobgauge.server.auth import bearer_token
from jobgauge.server.receiving.admission import Admission
from jobgauge.server.receiving.group_commit import GroupCommit
from jobgauge.server.receiving.tokens import KnownTokens
from jobgauge.server.transport.express import Done, ExpressRequest
from jobgauge.server.transport.headers import header
from jobgauge.slurm.spelling.hostlist import names_host
from jobgauge.store.access import Identity
from jobgauge.store.samples.registry import UnknownLayoutError
from jobgauge.store.store import Store


class _Header(TypedDict, total=False):
    node: Any
    cluster: Any
    layouts: list[msgspec.Raw]  # parsed off the event loop, and only if the store lacks them
    topology: Any
    gaps: Any
    sent_ms: Any


_read_header = msgspec.json.Decoder(_Header).decode


class Ingest:
    def __init__(self, store: Store, admission: Admission) -> None:
        self._store, self._admission = store, admission
        self._tokens = KnownTokens(store.credentials, self._agent_with)
        self._commits = GroupCommit(store.add_samples)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_ms = int(time.time() * 1000)
        sender = await self._tokens.holder(bearer_token(header(scope, b"authorization")))
        with self._admission.room_for(scope) as room:
            try:
                batch = decode_batch(await room.read(receive), _read_header)
            except NewerBatchError as error:
                raise HTTPException(415, str(error)) from error
            except ClientDisconnect:
                return
            refusal = await self._commits.add(_permitted(batch, sender, received_ms))
        if isinstance(refusal, UnknownLayoutError):
            raise HTTPException(409, str(refusal))
        if refusal is not None:
            raise refusal
        await send({"type": "http.response.start", "status": 204, "headers": []})
        await send({"type": "http.response.body"})

    def take(self, request: ExpressRequest, done: Done) -> None:
        """For an ExpressRoute."""
        sender, size = self._tokens.at_hand(request.token), len(request.body)
        if sender is None or not self._admission.has_room(size, self._admission.bytes):
            done(False)
            return
        try:
            batch = _permitted(decode_batch(request.body, _read_header), sender, int(time.time() * 1000))
        except (BadInputError, HTTPException):
            done(False)
            return
        self._admission.hold_until(self._commits.add(batch), size, done)

    def _agent_with(self, token: str) -> Identity:
        sender = self._store.credentials.identify("token", token)
        if sender is None:
            raise HTTPException(401, "the token is unknown or revoked", {"WWW-Authenticate": "Bearer"})
        if sender.role != "agent":
            raise HTTPException(403, "only an agent's token can write samples")
        return sender


def _permitted(batch: Batch, sender: Identity, received_ms: int) -> Batch:
    if sender.hosts is not None and not names_host(sender.hosts, batch.node):
        raise HTTPException(403, f"this token cannot write for node {batch.node}")
    if sender.cluster is not None and batch.cluster not in (None, sender.cluster):
        raise HTTPException(403, f"this token cannot write for cluster {batch.cluster}")
    cluster, is_bound = sender.cluster or batch.cluster, sender.hosts is not None
    return batch._replace(cluster=cluster, is_bound=is_bound, received_ms=received_ms)
