"""Lists and rankings over millions of jobs."""

from contextlib import closing

from sqlalchemy import func, select

from benchmarks.history.asked import LISTS, answers_of
from benchmarks.history.million_jobs import build_million_jobs, has_jobs
from benchmarks.targets.rows import Bench, Row, progress
from jobgauge.store.database import Database
from jobgauge.store.schema.run_tables import runs

_JOBS = 5_000_000


def measure_history(bench: Bench) -> list[Row]:
    folder = bench.history or bench.scratch
    if not has_jobs(folder):
        progress(f"building the jobs in {folder}")
        build_million_jobs(folder, bench.scaled(_JOBS, 10_000))
    with closing(Database(folder)) as database, database.read() as connection:
        count = connection.execute(select(func.count()).select_from(runs)).scalar_one()
    progress(f"asking for lists and rankings of {count:,} jobs")
    answers = answers_of(folder, "")
    lists, rankings = (
        max(some, key=lambda answer: answer.wall_s) for some in (answers[: len(LISTS)], answers[len(LISTS) :])
    )
    return [
        Row(
            f"{count:,} jobs",
            f"lists {lists.wall_s * 1000:.0f} ms, top users {rankings.wall_s * 1000:.0f} ms",
            "within 500 ms",
            max(lists.wall_s, rankings.wall_s) <= 0.5,
            tuple(f"{answer.title}: {answer.wall_s * 1000:.0f} ms" for answer in answers),
        )
    ]
