"""How a failure is answered: as JSON for programs, as a page for people."""

import logging
from http import HTTPStatus
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException

from jobgauge.model.errors import BadInputError
from jobgauge.series.codec import DamagedError
from jobgauge.server.administration.exposition import METRICS_PATH
from jobgauge.server.transport.prefix import path_of
from jobgauge.server.views import page, root_of
from jobgauge.store.errors import ShardError, StoreError

log = logging.getLogger(__name__)

FAILURES = (HTTPException, RequestValidationError, BadInputError, StoreError, DamagedError)
_RETRY_AFTER_S = 10


def answer_failure(request: Request, error: Exception) -> Response:
    failure, path = _as_http(error), path_of(request.scope)
    if path.startswith(("/api/", "/userapi/")) and not path.startswith("/api/v1/"):
        body = {"status": HTTPStatus(failure.status_code).phrase, "error": failure.detail}  # ClusterCockpit's
        return JSONResponse(body, failure.status_code, failure.headers)
    if path.startswith("/api/") or path == METRICS_PATH:
        return JSONResponse({"detail": failure.detail}, failure.status_code, failure.headers)
    if failure.status_code == 401:
        return _to_sign_in(request, path)
    return page(request, "problem.html", failure.status_code, problem=failure.detail)


def _to_sign_in(request: Request, path: str) -> Response:
    root, query = root_of(request), request.url.query
    if request.method != "GET" or (path == "/" and not query):
        return RedirectResponse(f"{root}/login", 303)
    wanted = root + quote(path) + (f"?{query}" if query else "")
    return RedirectResponse(f"{root}/login?{urlencode({'next': wanted})}", 303)


def _as_http(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return HTTPException(400, f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, StoreError):
        log.error("%s", error)
        cause = "the server cannot use its database"
        if isinstance(error, ShardError):
            cause = f"these samples lie on {error.shard}, which is down"
        return HTTPException(503, cause, {"Retry-After": str(_RETRY_AFTER_S)})
    if isinstance(error, DamagedError):
        log.error("%s", error)
        return HTTPException(500, str(error))
    return HTTPException(400, str(error))
