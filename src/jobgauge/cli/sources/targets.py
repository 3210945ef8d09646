"""From what a user names to reports: job ids go to the server or to Slurm, the rest are files."""

import os
import re
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart, charts_of
from jobgauge.analysis.report import Report, analyse
from jobgauge.cli.sources.saved_input import Bar, tell
from jobgauge.clustercockpit.archive_paths import Kind, kind_of
from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.job import UNKNOWN_STATE, Job, is_job_id
from jobgauge.model.run import Run, collect_runs
from jobgauge.model.text import quoted
from jobgauge.series.block import JobSeries
from jobgauge.settings import Settings
from jobgauge.slurm.saved.files import SavedInput
from jobgauge.slurm.spelling.arrays import holds_task

if TYPE_CHECKING:  # a report on one job need not load it
    from jobgauge.analysis.arrays.summary import ArraySummary
    from jobgauge.cli.sources.archives import Archives

_SLURMS_NAME = re.compile(r"slurm-(\d{1,10}(?:_\d{1,10})?)\.(?:out|err)")
# As in train-123.out, train.123_4.err and train.o123.
_OWN_NAME = re.compile(r"(?:^|[-_.])(\d{3,10}(?:_\d{1,10})?)\.(?:out|err|log)$|\.[oe](\d{3,10})$")
_WIDEST_ZONE_GAP_S = 26 * 3600


def this_job() -> str:
    # The last task of an array has the array's own number, which would name all its tasks.
    array, task = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    job_id = f"{array}_{task}" if array and task else os.environ.get("SLURM_JOB_ID", "")
    if not is_job_id(job_id):
        raise BadInputError(
            "name a job id or a file, or - for standard input. `jobgauge jobs` lists your jobs"
        )
    return job_id


class Targets:
    def __init__(
        self,
        settings: Settings,
        saved: SavedInput,
        cluster: str | None,
        with_charts: bool,
        scope: str | None = None,
        with_related: bool = True,
    ) -> None:
        """Without `with_related`, Slurm is asked about no job but those that are named."""
        self._settings, self._saved = settings, saved
        self._cluster, self._with_charts, self._scope = cluster, with_charts, scope
        self._observations: list[Job] = []
        self._served: list[tuple[Report, list[Chart]]] = []
        self._with_related = with_related
        self._asked_of_slurm: set[str] = set()
        self._archives: Archives | None = None
        self.arrays: list[ArraySummary] = []  # of those that the targets hold whole

    def reports_on(self, targets: list[str], only: str | None = None) -> list[tuple[Report, list[Chart]]]:
        self._gather(targets, only)
        runs = _with_zone_notes(_without_stray_steps(collect_runs(self._observations)))
        if self._saved.recordings:
            from jobgauge.cli.sources.recorded import reports_on_recordings

            options = (self._cluster, self._with_charts, self._scope)
            self._served += reports_on_recordings(self._saved.recordings, self._settings, *options)
        if self._cluster:
            runs = [run for run in runs if run.job.cluster in (None, self._cluster)]
            if not runs and not self._served:
                raise BadInputError(f"none of these jobs is of the cluster {self._cluster}")
        if only is not None:
            runs = _bearing_on(only, runs)
        pairs = self._served + self._with_their_charts(runs)
        if only is not None:
            pairs = [pair for pair in pairs if _is_named(pair[0], only)]
            self.arrays = [array for array in self.arrays if array.job_id == only]
            if not pairs:
                raise BadInputError(f"--job: none of these jobs has the id {quoted(only)}")
        return pairs

    def tell_what_was_skipped(self) -> None:
        if self._archives:
            self._archives.tell_what_was_skipped()

    def _gather(self, targets: list[str], only: str | None) -> None:
        saved_paths, kinds = [], {}
        for target in dict.fromkeys(targets):
            name = os.path.basename(target)
            if is_job_id(target):
                self._look_up(target)
            elif not os.path.isdir(target) and (
                found := _SLURMS_NAME.fullmatch(name) or _OWN_NAME.search(name)
            ):
                self._read_output(target, found[found.lastindex or 0], is_sure=found.re is _SLURMS_NAME)
            elif kind := kind_of(target):
                kinds[target] = kind
            else:
                saved_paths.append(target)
        if kinds:
            self._read_archives(kinds, only)
        self._observations += self._saved.read(saved_paths)

    def _read_archives(self, kinds: dict[str, Kind], only: str | None) -> None:
        from jobgauge.cli.sources.archive_reports import reports_on_archives
        from jobgauge.cli.sources.archives import Archives

        with closing(Bar()) as bar:
            self._archives = Archives(kinds, bar)
            options = (only, self._cluster, self._with_charts, self._scope)
            found = list(reports_on_archives(self._archives, self._settings, *options))
        if not found:
            self.tell_what_was_skipped()
            if not (only or self._cluster):
                raise BadInputError(f"{next(iter(kinds))}: the archive holds no jobs")
        self._served += found

    def _with_their_charts(self, runs: list[Run]) -> list[tuple[Report, list[Chart]]]:
        jobs, series = [run.job for run in runs], [JobSeries()] * len(runs)
        if self._asked_of_slurm and self._settings.prometheus.url:
            from jobgauge.cli.sources.prometheus_series import series_of_each

            series = series_of_each(jobs, self._asked_of_slurm, self._settings.prometheus)
        return [
            (report, charts_of(own, job, EVERY_SCOPE, report.findings) if self._with_charts else [])
            for job, own, report in zip(jobs, series, self._analysed(runs, series), strict=True)
        ]

    def _analysed(self, runs: list[Run], series: list[JobSeries]) -> list[Report]:
        reports = [analyse(*pair, self._settings, self._scope) for pair in zip(runs, series, strict=True)]
        named = self._asked_of_slurm
        if len(runs) < 2 and not named and not any(report.array_tasks for report in reports):
            return reports
        from jobgauge.analysis.repeats.outcome import outcome_of
        from jobgauge.analysis.repeats.together import seen_together

        outcomes = [
            outcome_of(report, run.job, self._settings) for report, run in zip(reports, runs, strict=True)
        ]
        others = []
        if named and self._with_related:
            from jobgauge.cli.sources.related import related_in_slurm

            asked = [(run.job, outcome) for run, outcome in zip(runs, outcomes, strict=True)]
            others = related_in_slurm(asked, named, self._settings, self._cluster)
        reports, arrays = seen_together(list(zip(reports, outcomes, strict=True)), others)
        # A task may be named by its own number. A summary of some tasks would pass for their array's.
        in_part = {array_of(run.job.job_id) for run in runs if str(run.job.raw_id) in named}
        in_part |= set(map(array_of, named))
        self.arrays += [array for array in arrays if array.job_id not in in_part - named]
        return reports

    def _read_output(self, path: str, job_id: str, is_sure: bool) -> None:
        """A job's output file may hold records of its own, and its name leads to more."""
        records: list[Job] = []
        fault = None
        try:
            records += self._saved.read([path])
        except BadInputError as error:
            records, fault = [], error
        has_this_job = any(job.answers_to(job_id) for job in records)
        if is_sure or has_this_job or (fault and os.path.exists(path)):
            try:
                self._look_up(job_id)
            except JobgaugeError as error:
                if fault is not None:
                    kind = type(error) if is_sure else BadInputError
                    raise kind(f"{fault}. Its name points to job {job_id}, but {error}") from error
                tell(f"only {path} itself was read, since {error}")
            else:
                if self._settings.server:  # its report is already made, and knows more
                    records = [job for job in records if not job.answers_to(job_id)]
        elif fault is not None:
            raise fault
        self._observations += records

    def _look_up(self, job_id: str) -> None:
        if self._settings.server:
            from jobgauge.cli.sources.served_reports import fetch_reports

            found, arrays = fetch_reports(
                self._settings, job_id, self._cluster, self._with_charts, self._scope
            )
            self._served += found
            self.arrays += arrays
        else:
            from jobgauge.slurm.asking.live import Slurm
            from jobgauge.slurm.asking.lookup import look_up

            self._observations += look_up(Slurm(self._settings.slurm_timeout, self._cluster), job_id)
            self._asked_of_slurm.add(job_id)


def _is_named(job: Job | Report, job_id: str) -> bool:
    is_in_range = holds_task(job.job_id, job_id)
    return is_in_range or job_id in (job.job_id, str(job.raw_id), re.split(r"_|\+(?=.)", job.job_id)[0])


def _bearing_on(job_id: str, runs: list[Run]) -> list[Run]:
    """Its own runs, and those that may inform their suggestions."""
    own = [run.job for run in runs if _is_named(run.job, job_id)]
    names, numbers = {job.name for job in own} - {None}, {job.base_id for job in own}
    return [run for run in runs if run.job.name in names or run.job.base_id in numbers]


def _without_stray_steps(runs: list[Run]) -> list[Run]:
    """An excerpt of a long table may open with the last steps of a job that it otherwise leaves out."""

    def is_stray(job: Job) -> bool:
        return job.state == UNKNOWN_STATE and bool(job.steps) and not job.verified and not job.user

    strays = [run.job.job_id for run in runs if is_stray(run.job)]
    if not strays or all(run.job.state == UNKNOWN_STATE for run in runs):
        return runs
    tell(f"left out steps whose job has no row of its own, such as those of job {strays[0]}")
    return [run for run in runs if not is_stray(run.job)]


def _with_zone_notes(runs: list[Run]) -> list[Run]:
    """JSON gives exact times and text gives local ones, so in the wrong zone one run looks like two."""
    earlier: dict[tuple[str, str, int | None, int], int] = {}
    noted = []
    for run in runs:
        job, submit = run.job, run.job.submit_time
        if submit is not None:
            gap = abs(
                submit - earlier.setdefault((job.job_id, job.state, job.elapsed_s, submit % 900), submit)
            )
            if 0 < gap <= _WIDEST_ZONE_GAP_S:
                note = f"This may be the run above, {gap / 3600:g} h apart: --timezone places times in text."
                run = replace(run, job=replace(job, notes=(*job.notes, note)))
        noted.append(run)
    return noted
