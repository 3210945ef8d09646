"""The runs that a job's page points to: those that shared its nodes, and other runs of the same job."""

from dataclasses import dataclass, fields

from sqlalchemy import Connection, and_, func, select, union_all

from jobgauge.model.job import is_job_id
from jobgauge.model.run import Run
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.jobs.runs import answers_to
from jobgauge.store.schema.derived_tables import summaries, summary_nodes
from jobgauge.store.schema.run_tables import runs

_MOST_LOOKED_AT = 50
_NEVER = 2**40
_SUSPENDED_S = 86400  # which a run's elapsed time leaves out


@dataclass(frozen=True)
class Neighbour:
    """Of a run that the viewer may not see, only where and when it was beside this one."""

    node: str  # the first of those that they shared
    shared_nodes: int
    start_time: int
    end_time: int | None  # None while both run
    run_id: int | None = None
    job_id: str | None = None
    name: str | None = None
    user: str | None = None


@dataclass(frozen=True)
class OtherRun:
    run_id: int
    job_id: str
    cluster: str | None
    state: str
    submit_time: int
    elapsed_s: int | None
    cpu_efficiency: float | None


def neighbours_of(
    connection: Connection, viewer: Identity, run: Run, offset: int, limit: int
) -> list[Neighbour]:
    """In the order in which they started."""
    job = run.job
    if job.whole_nodes or job.start_time is None or viewer.shared_run is not None:
        return []
    until = job.end_time or (None if job.is_active else job.observed_at)
    # By time first: a node's whole history is far longer. No run that began by `until` ended after this.
    longest_s = connection.scalar(select(func.max(runs.c.elapsed_s))) or 0
    ended = runs.c.end_time.between(job.start_time + 1, (until or _NEVER) + longest_s + _SUSPENDED_S)
    at_the_time = union_all(
        select(runs.c.id).where(ended), select(runs.c.id).where(runs.c.is_active.is_(True))
    )
    own = summary_nodes.alias()
    # The concatenation makes it walk the other run's nodes, which are usually few, and not this one's.
    is_shared = summary_nodes.c.node.concat("").in_(select(own.c.node).where(own.c.run_id == run.run_id))
    shared = select().select_from(summary_nodes).where(summary_nodes.c.run_id == runs.c.id, is_shared)
    query = (
        select(
            *(runs.c[name] for name in ("id", "job_id", "name", "user", "start_time", "end_time")),
            visible_to(viewer).label("is_visible"),
            shared.add_columns(func.min(summary_nodes.c.node.concat(""))).label("node"),
            shared.add_columns(func.count()).label("shared_nodes"),
        )
        .where(
            runs.c.id.in_(at_the_time),
            runs.c.cluster.is_not_distinct_from(job.cluster),
            runs.c.job_id != job.job_id,  # nor a command that was measured within it
            runs.c.start_time + 0 < (until or _NEVER),
            shared.add_columns(summary_nodes.c.node).exists(),
        )
        .order_by(runs.c.start_time + 0, runs.c.id)
    )
    found = []
    for row in connection.execute(query.offset(offset).limit(limit)):
        end = min(filter(None, (until, row.end_time)), default=None)
        who = (row.id, row.job_id, row.name, row.user) if row.is_visible else ()
        found.append(Neighbour(row.node, row.shared_nodes, max(row.start_time, job.start_time), end, *who))
    return found


def other_runs_of(
    connection: Connection, viewer: Identity, run: Run, offset: int, limit: int
) -> list[OtherRun]:
    """Those with its id, then its owner's latest with its name, but for the tasks of its own array."""
    job = run.job
    known = {**dict(summaries.c.items()), **dict(runs.c.items())} | {"run_id": runs.c.id}
    query = select(*(known[field.name] for field in fields(OtherRun))).select_from(runs.outerjoin(summaries))
    query = query.where(visible_to(viewer), runs.c.id != run.run_id)
    query = query.order_by(runs.c.submit_time.desc(), runs.c.id.desc()).limit(offset + limit)
    kinds = [runs.c.job_id == job.job_id]
    if job.user and job.name:
        kinds.append(
            and_(runs.c.user == job.user, runs.c.name == job.name, runs.c.base_id != (job.base_id or 0))
        )
    return [OtherRun(*row) for kind in kinds for row in connection.execute(query.where(kind))][offset:][
        :limit
    ]


def latest_runs(connection: Connection, viewer: Identity, job_id: str, cluster: str | None) -> dict[str, int]:
    """Of some of the jobs that answer to an id, each one's latest run, by its id as typed."""
    if not is_job_id(job_id):
        return {}
    query = select(runs.c.job_id, runs.c.id).where(visible_to(viewer), answers_to(job_id))
    query = query.where(runs.c.cluster == cluster) if cluster else query
    rows = connection.execute(
        query.order_by(runs.c.submit_time.desc(), runs.c.id.desc()).limit(_MOST_LOOKED_AT)
    )
    return {row.job_id: row.id for row in reversed(rows.all())}


def ranges_of(connection: Connection, viewer: Identity, array: int, cluster: str | None) -> list[str]:
    """The ids under which an array's tasks that never started are kept together, the latest first."""
    query = select(runs.c.job_id).where(
        visible_to(viewer), runs.c.base_id == array, runs.c.job_id.like("%[%")
    )
    query = query.where(runs.c.cluster == cluster) if cluster else query
    return list(connection.scalars(query.order_by(runs.c.id.desc()).limit(_MOST_LOOKED_AT)))


def is_example(connection: Connection, run: Run) -> bool:
    return bool(connection.scalar(select(runs.c.is_example).filter_by(id=run.run_id)))
