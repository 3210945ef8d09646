"""A real agent that sends over HTTPS, and what a process has cost."""

import os
import re
import ssl
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jobgauge.model.batch import decode_batch
from jobgauge.model.catalogue import NO_METRICS
from jobgauge.model.frames import Layout, SeriesKey


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


class Receiver(ThreadingHTTPServer):
    """Stands in for the server and its TLS proxy, and keeps the known series of each node's latest sample."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.layouts: dict[str, Layout] = {}
        self.known: dict[str, list[SeriesKey]] = {}
        key, certificate, self.trusted = folder / "key", folder / "certificate", folder / "trusted"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        # With the system's authorities too, since a real agent loads them all.
        system = ssl.get_default_verify_paths().cafile
        self.trusted.write_text((Path(system).read_text() if system else "") + certificate.read_text())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Receiver
    protocol_version = "HTTP/1.1"  # keeps connections open, as nginx does

    def do_POST(self) -> None:
        batch = decode_batch(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.layouts.update({layout.id: layout for layout in batch.layouts})
        frame = batch.frames[-1]
        pairs = zip(
            self.server.layouts[frame.layout_id].keys, memoryview(frame.values).cast("f"), strict=True
        )
        self.server.known[batch.node] = [
            key for key, value in pairs if value == value and key.metric not in NO_METRICS
        ]
        self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")


@contextmanager
def running(command: Sequence[str | Path], env: dict[str, str] | None = None) -> Iterator[int]:
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def running_agent(
    program: Sequence[str | Path], receiver: Receiver, node: str, *options: str | Path
) -> Iterator[int]:
    folder = receiver.trusted.parent
    env = {"JOBGAUGE_TOKEN": "none", "JOBGAUGE_INTERVAL": "", "SSL_CERT_FILE": str(receiver.trusted)}
    server = f"https://127.0.0.1:{receiver.server_port}"
    places = ["--server", server, "--node", node, "--spool", folder, "--app-socket", folder / f"{node}.sock"]
    with running([*program, "agent", *map(str, places), *options], env) as pid:
        yield pid
