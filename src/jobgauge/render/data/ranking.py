"""A ranking of waste for programs and spreadsheets."""

from typing import Any

from jobgauge.model.waste import RESOURCES, Amount, Ranking, Tally
from jobgauge.render.data.job_list import csv_of

_OF_A_JOB = ("user", "job_name", "cluster")


def ranking_csv(ranking: Ranking, for_terminal: bool = False) -> str:
    of_job = _OF_A_JOB if ranking.by == "job" else ()
    amounts = [f"{resource}_{name}" for resource in RESOURCES for name in Amount.__dataclass_fields__]

    def cells(row: Tally) -> list[Any]:
        figures = [figure for amount in row.amounts.values() for figure in vars(amount).values()]
        commonest = next(iter(row.findings), None)
        return [row.name, *(getattr(row, name) for name in of_job), row.jobs, *figures, commonest]

    titles = [ranking.by, *of_job, "jobs", *amounts, "commonest_finding"]
    return csv_of(titles, map(cells, ranking.rows), for_terminal)
