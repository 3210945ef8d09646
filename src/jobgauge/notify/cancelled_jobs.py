"""Tells an owner why a job was cancelled, which Slurm does not."""

from collections.abc import Iterator
from functools import partial

from jobgauge.model.run import Run
from jobgauge.notify.context import Context
from jobgauge.notify.layout import job_path
from jobgauge.notify.notice import Message, Notice
from jobgauge.store.queries.owned_runs import CANCELLED, untold_cancellations


def cancellations_due(context: Context, channel: str, since: int) -> Iterator[Notice]:
    with context.store.database.read() as connection:
        runs = untold_cancellations(connection, channel, since)
    for run in runs:
        topics = [(run.run_id or 0, CANCELLED)]
        yield Notice(
            f"cancellation {run.run_id}", "cancellation", run.job.user or "", topics, partial(_message, run)
        )


def _message(run: Run) -> Message:
    return Message(
        headline=f"Job {run.job.job_id} was cancelled, because its GPUs stayed idle",
        path=job_path(run.job.job_id, run.run_id),
        job_ids=[run.job.job_id],
        job_name=run.job.name,
        paragraphs=[
            "None of its GPUs did any work after the warning. Before you submit it again, check that the "
            "program uses them, or ask for none."
        ],
    )
