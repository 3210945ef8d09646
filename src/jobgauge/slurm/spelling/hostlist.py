"""Host lists such as `node[01-16,20]`."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

from jobgauge.slurm.spelling.values import parse_text

MAX_HOSTS = 200_000
_HOST = re.compile(r"(?:[\w.-]++|\[[\d,-]++\])++", re.ASCII)
_ONE_HOST = re.compile(r"[\w.-]{1,255}", re.ASCII)
_ONE_SPAN = re.compile(r"([A-Za-z][\w.-]{0,200})\[(\d{1,5})-(\d{1,5})\]", re.ASCII)
_PADDED_SPAN = re.compile(r"(?<=[\[,])(0\d+)-(\d+)")
_MAX_PATTERN_LENGTH = 1 << 20
_NOT_A_LIST = "is not a host list such as node[01-16]"


@lru_cache(maxsize=256)
def expand_hosts(text: str) -> tuple[str, ...]:
    """Raises ValueError for a malformed list, or one of over MAX_HOSTS."""
    if parse_text(text) is None:
        return ()
    if _ONE_HOST.fullmatch(text):
        return (text,)
    if hosts := _one_span(text):
        return hosts
    patterns = _HOST.findall(text[:_MAX_PATTERN_LENGTH])
    if ",".join(patterns) != text:
        raise ValueError(_NOT_A_LIST)
    # NodeSet expands ranges as it parses, so they are counted first.
    if sum(map(_count, patterns)) > MAX_HOSTS:
        raise ValueError(f"names more than {MAX_HOSTS} hosts")
    try:
        return tuple(dict.fromkeys(host for pattern in patterns for host in _expand(pattern)))
    except (NodeSetException, ValueError) as error:
        raise ValueError(_NOT_A_LIST) from error


def names_host(hosts: str, host: str) -> bool:
    """Whether the list has it, in a time that does not grow with the list."""
    return host in _host_set(hosts) if "[" in hosts or "," in hosts else host == hosts


@lru_cache(maxsize=1024)
def _host_set(hosts: str) -> frozenset[str]:
    return frozenset(expand_hosts(hosts))


def _one_span(text: str) -> tuple[str, ...]:
    """The usual list, on which NodeSet would spend a twentieth of an import."""
    found = _ONE_SPAN.fullmatch(text)
    if found is None or len(found[2]) != len(found[3]):
        return ()
    name, first, last = found.groups()
    return tuple(f"{name}{number:0{len(first)}}" for number in range(int(first), int(last) + 1))


def _expand(pattern: str) -> Iterable[str]:
    if "[" not in pattern:
        return [pattern]
    # Without a resolver it runs no site command to look up groups.
    return list(NodeSet(_PADDED_SPAN.sub(_split_at_padding, pattern), resolver=RESOLVER_NOGROUP))


def _split_at_padding(span: re.Match[str]) -> str:
    """Slurm writes `01-128`, which NodeSet takes only as `01-99,100-128`."""
    first, last = span.groups()
    beyond = 10 ** len(first)
    return span.group() if int(last) < beyond else f"{first}-{beyond - 1},{beyond}-{last}"


def _count(pattern: str) -> int:
    if len(re.sub(r"\[.*?\]", "0", pattern)) > 255:
        raise ValueError(_NOT_A_LIST)
    return math.prod(sum(map(_span, ranges.split(","))) for ranges in re.findall(r"\[(.*?)\]", pattern))


def _span(text: str) -> int:
    found = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    if found is None:
        raise ValueError(_NOT_A_LIST)
    return abs(int(found.group(2) or found.group(1)) - int(found.group(1))) + 1
