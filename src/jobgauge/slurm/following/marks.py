"""How far a cluster's accounting has been read. The marks are stored after the jobs that they cover."""

from dataclasses import dataclass

RECENT_S = 300  # what each poll reads again
SETTLING_S = 60  # a job's last steps reach accounting after the job's own end
FIRST_LOOK_BACK_S = 24 * 3600


@dataclass
class Marks:
    """Every run that ended from `read_from` to `read_until` is stored, with its steps."""

    wanted_from: int
    read_from: int
    checked_until: int  # up to here, they have also been read a second time
    read_until: int


def resumed(stored: Marks | None, since: int | None, now: int) -> Marks:
    latest = now - RECENT_S  # a mark from a clock that was ahead would skip jobs
    marks = stored or Marks(now - FIRST_LOOK_BACK_S, latest, latest, latest)
    return Marks(
        wanted_from=marks.wanted_from if since is None else since,
        read_from=min(marks.read_from, latest),
        checked_until=min(marks.checked_until, latest),
        read_until=min(marks.read_until, latest + SETTLING_S),
    )
