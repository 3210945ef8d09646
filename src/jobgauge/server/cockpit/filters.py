"""The query parameters of ClusterCockpit's job list, and those of its links, as a Search."""

import re

from starlette.datastructures import QueryParams

from jobgauge.clustercockpit.job_meta import our_state
from jobgauge.model.errors import BadInputError
from jobgauge.model.job import UNKNOWN_STATE
from jobgauge.model.text import quoted
from jobgauge.store.access import Caller
from jobgauge.store.queries.cockpit_search import Search, Span

MAX_PARAMETERS = 500
_NO_END = 2**62
_HOURS = {"last6h": 6, "last24h": 24, "last7d": 7 * 24, "last30d": 30 * 24}
# The states of ours that ClusterCockpit lacks, under those that stand for them.
_ALSO = {"PREEMPTED": "REQUEUED", "COMPLETED": "RESIZING", "CANCELLED": "REVOKED", "FAILED": UNKNOWN_STATE}
_LIST_PARAMETERS = {"state", "cluster", "project", "start-time", "page", "items-per-page", "with-metadata"}
_LINK_CHOICES = {"cluster": "cluster", "partition": "partition", "project": "account"}
_LINK_SPANS = {
    "duration": "elapsed_s",
    "numNodes": "nodes",
    "numHWThreads": "cpus",
    "numAccelerators": "gpus",
}
LINK_PARAMETERS = {
    *(*_LINK_CHOICES, *_LINK_SPANS, "jobId", "dbId", "arrayJobId", "user", "userMatch", "jobName", "state"),
    *("tag", "node", "startTime"),
}


def list_search(query: QueryParams) -> Search:
    if unknown := query.keys() - _LIST_PARAMETERS:
        raise BadInputError(f"there is no query parameter {quoted(min(unknown))}")
    times = query.get("start-time")
    return Search(
        {"cluster": _values(query, "cluster"), "account": _values(query, "project")},
        within={"start_time": _span("start-time", times)} if times else {},
        states=_states(query),
    )


def link_search(query: QueryParams, caller: Caller, now: int) -> Search:
    equal: dict[str, list[str] | list[int]] = {
        column: _values(query, name) for name, column in _LINK_CHOICES.items()
    }
    equal["raw_id"] = _numbers(query, "jobId")
    containing = {"name": name} if (name := query.get("jobName")) else {}
    users = _values(query, "user")
    if len(users) == 1 and query.get("userMatch", "contains") == "contains":
        containing["user"] = users[0]
    else:
        equal["user"] = users
    within = {column: _span(name, query[name]) for name, column in _LINK_SPANS.items() if query.get(name)}
    if times := query.get("startTime"):
        is_named = times in _HOURS
        within["start_time"] = (
            (now - _HOURS[times] * 3600, _NO_END) if is_named else _span("startTime", times)
        )
    return Search(
        equal,
        containing,
        within,
        _states(query),
        public_ids=_numbers(query, "dbId"),
        array_job_id=next(iter(_numbers(query, "arrayJobId")), None),
        node=query.get("node") or None,
        tag_ids=_numbers(query, "tag"),
        tag_scopes=[
            scope for scope in ("global", "admin", caller.identity.user or "") if caller.reads_tag(scope)
        ],
    )


def number(name: str, text: str, least: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise BadInputError(f"{name} must be a whole number from {least}, not {quoted(text)}")
    return int(text)


def _values(query: QueryParams, name: str) -> list[str]:
    values = list(filter(None, query.getlist(name)))
    if len(values) > MAX_PARAMETERS:
        raise BadInputError(f"{name} is given over {MAX_PARAMETERS} times")
    return values


def _numbers(query: QueryParams, name: str) -> list[int]:
    return [number(name, text) for text in _values(query, name)]


def _span(name: str, text: str) -> Span:
    found = re.fullmatch(r"(lessthan|morethan|[0-9]{1,18})-([0-9]{1,18})", text)
    if found is None:
        raise BadInputError(f"{name} must be FROM-TO, not {quoted(text)}")
    first, last = found[1], int(found[2])
    if first == "morethan":
        return last, _NO_END
    return (0, last) if first == "lessthan" else (int(first), last or _NO_END)  # an end of 0 is none


def _states(query: QueryParams) -> list[str]:
    states = []
    for text in _values(query, "state"):
        if (state := our_state(text)) == UNKNOWN_STATE:
            raise BadInputError(f"there is no state {quoted(text)}")
        states += [state, *([_ALSO[state]] if state in _ALSO else [])]
    return states
