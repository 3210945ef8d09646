"""What a server's routes and tasks share. What changes is in the database, for other servers to see."""

import time
from dataclasses import dataclass, field

from jobgauge.analysis.limits import Limits
from jobgauge.clustercockpit.settings import CollectorSettings
from jobgauge.notify.settings import NotifySettings
from jobgauge.server.signing_in.ways import Ways
from jobgauge.settings import Settings
from jobgauge.store.shared_state import Poll, PrometheusHealth, read_polls, read_prometheus_health
from jobgauge.store.store import Store


@dataclass
class Site:
    store: Store
    limits: Limits
    follows_slurm: bool = False
    notify: NotifySettings = field(default_factory=NotifySettings)
    jwt_public_key: str = ""
    collectors: CollectorSettings = field(default_factory=CollectorSettings)
    path_prefix: str = ""
    ways: Ways = field(default_factory=Ways)
    started_at: float = field(default_factory=time.time)

    def polls(self) -> dict[str, Poll]:
        with self.store.database.read() as connection:
            return read_polls(connection)

    def slurm_problems(self) -> list[str]:
        return [f"{cluster}: {one}" for cluster, poll in self.polls().items() for one in poll.problems]

    def prometheus_health(self) -> PrometheusHealth | None:
        with self.store.database.read() as connection:
            return read_prometheus_health(connection)


def site_of(store: Store, settings: Settings, follows_slurm: bool = False, ways: Ways | None = None) -> Site:
    return Site(
        store,
        limits=settings,
        follows_slurm=follows_slurm,
        notify=settings.notify,
        jwt_public_key=settings.jwt_public_key,
        collectors=settings.collectors,
        path_prefix=settings.path_prefix.rstrip("/"),
        ways=ways or Ways(),
    )
