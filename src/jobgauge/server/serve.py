"""Starts the server and its tasks, and stops them."""

import gc
import signal
import socket
import sys
import threading
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from urllib.parse import quote

from jobgauge.agent.schedule import check_interval
from jobgauge.model.errors import BadInputError
from jobgauge.series.processor import require_usable_codec
from jobgauge.server.app import create_app
from jobgauge.server.background import tasks
from jobgauge.server.background.child import keep_alive
from jobgauge.server.background.heap import share_one_heap
from jobgauge.server.background.this_host import follow_slurm, sample_this_host
from jobgauge.server.background.turns import Task, keep_running, on_one_server
from jobgauge.server.collecting.listening import nats_task
from jobgauge.server.signing_in.ways import configured_ways
from jobgauge.server.site import site_of
from jobgauge.server.starting import SERVING_LOCK, be_present, start_on
from jobgauge.server.transport import listeners
from jobgauge.server.transport.http_servers import SHUTDOWN_S, run_app
from jobgauge.settings import Settings
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following.loop import followed_cluster
from jobgauge.store.store import Store


def serve(
    settings: Settings, *, with_slurm: bool, with_local: bool, with_example: bool, since: int | None = None
) -> None:
    check_interval(settings.interval)
    require_usable_codec()
    share_one_heap()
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
        site, stop = site_of(store, settings, with_slurm, ways), threading.Event()
        own: list[Task] = [
            lambda site, stop: keep_alive(partial(tasks.work, settings), site.store.database, stop),
            on_one_server(SERVING_LOCK, be_present),
        ]
        if settings.nats.url:
            own.append(on_one_server("nats", nats_task(settings.nats)))
        if cluster:
            follow = partial(follow_slurm, slurm=slurm, interval_s=settings.poll_interval, since=since)
            own.append(on_one_server(f"slurm-{quote(cluster, safe='')}", follow))
        if with_local:
            own.append(partial(sample_this_host, interval_s=settings.interval))
        app, link = create_app(site), start_on(store, with_example)
        # uvicorn passes the signal on once it has stopped, which by default would skip all that follows.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        threads = [keep_running(task, site, stop) for task in own]
        _announce(store, settings, listener.getsockname()[1], cluster, link)
        gc.freeze()  # else each full collection walks all that is loaded, in the middle of some request
        try:
            run_app(app, listener, tls, unix)
        finally:
            stop.set()
            for thread in threads:
                thread.join(SHUTDOWN_S)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _announce(store: Store, settings: Settings, port: int, cluster: str | None, link: str | None) -> None:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    scheme, prefix = "https" if settings.tls_certificate else "http", settings.path_prefix.rstrip("/")
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}{prefix}"
    lines = [f"jobgauge is serving {url} from {store.database.place}"]
    if settings.unix_socket:
        lines.append(f"A proxy can connect to {settings.unix_socket}")
    if cluster:
        lines.append(f"Following the Slurm cluster {cluster}")
    if link:
        lines.append(f"Sign in as the administrator with this one-time link: {url}/login/{link}")
    else:
        where = "" if settings.database else f" --data {settings.data_folder}"
        lines.append(f"For a token to sign in with: jobgauge token create --role admin{where}")
    print("\n".join(lines), flush=True)
