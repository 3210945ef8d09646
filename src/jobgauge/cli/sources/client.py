"""Asks a jobgauge server."""

from dataclasses import dataclass
from typing import TypeVar

import httpx2
import msgspec

from jobgauge.identity.munge import MUNGE_PATH, Challenge, MungeProof, ShortSession, make_credential
from jobgauge.identity.proof import SourceError
from jobgauge.identity.settings import MungeSettings
from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.settings import Settings

_T = TypeVar("_T")
_TIMEOUT_S = 60
_JSON = {"Content-Type": "application/json"}
_REMEDY = "set JOBGAUGE_TOKEN to one from `jobgauge token create`"
_tokens_by_munge: dict[str, str] = {}  # by server, so that a command signs in once for all its jobs


class _RefusalError(BadInputError):
    """The server has answered, with a 4xx."""


@dataclass
class _Problem:
    detail: str


class Client:
    """Raises BadInputError where the server refuses, and JobgaugeError where it fails or is away."""

    def __init__(self, settings: Settings, needs_token: bool = False) -> None:
        self._server, token = settings.server.rstrip("/"), settings.token.strip()
        # Without trust_env, no proxy in the environment sees the token.
        authorities = httpx2.create_ssl_context()  # SSL_CERT_FILE still counts
        self._http = httpx2.Client(timeout=_TIMEOUT_S, trust_env=False, verify=authorities)
        self._has_token = bool(token)
        if not token and settings.munge.enabled and not needs_token:
            token = self._token_by_munge(settings.munge)
        if not token or not (token.isascii() and token.isprintable()):
            raise BadInputError(f"{self._server} needs a token: {_REMEDY}")
        self._http.headers["Authorization"] = f"Bearer {token}"

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, shape: type[_T]) -> _T:
        return self._ask("GET", path, None, shape)

    def post(self, path: str, body: object, shape: type[_T]) -> _T:
        return self._ask("POST", path, msgspec.json.encode(body), shape)

    def _token_by_munge(self, settings: MungeSettings) -> str:
        server = self._server
        if server not in _tokens_by_munge:
            try:
                proof = MungeProof(make_credential(settings, server, self.get(MUNGE_PATH, Challenge)))
                _tokens_by_munge[server] = self.post(MUNGE_PATH, proof, ShortSession).token
            except (SourceError, _RefusalError) as error:
                cause = str(error).removeprefix(f"{server}: ")
                problem = f"{server} needs a token, since MUNGE failed ({cause}): {_REMEDY}"
                raise BadInputError(problem) from error
        return _tokens_by_munge[server]

    def _ask(self, method: str, path: str, body: bytes | None, shape: type[_T]) -> _T:
        server = self._server
        try:
            response = self._http.request(method, f"{server}/api/v1{path}", content=body, headers=_JSON)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
            raise BadInputError(f"{server} is not an address such as http://localhost:8642") from error
        except httpx2.HTTPError as error:
            raise JobgaugeError(f"cannot reach {server}: {error}") from error
        try:
            if response.is_success:
                return msgspec.json.decode(response.content, type=shape)
            problem = msgspec.json.decode(response.content, type=_Problem).detail
        except msgspec.DecodeError as error:
            raise JobgaugeError(f"{server} answered {response.status_code}, not as jobgauge does") from error
        if response.status_code == httpx2.codes.UNAUTHORIZED and self._has_token:
            problem = "the token is unknown or revoked"
        raise (_RefusalError if response.is_client_error else JobgaugeError)(f"{server}: {problem}")
