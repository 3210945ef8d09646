"""Starts the server and its tasks, and stops them."""

import gc
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from jobgauge.agent.schedule import check_interval
from jobgauge.model.errors import BadInputError
from jobgauge.series.processor import require_usable_codec
from jobgauge.server import tasks
from jobgauge.server.app import create_app
from jobgauge.server.collecting.listening import nats_task
from jobgauge.server.example import load_examples
from jobgauge.server.fetching import fetch_from_prometheus
from jobgauge.server.signing_in.ways import configured_ways
from jobgauge.server.site import Site
from jobgauge.server.transport import listeners
from jobgauge.server.transport.http_servers import SHUTDOWN_S, run_app
from jobgauge.settings import Settings
from jobgauge.slurm.following import followed_cluster
from jobgauge.slurm.live import Slurm
from jobgauge.store.store import Store


def serve(
    settings: Settings, *, with_slurm: bool, with_local: bool, with_example: bool, since: int | None = None
) -> None:
    check_interval(settings.interval)
    require_usable_codec()
    ways = configured_ways(settings)
    slurm = Slurm(settings.slurm_timeout)
    # What can fail comes first, so that a server that says it is serving is serving.
    with ExitStack() as opened:
        tls = unix = None
        if settings.tls_certificate or settings.tls_key:
            if not (settings.tls_certificate and settings.tls_key):
                raise BadInputError("TLS needs both settings, tls_certificate and tls_key")
            tls = listeners.tls_context(_path(settings.tls_certificate), _path(settings.tls_key))
        listener = opened.enter_context(listeners.on_port(settings.host, settings.port))
        store = opened.enter_context(closing(Store(settings.data_folder, settings.database)))
        if settings.unix_socket:
            unix = opened.enter_context(listeners.on_unix_socket(_path(settings.unix_socket)))
        cluster = followed_cluster(slurm, since) if with_slurm else None
        store.set_examples(load_examples() if with_example else [])
        site, stop = Site(store, settings, with_slurm, settings.notify), threading.Event()
        site.jwt_public_key = settings.jwt_public_key
        site.path_prefix = settings.path_prefix.rstrip("/")
        site.ways = ways
        site.collectors = settings.collectors
        work: list[Callable[[], None]] = [partial(tasks.summarise, site, stop)]
        work += (partial(task, site, stop) for task in (tasks.keep_daily_totals, tasks.watch_running_jobs))
        work.append(partial(tasks.time_reported_jobs, site, settings.poll_interval, stop))
        if settings.nats.url:
            work.append(nats_task(site, settings.nats, stop))
        if with_slurm:
            work.append(partial(tasks.follow_slurm, site, slurm, settings.poll_interval, since, stop))
        if settings.prometheus.url:
            work.append(partial(fetch_from_prometheus, site, settings.prometheus, stop))
        if with_local:
            work.append(partial(tasks.sample_this_host, site, settings.interval, stop))
        app = create_app(site)
        _announce(store, settings, listener.getsockname()[1], cluster)
        gc.freeze()  # else each full collection walks all that is loaded, in the middle of some request
        threads = [tasks.keep_running(task, stop) for task in work]
        try:
            run_app(app, listener, tls, unix)
        finally:
            stop.set()
            for thread in threads:
                thread.join(SHUTDOWN_S)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _announce(store: Store, settings: Settings, port: int, cluster: str | None) -> None:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    scheme, prefix = "https" if settings.tls_certificate else "http", settings.path_prefix.rstrip("/")
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}{prefix}"
    lines = [f"jobgauge is serving {url} from {store.database.place}"]
    if settings.unix_socket:
        lines.append(f"A proxy can connect to {settings.unix_socket}")
    if cluster:
        lines.append(f"Following the Slurm cluster {cluster}")
    if link := store.credentials.first_admin_link():
        lines.append(f"Sign in as the administrator with this one-time link: {url}/login/{link}")
    else:
        where = "" if settings.database else f" --data {settings.data_folder}"
        lines.append(f"For a token to sign in with: jobgauge token create --role admin{where}")
    print("\n".join(lines), flush=True)
