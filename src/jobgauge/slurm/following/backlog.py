"""Whether accounting has heard all that the controller has to tell.

The controller queues its records while slurmdbd is down. sacct answers again before they have been replayed.
"""

from jobgauge.slurm.asking.commands import SlurmMissingError, SlurmTimeoutError
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following.pace import Pace

_PATIENCE_S = 600


class Backlog:
    def __init__(self, slurm: Slurm, interval_s: float) -> None:
        self.delivered_until = 0  # whatever happened before this has reached slurmdbd
        self.problem: str | None = None
        self._slurm, self._pace = slurm, Pace(interval_s)
        self._waiting_since: int | None = None

    def look(self, now: int, controller_answers: bool) -> None:
        """To be called before accounting is read."""
        if self._pace.resting_s:
            return
        records = self._pace.ask(self._slurm.accounting_backlog)
        failure = self._pace.failure
        # Where sdiag is of no use, only the second reading finds late records.
        is_unknowable = isinstance(failure, SlurmMissingError) or (
            controller_answers and failure is not None and not isinstance(failure, SlurmTimeoutError)
        )
        if records == 0 or (is_unknowable and self._waiting_since is None):
            self.delivered_until, self._waiting_since, self.problem = now, None, None
        elif records:
            self._waiting_since = self._waiting_since or now
            if now - self._waiting_since > _PATIENCE_S:
                self.problem = "the controller holds records that slurmdbd has not taken: see sdiag"
