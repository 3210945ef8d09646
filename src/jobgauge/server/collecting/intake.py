"""A body of line protocol, read with the units and the hardware that the site has made known."""

import gzip
import io
import time
import zlib

from jobgauge.clustercockpit.cluster_json import Cluster, parse_cluster
from jobgauge.clustercockpit.line_heads import TooLargeError
from jobgauge.clustercockpit.line_protocol import LineReader, Messages
from jobgauge.model.errors import BadInputError
from jobgauge.server.site import Site
from jobgauge.store.jobs.cluster_configs import read_cluster_configs
from jobgauge.store.samples.collected_frames import Written

MAX_TEXT_BYTES = 64 << 20
CLUSTERS_KEPT_S = 2
_SMALL_BYTES = 256 << 10
_GZIP_START = b"\x1f\x8b"


class Intake:
    """For one thread at a time."""

    def __init__(self, site: Site) -> None:
        self._site, self._reader = site, LineReader(site.collectors.units)
        self._clusters: dict[str, Cluster] = {}
        self._kept_until = 0.0

    def read(self, body: bytes, cluster: str) -> Messages:
        """Raises BadInputError if none of it is to be stored."""
        text = _unpacked(body) if body.startswith(_GZIP_START) else body
        if len(text) > MAX_TEXT_BYTES:
            raise TooLargeError(f"the body holds more than {MAX_TEXT_BYTES} bytes of text")
        if time.monotonic() >= self._kept_until:  # another process imports them
            self._clusters, self._kept_until = known_clusters(self._site), time.monotonic() + CLUSTERS_KEPT_S
        return self._reader.read(text, cluster, self._clusters)


def is_small(body: bytes) -> bool:
    return len(body) <= _SMALL_BYTES and not body.startswith(_GZIP_START)


def known_clusters(site: Site) -> dict[str, Cluster]:
    with site.store.database.read() as connection:
        return {name: parse_cluster(text.encode()) for name, text in read_cluster_configs(connection).items()}


def complaint(messages: Messages, written: Written) -> str | None:
    """What went wrong, if anything, and what was stored all the same."""
    causes = "; ".join(filter(None, (messages.fault, written.refusal)))
    stored = {0: "nothing was", 1: "1 sample was"}.get(written.samples, f"{written.samples} samples were")
    if messages.fault and written.samples:
        return f"{causes}; {stored} stored from the lines before it, and none from there on"
    return f"{causes}; {stored} stored" if causes else None


def _unpacked(body: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInputError("the gzip stream is damaged or cut short") from error
