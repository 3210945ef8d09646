"""Jobs from a centre's job details page.

Each capture is a title, a capture time, usage figures while the job runs, and then `scontrol show job -d`,
often with everything before the user's name cut off.
"""

import re
from dataclasses import replace
from datetime import datetime, tzinfo

from jobgauge.model.job import UNNAMED_STEP, Job, Step, base_id, is_job_id
from jobgauge.slurm.records.scontrol import parse_record
from jobgauge.slurm.saved.scontrol_lines import PAGE_TITLE, RECORD_START, take_record
from jobgauge.slurm.saved.sections import Mark, Section
from jobgauge.slurm.spelling.values import LATEST_TIME, Fields, parse_size

_MAX_HEAD_CHARACTERS = 8192
_OWNER_LINE = re.compile(r"^[ \t]*+(?:UserId=)?(?=[^\s(=]++\([^\n]{0,300}?GroupId=)", re.I | re.M)
_FIGURE = re.compile(r"(?<!\S)(\w+)=(\S*)")
_CAPTURED = re.compile(r"^[ \t]*captured:? +(.{1,80})", re.IGNORECASE | re.MULTILINE)
_ZONE_NAME = re.compile(r"(?<=\d\d:\d\d:\d\d)(?: [AP]M)? ([A-Za-z]{3,5}|[+-]\d{2,4})\b")
# What `date` prints in the C and the English locales, without the zone.
_DATE_FORMATS = (
    "%a %b %d %H:%M:%S %Y",
    "%a %b %d %I:%M:%S %p %Y",
    "%a %d %b %H:%M:%S %Y",
    "%a %d %b %Y %H:%M:%S",
    "%a %d %b %Y %I:%M:%S %p",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S",
)


def read_capture(mark: Mark) -> Section:
    title = PAGE_TITLE.match(mark.text, mark.start)
    if title is None or not is_job_id(title.group(1)):
        raise ValueError("the title names no job id")
    job_id, limit = title.group(1), title.end() + _MAX_HEAD_CHARACTERS
    following = PAGE_TITLE.search(mark.text, title.end(), limit)
    starts = (
        pattern.search(mark.text, title.end(), following.start() if following else limit)
        for pattern in (RECORD_START, _OWNER_LINE)
    )
    first = min(filter(None, starts), key=lambda found: found.start(), default=None)
    if first is None:
        raise ValueError(f"the page of job {job_id} is cut off before Slurm's details")
    if first.re is RECORD_START:
        record = take_record(mark.text, first.start())
        job = parse_record(record, mark.zone)
    else:
        record = take_record(mark.text, first.end(), head=f"JobId={base_id(job_id)} UserId=")
        job = parse_record(record, mark.zone)
        job = replace(job, job_id=job_id, raw_id=job.raw_id if job_id.isdecimal() else None)
    return Section(record.end, [_with_head(job, mark.text[mark.start : first.start()], mark.zone)])


def _with_head(job: Job, head: str, zone: tzinfo | None) -> Job:
    captured_at, zone_name = _capture_time(head, zone)
    # Usage is dated by the record itself, which holds in whichever zone the page was read.
    steps = _usage(Fields(dict(_FIGURE.findall(head))), None if job.has_ended else job.observed_at)
    return replace(
        job,
        observed_at=max(job.observed_at, captured_at or 0),
        steps=steps,
        notes=job.notes + _zone_note(zone_name, job.observed_at, zone),
    )


def _usage(figures: Fields, measured_at: int | None) -> tuple[Step, ...]:
    # MaxRAM is sstat's MaxRSS, and 0 means not collected. AveCPUFreq overflows in Slurm, so it is not read.
    step = Step(
        UNNAMED_STEP,
        largest_task_memory_bytes=figures.read("MaxRAM", parse_size) or None,
        disk_read_bytes_per_task=figures.read("AveDiskRead", parse_size),
        disk_written_bytes_per_task=figures.read("AveDiskWrite", parse_size),
    )
    return () if step == Step(UNNAMED_STEP) else (replace(step, measured_at=measured_at),)


def _capture_time(head: str, zone: tzinfo | None) -> tuple[int | None, str | None]:
    """Both are optional: the record's own times order the captures too."""
    line = _CAPTURED.search(head)
    text = " ".join(line.group(1).split()) if line else ""
    named = _ZONE_NAME.search(text)
    if named:
        text = text[: named.start(1) - 1] + text[named.end(1) :]
    zone_name = named.group(1).upper() if named else None
    for date_format in _DATE_FORMATS:
        try:
            moment = int(datetime.strptime(text, date_format).replace(tzinfo=zone).timestamp())
        except (ValueError, OverflowError):
            continue
        if moment < LATEST_TIME:
            return moment, zone_name
    return None, zone_name


def _zone_note(zone_name: str | None, moment: int, zone: tzinfo | None) -> tuple[str, ...]:
    # An abbreviation does not name one zone (IST, CST), so it is only compared.
    used = datetime.fromtimestamp(moment, zone).astimezone(zone).tzname()
    if zone_name in (None, used):
        return ()
    return (f"The page's times are in {zone_name} and were read as {used}. --timezone places them.",)
