"""Fills the page templates."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from jobgauge.render.html import environment
from jobgauge.render.pages import hours_view, list_view

_TEMPLATES = environment("jobgauge.server")
_TEMPLATES.globals["hours_view"] = hours_view
_TEMPLATES.globals["list_view"] = list_view


def page(
    request: Request, template: str, status: int = 200, refresh_s: int = 0, **values: Any
) -> HTMLResponse:
    viewer = getattr(request.state, "viewer", None)
    common = {"viewer": viewer, "refresh_s": refresh_s, "root": root_of(request)}
    common["this_path"] = request.scope["path"].removeprefix(root_of(request))
    text = _TEMPLATES.get_template(template).render(**common, **values)
    return HTMLResponse(text, status)


def redirect(request: Request, path: str) -> RedirectResponse:
    return RedirectResponse(root_of(request) + path, 303)


def root_of(request: Request) -> str:
    """The path prefix that every link and redirect begins with. Empty at the root of a host."""
    root: str = request.scope.get("root_path", "")
    return root
