"""Posts batches to the server."""

from __future__ import annotations

import http.client
import re
import ssl
from contextlib import ExitStack, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from jobgauge.model.batch import SAMPLES_PATH, Batch, encode_batch
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import quoted

_TIMEOUT_S = 20
_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}


class Answer(NamedTuple):
    status: int
    text: str  # its start
    date: str
    retry_after_s: int  # or 0


class Uplink:
    """Uses no proxy and follows no redirect, so the token goes to the named server alone."""

    def __init__(self, server: str, token: str, timeout_s: float = _TIMEOUT_S) -> None:
        try:
            url = urlsplit(server)
            if url.scheme not in _CONNECTIONS or not url.hostname:
                raise ValueError("it must start with http:// or https://")
            # http.client would refuse these only at each send.
            if not re.fullmatch("[!-~]*", url.hostname.encode("idna").decode() + url.path):
                raise ValueError("it holds a space or a character that must be escaped")
            connection = _CONNECTIONS[url.scheme]
            # Given no port, it would take the end of an IPv6 address for one.
            port = connection.default_port if url.port is None else url.port
            self._connection = connection(url.hostname, port, timeout=timeout_s)
        except (ValueError, http.client.InvalidURL) as error:
            raise BadInputError(f"{quoted(server)} is not a server's address: {error}") from error
        if not (token.isascii() and token.isprintable()):
            raise BadInputError("the token holds characters that no token has")
        self.server = server
        self._path = url.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/octet-stream"}

    def post(self, batch: Batch) -> Answer:
        """Raises OSError where there is none."""
        return self._ask("POST", SAMPLES_PATH, encode_batch(batch), self._headers)

    def health(self) -> Answer:
        return self._ask("GET", "/healthz", None, {})

    def _ask(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Answer:
        """Keeps the connection, as a TLS handshake costs as much as a sample. Asking twice is harmless."""
        if self._connection.sock is not None:
            with suppress(ConnectionError, ssl.SSLError):  # the server has closed it meanwhile
                return self._ask_once(method, path, body, headers)
        return self._ask_once(method, path, body, headers)

    def _ask_once(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Answer:
        with ExitStack() as unless_reusable:
            unless_reusable.callback(self.close)
            try:
                self._connection.request(method, self._path + path, body, headers)
                response = self._connection.getresponse()
                text = response.read(300).decode(errors="replace")
            except http.client.RemoteDisconnected:  # also an OSError, and clear as it is
                raise
            except http.client.HTTPException as error:
                raise OSError(f"the answer is not HTTP: {error!r}") from error
            is_busy = response.status == http.client.TOO_MANY_REQUESTS and response.isclosed()
            if is_busy or response.status == http.client.NO_CONTENT:
                response.close()
                unless_reusable.pop_all()
            wait = response.getheader("Retry-After", "").strip()
            wait_s = int(wait[:9]) if wait.isdecimal() else 0
            return Answer(response.status, text, response.getheader("Date", ""), wait_s)

    def close(self) -> None:
        self._connection.close()
