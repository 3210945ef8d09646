"""Sums runs' waste by user, account, partition or job, and ranks the sums."""

import heapq
from collections.abc import Iterable
from math import inf

from jobgauge.analysis.findings import find
from jobgauge.analysis.limits import FINDING_IDS, Limits
from jobgauge.analysis.measured import measure
from jobgauge.analysis.waste.per_run import waste_of
from jobgauge.analysis.waste.right_now import waste_now
from jobgauge.model.job import Job
from jobgauge.model.ranking_query import RankingQuery
from jobgauge.model.waste import GIVEN, WASTED, Ranking, RunWaste, Tally
from jobgauge.series.block import JobSeries

_DECIMALS = 4
_HARMLESS = "time-overrequest"  # most jobs have it, and it wastes nothing
_PLACES = {finding: place for place, finding in enumerate(FINDING_IDS)}


class Ranker:
    def __init__(self, query: RankingQuery, limits: Limits, now: int) -> None:
        self._query, self._limits, self._now = query, limits, now
        self._groups: dict[object, Tally] = {}
        self._total = Tally()

    def add_job(self, job: Job, series: JobSeries, has_stalled: bool = False) -> None:
        """It must pass the query's filters."""
        waste: RunWaste | None
        limits = self._limits.of_partition(job.partition)
        if self._query.now:
            waste, finding_ids, _ = waste_now(job, series, limits, self._now, has_stalled)
        else:
            measured = measure(job, series)
            findings = find(measured, limits)
            waste, finding_ids = waste_of(measured, findings, limits), [finding.id for finding in findings]
        if waste:
            self.add_waste(job, waste, finding_ids)

    def add_waste(self, job: Job, waste: RunWaste, finding_ids: list[str]) -> None:
        if share := waste.share_within(*self._query.period):
            tally = self._tally_of(job, waste, share, finding_ids)
            self.add_rows([tally], tally)

    def add_rows(self, rows: Iterable[Tally], total: Tally) -> None:
        """In a ranking by job, the total may cover more than the rows."""
        self._total.add(total)
        for row in rows:
            key = len(self._groups) if self._query.by == "job" else row.name
            if self._groups.setdefault(key, row) is not row:
                self._groups[key].add(row)

    def ranking(self) -> Ranking:
        query, groups = self._query, self._groups.values()
        rows = heapq.nsmallest(query.limit or len(groups), groups, key=self._place)
        count = self._total.jobs if query.by == "job" else len(groups)
        since, until = query.jobs.since, query.jobs.until
        finished, total = list(map(_finished, rows)), _finished(self._total)
        return Ranking(query.by, query.sort, query.now, since, until, finished, count - len(rows), total)

    def _tally_of(self, job: Job, waste: RunWaste, share: float, finding_ids: list[str]) -> Tally:
        if self._query.by == "job":
            tally = Tally(job.job_id, job.user, job.name, job.cluster, jobs=1)
        else:
            tally = Tally(getattr(job, self._query.by), jobs=1)
        for resource, amount in tally.amounts.items():
            given, wasted = getattr(waste, GIVEN[resource]), getattr(waste, WASTED[resource])
            given = given and given * share
            if wasted is None:
                amount.add(given, None, given or 0, 1)
            else:
                amount.add(given, wasted * share, 0, 0)
        tally.findings = dict.fromkeys(finding_ids, 1)
        return tally

    def _place(self, row: Tally) -> tuple[list[float], str]:
        """Unknown waste comes after any that is known to be there, and before none."""
        amounts = (row.amounts[resource] for resource in self._query.sort_keys)
        return [
            -(amount.wasted or 0) or (0 if amount.unmeasured_jobs else inf) for amount in amounts
        ], row.name or ""


def _finished(tally: Tally) -> Tally:
    for amount in tally.amounts.values():
        given, wasted, amount.unmeasured = amount.given, amount.wasted, round(amount.unmeasured, _DECIMALS)
        amount.given = None if given is None else round(given, _DECIMALS)
        # Jobs without a GPU waste none, which says nothing of those that had one.
        is_unknown = amount.unmeasured_jobs and not wasted and amount.unmeasured >= (amount.given or 0)
        amount.wasted = None if wasted is None or is_unknown else round(wasted, _DECIMALS)
    tally.findings = commonest_first(tally.findings)
    return tally


def commonest_first(counts: dict[str, int]) -> dict[str, int]:
    order = sorted(counts, key=lambda name: (name == _HARMLESS, -counts[name], _PLACES.get(name, inf)))
    return {name: counts[name] for name in order}
