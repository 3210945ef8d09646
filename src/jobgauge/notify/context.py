"""What notices are made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.repeats.together import Together
from jobgauge.analysis.report import Report, analyse
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.notify.settings import NotifySettings
from jobgauge.store.access import Identity
from jobgauge.store.store import Store


@dataclass(frozen=True)
class Context:
    store: Store
    limits: Limits
    settings: NotifySettings
    informed: Callable[[Identity, Sequence[tuple[Report, Job]], str | None], Together]
    prepared: Callable[[Run], Report | None]  # what the server has made of a large job

    def report(self, run: Run) -> Report:
        """A running job's is of its latest samples."""
        made = None if run.job.is_active else self.prepared(run)
        return made or analyse(run, self.store.series_of(run), self.limits)

    def as_on_pages(self, user: str, runs: Sequence[Run], whole_array: str | None = None) -> Together:
        """With the suggestions that the owner sees there, which related runs inform."""
        return self.informed(
            Identity("user", user), [(self.report(run), run.job) for run in runs], whole_array
        )
