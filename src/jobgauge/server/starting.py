"""What a start changes in the store. Beside other servers of the same database, it only adds."""

import threading

from jobgauge.server.example import load_examples
from jobgauge.server.site import Site
from jobgauge.store.shared_state import forget_health
from jobgauge.store.store import Store

SERVING_LOCK = "serving"  # one of the running servers holds it


def be_present(_site: Site, stop: threading.Event) -> None:
    """The task of that lock."""
    stop.wait()


def start_on(store: Store, with_example: bool) -> str | None:
    """Gives the secret of the first administrator's link, until one has signed in."""
    with store.database.exclusively(SERVING_LOCK) as is_held:
        if is_alone := is_held():
            with store.database.write() as connection:
                forget_health(connection)
        has_examples = store.has_examples()
        if (is_alone and has_examples) or (with_example and not has_examples):
            store.set_examples(load_examples() if with_example else [])
        return store.credentials.first_admin_link(ends_earlier=is_alone)
