"""Saved JSON: a whole answer of Slurm, or the list of jobs or the one job that jq leaves of it."""

import json
import re
from collections.abc import Iterator

from jobgauge.model.job import Job
from jobgauge.model.text import quoted
from jobgauge.slurm.records.accounting_json import parse_accounted_job
from jobgauge.slurm.records.controller_json import parse_controller_job
from jobgauge.slurm.saved.json_extent import Ending, find_end, last_sure_end
from jobgauge.slurm.saved.sections import Mark, Section
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.spelling.json_values import Entry, reported_error

# A job's output may hold JSON of its own, which is passed over whether it is whole or not.
_SIGN_OF_SLURM = re.compile(
    r'"(?:job_state|accrue_time|allocation_nodes|data_parser|error_number)"\s*+:|"submission"\s*+:\s*+\d'
    r'|"jobs"\s*+:\s*+\[\s*+(?:\]|\Z|\{\s*+"account")|"openapi\\?/|\[\s*+\]\s*+\Z'
)
_NO_JOBS = "the JSON lists no jobs"


def read_document(mark: Mark) -> Section:
    end, ending = find_end(mark.text, mark.start)
    if not _SIGN_OF_SLURM.search(mark.text, mark.start, end):
        return Section(last_sure_end(mark.text, mark.start, end))
    if ending is Ending.CUT_OFF:
        raise ValueError("the JSON that starts here is cut off: save all of it")
    try:
        document = json.loads(mark.text[mark.start : end], strict=False)
    except json.JSONDecodeError as error:
        line = mark.line + error.lineno - 1
        raise ValueError(f"the JSON that starts here is damaged or cut off in line {line}") from error
    except ValueError as error:
        raise ValueError("the JSON that starts here holds a number with thousands of digits") from error
    place = f"line {mark.line}"
    return Section(
        end, [Skipped(place, _NO_JOBS, is_jobless=True)] if document == [] else _jobs(document, place)
    )


def _jobs(value: object, place: str) -> Iterator[Job | Skipped]:
    if isinstance(value, list):
        if any(map(_is_job, value)):
            yield from _listed(value, place)
        else:
            yield from (found for item in value for found in _jobs(item, place))
    elif _is_job(value):
        yield _job(value, place)
    elif isinstance(value, dict):
        yield from _answer(Entry(value), place)


def _answer(answer: Entry, place: str) -> Iterator[Job | Skipped]:
    entries = answer.values.get("jobs")
    if isinstance(entries, list) and ("meta" in answer or any(map(_is_job, entries))):
        yield from _listed(entries, place)
    try:
        cause = reported_error(answer)
    except ValueError:
        cause = "an error of an unknown shape"
    if cause and ("meta" in answer or "jobs" in answer):
        yield Skipped(place, f"Slurm answered {quoted(cause, 200)}", is_jobless=not entries)
    elif entries == []:
        yield Skipped(place, _NO_JOBS, is_jobless=True)


def _listed(entries: list[object], place: str) -> Iterator[Job | Skipped]:
    return (_job(entry, f"{place}, entry {number}") for number, entry in enumerate(entries, 1))


def _is_job(value: object) -> bool:
    return (
        isinstance(value, dict)
        and "job_id" in value
        and ("job_state" in value or isinstance(value.get("state"), dict))
    )


def _job(value: object, place: str) -> Job | Skipped:
    try:
        entry = Entry(value)
        return parse_controller_job(entry, None) if "job_state" in entry else parse_accounted_job(entry)
    except ValueError as error:
        return Skipped(place, str(error))
