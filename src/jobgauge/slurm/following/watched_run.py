"""What the follower remembers of one run, and whose word counts when Slurm's sources differ."""

from dataclasses import dataclass, replace

from jobgauge.model.job import UNKNOWN_STATE, Job, Step
from jobgauge.model.merge import merge
from jobgauge.slurm.following.marks import RECENT_S, SETTLING_S


@dataclass(frozen=True)
class Round:
    """How the questions of one poll went."""

    now: int
    has_queue: bool
    has_listing: bool
    queue_fails: bool  # it is also missing while a slow controller rests
    queue_hides_jobs: bool  # PrivateData


@dataclass
class WatchedRun:
    told: Job | None = None  # what was last passed on, without its steps
    told_steps: tuple[Step, ...] = ()
    queued: Job | None = None  # the controller's word in this poll
    listed: Job | None = None  # accounting's word in this poll, without steps
    is_queued: bool = False  # in the controller's last answer
    is_listed: bool = False  # in accounting's last answer
    accounted_end: Job | None = None  # accounting's last word on how it ended
    closed_at: int | None = None  # when it was found to have ended or to have left the queue
    busy_at: int = 0  # when the controller last had it pending, running or completing
    asked_at: int = 0  # when accounting was last asked for its steps
    is_fetched: bool = False  # accounting has answered that since `closed_at`
    is_settled: bool = False  # and has nothing more to come
    sstat_at: int = 0

    def hear(self, queued: Job | None, listed: Job | None, poll: Round) -> None:
        was_listed = self.is_listed
        self.queued, self.listed = queued, listed
        self.is_queued = queued is not None if poll.has_queue else self.is_queued
        self.is_listed = listed is not None if poll.has_listing else self.is_listed
        is_busy = queued is not None and queued.is_active
        self.busy_at = poll.now if is_busy else self.busy_at
        if listed is not None and listed.has_ended:
            if self.accounted_end is None or self.accounted_end.state != listed.state:
                self.accounted_end = listed
                self._close(poll.now)
        elif self.accounted_end is not None:
            return
        elif is_busy:
            self.closed_at = None
        elif self.closed_at is None:
            if poll.has_queue and (queued is not None or not self._may_be_unseen(poll)):
                self._close(poll.now)
        elif was_listed and not self.is_listed:  # someone has closed a runaway job
            self._close(poll.now)

    def needs_steps(self, now: int) -> bool:
        """Soon after its end, and then less and less often."""
        if self.closed_at is None or self.is_settled:
            return False
        return not self.is_fetched or now - self.asked_at >= min(self.asked_at - self.closed_at, SETTLING_S)

    def note_fetched(self, fetched: Job | None, delivered_until: int) -> None:
        if fetched is not None and fetched.has_ended:
            self.accounted_end = replace(fetched, steps=())
        if self.closed_at is not None:
            self.is_fetched = True
            self.is_settled = delivered_until >= max(self.closed_at, self.busy_at) + SETTLING_S

    def observation(self, fetched: Job | None, poll: Round) -> Job | None:
        """The controller has the last word on a live job, and accounting on an ended one."""
        accounted, told_state = fetched or self.listed, self.told and self.told.state
        if self.accounted_end is not None:
            if accounted is None or not accounted.has_ended:
                return None
            # Once the totals have been told, the listing and the queue would only take from them.
            is_told = fetched is None and self.is_fetched and told_state == accounted.state
            return None if is_told else _merged(self.queued, accounted)
        if self.queued is not None:
            # Merging is slow, and the listing adds little to a job that has stayed in its state.
            return _merged(fetched if told_state == self.queued.state else accounted, self.queued)
        if self.closed_at is not None:
            return self._lost(accounted, poll.now)
        if accounted is None or not (poll.queue_fails or (poll.queue_hides_jobs and not self.busy_at)):
            return None
        is_behind = accounted.state == "PENDING" and told_state not in (None, "PENDING")
        return None if is_behind else accounted

    def lag_of(self, job: Job) -> float | None:
        """The share of its run time that is untold, if that is all the news."""
        told = self.told
        if told is None or job.steps or not (job.is_active and job.elapsed_s and told.elapsed_s):
            return None
        is_all = replace(job, observed_at=0, elapsed_s=told.elapsed_s) == told
        return abs(1 - told.elapsed_s / job.elapsed_s) if is_all else None

    def tell(self, job: Job) -> bool:
        """Whether it is news."""
        told, bare = self.told, replace(job, steps=(), observed_at=0)
        is_news = bare != told or (bool(job.steps) and job.steps != self.told_steps)
        self.told, self.told_steps = bare, job.steps or self.told_steps
        return is_news

    def may_be_forgotten(self, now: int) -> bool:
        """What is not settled by then is left to the sweeper."""
        if self.closed_at is None or self.is_queued or self.is_listed:
            return False
        is_told = self.told is None or not self.told.is_active
        return is_told and (self.is_settled or now - max(self.closed_at, self.busy_at) > RECENT_S)

    def _close(self, now: int) -> None:
        self.closed_at, self.asked_at, self.is_fetched, self.is_settled = now, 0, False, False

    def _may_be_unseen(self, poll: Round) -> bool:
        """Accounting has it running, and it is hidden from us, or was submitted after the queue was read."""
        if self.busy_at or not self.is_listed:
            return False
        is_new = self.listed is not None and (self.listed.submit_time or 0) > poll.now - SETTLING_S
        return is_new or poll.queue_hides_jobs

    def _lost(self, accounted: Job | None, now: int) -> Job | None:
        """The controller does not know it, so accounting's RUNNING means only that it never heard the end."""
        known = self.told or (accounted and replace(accounted, elapsed_s=None, steps=()))
        if known is None or not known.is_active:
            return None
        return replace(known, state=UNKNOWN_STATE, reason=None, observed_at=now)


def _merged(weaker: Job | None, stronger: Job) -> Job:
    if weaker is None:
        return stronger
    moment = max(weaker.observed_at, stronger.observed_at)
    return merge(replace(weaker, observed_at=moment), replace(stronger, observed_at=moment))
