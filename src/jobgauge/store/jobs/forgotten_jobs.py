"""Where forgotten jobs ran, and whether samples of them have come since those were last removed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from jobgauge.model.job import Job
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.jobs.run_rows import job_of, latest_end
from jobgauge.store.schema.run_tables import forgotten_jobs, runs

_SLACK_S = 3600  # for prologs, epilogs and wrong clocks


class ForgottenJob(NamedTuple):
    id: int
    raw_id: int
    cluster: str
    nodes: str
    from_ms: int
    until_ms: int
    due: int

    @property
    def node_names(self) -> set[str]:
        """Slurm may know a node by its full name, and the agent by its short one."""
        return {known_as for name in self.nodes.split() for known_as in (name, name.partition(".")[0])}


def add_forgotten_jobs(connection: Connection, deleted: Sequence[Job]) -> None:
    """After their runs are deleted. Samples that another user's run claims too are left to it."""
    rivals = defaultdict(list)
    claims = select(runs.c.raw_id, runs.c.facts).where(runs.c.raw_id.in_({job.raw_id for job in deleted}))
    for raw_id, facts in connection.execute(claims):
        rivals[raw_id].append(job_of(facts))
    rows = [
        {
            "raw_id": job.raw_id,
            "cluster": job.cluster or "",
            "nodes": " ".join(job.node_names),
            "from_ms": (job.start_time - _SLACK_S) * 1000,
            "until_ms": (latest_end(job) + _SLACK_S) * 1000,
            "due": 1,
        }
        for job in deleted
        if job.raw_id and job.start_time and job.node_names
        if not any(_share_samples(job, other) for other in rivals[job.raw_id])
    ]
    if rows:
        connection.execute(insert(forgotten_jobs), rows)


def forgotten_among(connection: Connection, earliest_ms: Mapping[int, int]) -> Iterator[int]:
    """Takes the time of the earliest new sample by raw id. Gives ids for `mark_as_due`."""
    query = select(*forgotten_jobs.c["id", "raw_id", "until_ms"])
    for some in in_parts(earliest_ms):
        for row in connection.execute(query.where(forgotten_jobs.c.raw_id.in_(some))):
            if earliest_ms[row.raw_id] <= row.until_ms:
                yield row.id


def mark_as_due(connection: Connection, ids: Collection[int]) -> None:
    for some in in_parts(ids):
        marked = update(forgotten_jobs).where(forgotten_jobs.c.id.in_(some))
        connection.execute(marked.values(due=forgotten_jobs.c.due + 1))


def mark_as_done(connection: Connection, jobs: Sequence[ForgottenJob]) -> None:
    """One whose samples came meanwhile stays due."""
    unchanged = update(forgotten_jobs).filter_by(id=bindparam("job"), due=bindparam("seen")).values(due=0)
    connection.execute(unchanged, [{"job": job.id, "seen": job.due} for job in jobs])


def due_jobs(connection: Connection) -> list[ForgottenJob]:
    query = select(forgotten_jobs).where(forgotten_jobs.c.due > 0)
    return sorted(ForgottenJob(*row) for row in connection.execute(query))


def ids_in_use(connection: Connection, raw_ids: Collection[int], since: int) -> set[int]:
    """By stored runs that had not ended by then."""
    query = select(runs.c.raw_id).where(func.coalesce(runs.c.end_time, since) >= since)
    return {
        one for some in in_parts(raw_ids) for one in connection.scalars(query.where(runs.c.raw_id.in_(some)))
    }


def _share_samples(job: Job, other: Job) -> bool:
    if other.user == job.user or not (job.start_time and other.start_time):
        return False
    overlap = job.start_time <= latest_end(other) and other.start_time <= latest_end(job)
    is_same_cluster = not (job.cluster and other.cluster) or job.cluster == other.cluster
    return overlap and is_same_cluster and not set(job.node_names).isdisjoint(other.node_names)
