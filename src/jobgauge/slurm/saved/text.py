"""Finds the records in a text: everything that Slurm prints but the tables of sacct and sstat."""

from collections.abc import Iterator
from datetime import tzinfo

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job
from jobgauge.slurm.records.jobstats import BARE_SUMMARY, read_bare_summary
from jobgauge.slurm.records.scontrol import read_record
from jobgauge.slurm.saved.details_page import read_capture
from jobgauge.slurm.saved.json_extent import DOCUMENT_START
from jobgauge.slurm.saved.json_records import read_document
from jobgauge.slurm.saved.scontrol_lines import PAGE_TITLE, RECORD_START
from jobgauge.slurm.saved.sections import Mark
from jobgauge.slurm.saved.seff import REPORT_START, read_report
from jobgauge.slurm.saved.skipped import Skipped

_READERS = {
    PAGE_TITLE: read_capture,
    RECORD_START: read_record,
    DOCUMENT_START: read_document,
    REPORT_START: read_report,
    BARE_SUMMARY: read_bare_summary,
}


def read_text(text: str, zone: tzinfo | None, first_line: int = 1) -> Iterator[Job | Skipped]:
    """Yields nothing where the text holds no record. Raises BadInputError for one that is damaged."""
    next_marks = dict.fromkeys(_READERS, -1)
    mark, position = Mark(text, 0, first_line, zone), 0
    while True:
        # Each pattern passes over the text once.
        for pattern in [pattern for pattern, start in next_marks.items() if start < position]:
            found = pattern.search(text, position)
            next_marks[pattern] = found.start() if found else len(text)
        pattern, start = min(next_marks.items(), key=lambda item: item[1])
        if start == len(text):
            return
        mark = Mark(text, start, mark.line + text.count("\n", mark.start, start), zone)
        try:
            section = _READERS[pattern](mark)
        except ValueError as error:
            raise BadInputError(f"line {mark.line}: {error}") from error
        yield from section.found
        position = max(section.end, start + 1)
