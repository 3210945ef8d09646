"""Scopes and their parts, as a reader knows them."""

from jobgauge.model.catalogue import SCOPES
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import quoted

SCOPE_NOUNS = {
    "node": "node",
    "socket": "socket",
    "memoryDomain": "memory domain",
    "core": "core",
    "hwthread": "hardware thread",
    "accelerator": "GPU",
}
_SHORT_NOUNS = {**SCOPE_NOUNS, "memoryDomain": "domain", "hwthread": "CPU"}


def part_name(scope: str, part: str) -> str:
    return f"{_SHORT_NOUNS[scope]} {part}"


def checked_scope(name: str | None) -> str | None:
    if name and name not in SCOPES:
        raise BadInputError(f"{quoted(name)} is not a scope: choose from {', '.join(SCOPES)}")
    return name or None
