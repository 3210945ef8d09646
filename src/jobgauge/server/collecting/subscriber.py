"""Listens to NATS. This is the one module that needs the optional nats-py."""

import asyncio
import logging
import threading
from functools import partial

from nats.aio.client import Client
from nats.aio.msg import Msg

from jobgauge.clustercockpit.settings import NatsSettings
from jobgauge.model.text import printable
from jobgauge.server.collecting.deliveries import Deliveries, Delivery
from jobgauge.server.site import Site

log = logging.getLogger(__name__)

_MOST_PER_COMMIT = 256
_RETRY_S = 1
_LOOK_AT_STOP_S = 0.2
_PING_S = 20  # a broker that has vanished without a word is given up after three of these


def listen(site: Site, settings: NatsSettings, stop: threading.Event) -> None:
    logging.getLogger("nats").setLevel(logging.CRITICAL)  # it would repeat each failure with a traceback
    asyncio.run(_Subscriber(Deliveries(site, stop), settings).run(stop))


class _Subscriber:
    def __init__(self, deliveries: Deliveries, settings: NatsSettings) -> None:
        self._settings, self._deliveries, self._client = settings, deliveries, Client()
        # One queue for all subjects. While it is full, messages wait in the client, which has its own limit.
        self._queue: asyncio.Queue[Delivery] = asyncio.Queue(_MOST_PER_COMMIT)
        self._said: set[str] = set()
        self._is_leaving = False

    async def run(self, stop: threading.Event) -> None:
        """Also ends when the client gives up, as after a refused password. The server then starts it anew."""
        joining = asyncio.create_task(self._join())
        try:
            while not stop.is_set() and not (joining.done() and not joining.result()):
                await self._store_waiting()
                if self._client.is_closed:
                    await self._note_failure(self._client.last_error or ConnectionError("closed"))
                    break
        finally:
            self._is_leaving = True
            joining.cancel()
            if self._client.is_connected or self._client.is_reconnecting:
                await self._client.close()
        while not self._queue.empty():
            await self._store_waiting()

    async def _join(self) -> bool:
        try:
            await self._client.connect(
                self._settings.url.split(","),
                name="jobgauge",
                user_credentials=self._settings.credentials_file or None,
                max_reconnect_attempts=-1,
                reconnect_time_wait=_RETRY_S,
                ping_interval=_PING_S,
                error_cb=self._note_failure,
                disconnected_cb=self._note_loss,
                reconnected_cb=self._note_connection,
            )
            for subject, cluster in self._settings.metric_subjects.items():
                await self._client.subscribe(subject, cb=partial(self._receive, cluster))
            for subject in self._settings.event_subjects:
                await self._client.subscribe(subject, cb=partial(self._receive, None))
            await self._client.flush()
        except Exception as error:  # the library's own, the system's, and those of a file of credentials
            await self._note_failure(error)
            return False
        await self._note_connection()
        return True

    async def _receive(self, cluster: str | None, message: Msg) -> None:
        await self._queue.put(Delivery(message.subject, message.data, cluster))

    async def _store_waiting(self) -> None:
        try:
            waiting = [await asyncio.wait_for(self._queue.get(), _LOOK_AT_STOP_S)]
        except TimeoutError:
            return
        waiting += [self._queue.get_nowait() for _ in range(self._queue.qsize())]
        await asyncio.to_thread(self._deliveries.store, waiting)

    async def _note_connection(self) -> None:
        self._said.clear()
        url = self._client.connected_url  # without the password
        log.warning("NATS: listening at %s", f"{url.hostname}:{url.port}" if url else "the broker")

    async def _note_loss(self) -> None:
        if not self._is_leaving:
            log.warning("NATS: the connection is lost, and messages with it until it is back")

    async def _note_failure(self, error: Exception) -> None:
        """Once for each kind, since the client tries again every second."""
        if type(error).__name__ not in self._said:
            self._said.add(type(error).__name__)
            log.error("NATS: %s", printable(str(error).removeprefix("nats: ") or type(error).__name__))
