"""Takes senders of samples straight to their route. The middlewares would cost more than the route does."""

from collections.abc import Sequence

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from jobgauge.server.transport.failures import FAILURES, answer_failure
from jobgauge.server.transport.guards import Guards, body_limit
from jobgauge.server.transport.headers import declared_length
from jobgauge.server.transport.prefix import Prefix

OF_BROWSERS = {b"origin", b"referer", b"sec-fetch-site"}


class Shortcut:
    """For bare ASGI routes that take a POST with a token, and whose success has no body.

    A request that a middleware might refuse goes the usual way, to the same route.
    """

    def __init__(self, app: ASGIApp, routes: Sequence[Route], prefix: str) -> None:
        self._app, self._prefix = app, prefix
        self._routes = {
            start + route.path: (route.app, body_limit(route.path))
            for route in routes
            for start in ("", prefix)
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route, limit = self._routes.get(scope.get("path", ""), (None, 0))
        if route is None or not _is_plain_post(scope, limit):
            await self._app(scope, receive, send)
            return
        try:
            await route(scope, receive, send)
        except FAILURES as failure:
            await self._refuse(failure)(scope, receive, send)

    def _refuse(self, failure: Exception) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            await answer_failure(Request(scope), failure)(scope, receive, send)

        return Prefix(Guards(answer), self._prefix)


def _is_plain_post(scope: Scope, limit: int) -> bool:
    if scope.get("method") != "POST" or not OF_BROWSERS.isdisjoint(dict(scope["headers"])):
        return False
    size = declared_length(scope)
    return size is not None and size <= limit
