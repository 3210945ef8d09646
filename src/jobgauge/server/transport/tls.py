"""TLS for thousands of kept connections. uvloop's own keeps 600 kB for each that has carried a backlog."""

import asyncio
import ssl
from asyncio.sslproto import SSLProtocol
from collections.abc import Callable
from typing import Any


class _SmallSteps(SSLProtocol):
    max_size = 8 << 10  # OpenSSL's buffer grows to the most that it ever held, and never shrinks

    def __init__(self, inner: asyncio.Protocol, context: ssl.SSLContext) -> None:
        super().__init__(asyncio.get_running_loop(), inner, context, None, server_side=True)  # type: ignore[arg-type]
        self._set_read_buffer_limits(self.max_size)  # type: ignore[attr-defined]


def within_tls(make: Callable[..., asyncio.Protocol], context: ssl.SSLContext) -> Any:
    """Stands in for the class `make`."""
    return lambda **arguments: _SmallSteps(make(**arguments), context)
