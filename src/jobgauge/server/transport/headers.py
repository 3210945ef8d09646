"""A request's headers, without the objects that Starlette would make for them."""

from starlette.types import Scope


def header(scope: Scope, name: bytes) -> str:
    """The first of that name, which is in lower case, or nothing."""
    for found, value in scope.get("headers", ()):
        if found == name:
            return str(value, "latin-1")
    return ""


def declared_length(scope: Scope) -> int | None:
    text = header(scope, b"content-length")
    return int(text[:20]) if text.isdecimal() else None
