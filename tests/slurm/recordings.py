"""The files in tests/fixtures/slurm, whose README has their true values."""

import io
from datetime import UTC
from pathlib import Path

from jobgauge.model.job import Job
from jobgauge.slurm.records.sacct import COLUMNS, parse_sacct
from jobgauge.slurm.records.squeue import parse_squeue
from jobgauge.slurm.saved.one_file import read_file
from jobgauge.slurm.tables.header import parse_columns

FOLDER = Path(__file__).parents[1] / "fixtures" / "slurm"
DELIMITER = "|~|"
RECORDED_COLUMNS = COLUMNS[: COLUMNS.index("TRESUsageOutAve") + 1]
EARLY = 1798240756


def recording(name):
    return (FOLDER / name).read_text()


def edited(text, replacements):
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


def read(content, zone=UTC, columns=None):
    """Jobs, and what was skipped."""
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    return list(read_file(file, zone, columns and parse_columns(columns)))


def saved(content, zone=UTC, columns=None):
    found = read(content, zone, columns)
    assert [skipped for skipped in found if not isinstance(skipped, Job)] == []
    return found


def shown(moment):
    return saved(recording(f"scontrol.{moment}.txt"))


def queued(moment):
    return parse_squeue(recording(f"squeue.{moment}.json"), EARLY)


def accounted(moment):
    return parse_sacct(recording(f"sacct.{moment}.txt"), DELIMITER, EARLY, RECORDED_COLUMNS)


def the(job_id, jobs):
    (job,) = (job for job in jobs if job.job_id == job_id)
    return job


def facts(record, names):
    return {name: getattr(record, name) for name in names}


def summary(job):
    """In the order of the true values in the README of the public samples."""
    names = ("job_id", "state", "cpus", "nodes", "memory_bytes", "gpus", "elapsed_s", "time_limit_s")
    return tuple(facts(job, names).values())
