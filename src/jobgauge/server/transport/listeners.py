"""Where the server listens: a port, with or without TLS, and a Unix socket for a proxy."""

import errno
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobgauge.model.errors import BadInputError, JobgaugeError

# After a restart, all nodes connect within seconds. The kernel caps it at net.core.somaxconn.
BACKLOG = 16_384
# Whoever can connect may be believed about who is asking.
_OWNER_AND_GROUP = 0o660


def on_port(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise BadInputError(f"the port must be from 0 to 65535, not {port}")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=BACKLOG)
        # Connections inherit it. asyncio skips it for such a socket, and each answer would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except UnicodeError as error:
        raise BadInputError(f"{host!r} is not a host name") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise JobgaugeError(
                f"port {port} on {host} is already in use: choose another with --port"
            ) from error
        raise JobgaugeError(f"cannot listen on {host}, port {port}: {error.strerror}") from error


@contextmanager
def on_unix_socket(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if path.is_socket() and _is_abandoned(path):
                path.unlink()
            listener.bind(str(path))
            path.chmod(_OWNER_AND_GROUP)  # no one can connect until it listens
            listener.listen(BACKLOG)
        except OSError as error:
            raise JobgaugeError(f"cannot listen on {path}: {error.strerror or error}") from error
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        for file in (certificate, key):  # OpenSSL does not say which it cannot open
            file.open("rb").close()
        context.load_cert_chain(certificate, key, password="")  # never a prompt
    except ssl.SSLError as error:
        raise BadInputError(
            f"{certificate} and {key} are not a certificate and its key, in PEM and without a passphrase"
        ) from error
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}") from error
    return context


def _is_abandoned(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == errno.ECONNREFUSED
