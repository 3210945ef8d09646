"""Gathers a table's rows into jobs with their steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from jobgauge.model.job import UNDATED, UNKNOWN_STATE, Job, Step, is_job_id
from jobgauge.model.merge import merge_steps
from jobgauge.model.text import quoted
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.tables.cells import CUT_MARK, RowId, parse_row_id
from jobgauge.slurm.tables.columns import could_be_sstat
from jobgauge.slurm.tables.job_row import NOT_OF_JOBS, job_from
from jobgauge.slurm.tables.row_parser import RowParser
from jobgauge.slurm.tables.step_row import NOT_OF_STEPS, step_from

_NAMED_STEPS = ("batch", "extern", "interactive")
_ONLY_JOBS_FILL = ("User", "Partition", "Timelimit", "TimelimitRaw", "ReqTRES", "QOS", "WorkDir")
_ONLY_STEPS_FILL = ("NTasks", "MaxRSS", "AveRSS", "MaxVMSize", "AveCPU", "TRESUsageInTot")


@dataclass
class _OpenJob:
    """The job whose steps may still follow."""

    printed_id: str  # as its steps repeat it
    job_id: str
    raw_id: int | None
    cells: Sequence[str] | None  # None where the table has only its steps
    values: dict[str, Any]
    notes: list[str]
    cut: list[str]
    steps: dict[str, Step] = field(default_factory=dict)
    is_unreadable: bool = False


class Grouper:
    def __init__(
        self,
        names: tuple[str, ...],
        zone: tzinfo | None = None,
        widths: Sequence[int] | None = None,
        asked_at: int | None = None,
    ) -> None:
        """With `asked_at` the rows come straight from Slurm, where a bad cell costs no more than itself."""
        self._names, self._asked_at = names, asked_at
        self._places = {name: names.index(name) for name in names}
        self._id_place = self._places.get("JobID", self._places.get("JobIDRaw", 0))
        self._raw_place = self._places.get("JobIDRaw")
        self._jobs = RowParser(names, widths, zone, lambda name: not name.startswith(NOT_OF_JOBS))
        self._steps = RowParser(names, widths, zone, lambda name: name not in NOT_OF_STEPS)
        self._could_be_sstat = could_be_sstat(names)
        self._open: _OpenJob | None = None
        self._job_rows = 0

    def add(self, line: int, cells: Sequence[str], note: str | None = None) -> Iterator[Job | Skipped]:
        text = cells[self._id_place].strip()
        try:
            row_id = parse_row_id(text)
        except ValueError as error:
            yield from self.add_unreadable(line, None, f"JobID={quoted(text)} {error}")
            return
        step_id = self._step_id(row_id, cells)
        values, cut, faults = (self._jobs if step_id is None else self._steps).parse(cells)
        if faults and self._asked_at is None:
            yield from self.add_unreadable(line, row_id._replace(step=step_id), faults[0])
            return
        if step_id is None or not self._belongs_to_open_job(row_id, values.get("Cluster")):
            yield from self.close()
            self._open = self._opened(line, row_id, cells, values, has_own_row=step_id is None)
        job = self._open
        assert job is not None
        if step_id is not None:
            # sacct prints a job's row before its steps, and sstat prints none.
            is_running = self._could_be_sstat and not self._job_rows
            step = step_from(step_id, values, (self._asked_at or UNDATED) if is_running else None)
            job.steps[step_id] = (
                merge_steps((job.steps[step_id],), (step,))[0] if step_id in job.steps else step
            )
        if cut or faults or note:
            job.cut += cut
            job.notes += [*(f"{fault}." for fault in faults), *filter(None, [note])]

    def add_unreadable(self, line: int, row_id: RowId | None, cause: str) -> Iterator[Job | Skipped]:
        job = self._open
        if row_id is not None and row_id.step is None:
            yield from self.close()
            self._open = _OpenJob(row_id.job, row_id.job, None, None, {}, [], [], is_unreadable=True)
            self._job_rows += 1
        elif job is not None and row_id is not None and row_id.job == job.printed_id:
            # A step without figures, so that the others are not taken for the whole job.
            job.steps.setdefault(row_id.step or "", Step(row_id.step or ""))
            job.notes.append(f"The row of step {row_id.step} could not be read.")
        yield Skipped(f"line {line}", cause)

    def close(self) -> Iterator[Job]:
        job, self._open = self._open, None
        if job is None or job.is_unreadable:
            return
        if job.cut:
            names = ", ".join(dict.fromkeys("TRESUsage" if "Usage" in name else name for name in job.cut))
            job.notes.append(f"Cut to fit the table, and so unknown: {names}. With -P, Slurm cuts nothing.")
        steps = tuple(job.steps.values())
        if job.cells is not None:
            yield job_from(job.job_id, job.raw_id, job.values, self._places, steps, job.notes, self._asked_at)
            return
        yield Job(
            job.job_id,
            state=UNKNOWN_STATE if steps[0].measured_at is None else "RUNNING",
            observed_at=self._asked_at or steps[0].start_time or UNDATED,
            raw_id=job.raw_id,
            cluster=job.values.get("Cluster"),
            steps=steps,
            notes=tuple(job.notes),
        )

    def _opened(
        self, line: int, row_id: RowId, cells: Sequence[str], values: dict[str, Any], has_own_row: bool
    ) -> _OpenJob:
        self._job_rows += has_own_row
        is_cut = row_id.is_cut and row_id.step is None
        raw_text = "" if self._raw_place is None else cells[self._raw_place].strip().partition(".")[0]
        if not raw_text and not is_cut:
            raw_text = row_id.job
        raw_id = int(raw_text) if raw_text.isdecimal() and len(raw_text) <= 10 else None
        job_id, notes = row_id.job, []
        if raw_id is None and "[" in job_id and values.get("State") == "PENDING":
            raw_id = int(job_id.partition("_")[0])  # the tasks that wait keep the array's own number
        if is_cut and "[" in job_id:  # Slurm's own way to shorten a range
            job_id = f"{job_id[: max(job_id.rfind(','), job_id.find('[')) + 1]}...]"
        elif is_cut or not is_job_id(job_id):
            job_id = job_id + CUT_MARK if raw_id is None else str(raw_id)
            if raw_id is None:  # the line tells such jobs apart
                notes.append(f"The id on line {line} is cut, so it matches no other record. Use sacct -P.")
        return _OpenJob(row_id.job, job_id, raw_id, cells if has_own_row else None, values, notes, [])

    def _belongs_to_open_job(self, row_id: RowId, cluster: str | None) -> bool:
        job = self._open
        if job is None or (cluster and job.values.get("Cluster", cluster) != cluster):
            return False
        return row_id.job == job.printed_id or (
            row_id.is_cut and row_id.step is None and job.printed_id.startswith(row_id.job)
        )

    def _step_id(self, row_id: RowId, cells: Sequence[str]) -> str | None:
        """None for a job's own row."""
        job, step = self._open, row_id.step
        if not row_id.is_cut and step is None:
            # A spreadsheet takes 123.0 for the number 123.
            is_repeated = job is not None and job.printed_id == row_id.job and self._asked_at is None
            return "0" if is_repeated and self._fills_a_steps_columns(cells) else None
        if not row_id.is_cut and step is not None:
            # And it takes 123.10 for 123.1.
            while job and job.cells and job.printed_id == row_id.job and self._is_tenfold(job, step):
                step += "0"
            return step
        name = cells[self._places["JobName"]] if "JobName" in self._places else ""
        named = [known for known in _NAMED_STEPS if (known.startswith(step) if step else known == name)]
        if step is None and not named and not (job and self._fills_a_steps_columns(cells)):
            return None
        return named[0] if named else f"?{len(job.steps) if job else 0}"

    def _is_tenfold(self, job: _OpenJob, step: str) -> bool:
        return step in job.steps and step.isdecimal() and str(int(step) * 10 - 1) in job.steps

    def _fills_a_steps_columns(self, cells: Sequence[str]) -> bool:
        job_cells = self._open.cells if self._open else None
        places = self._places
        lacks = [
            not cells[places[n]]
            for n in _ONLY_JOBS_FILL
            if n in places and job_cells and job_cells[places[n]]
        ]
        has = [
            bool(cells[places[n]])
            for n in _ONLY_STEPS_FILL
            if n in places and not (job_cells and job_cells[places[n]])
        ]
        return all(lacks) if lacks else any(has)
