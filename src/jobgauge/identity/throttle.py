"""Slows down guessing. Refused tries do not count, so no wait outlasts one step of its limit."""

import hashlib
import ipaddress
from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    """`burst` tries at once, and then one in each `step_s`."""

    key: tuple[str, ...]
    burst: int
    step_s: float

    @property
    def digest(self) -> str:
        """Short, though a name is as long as its sender likes."""
        return hashlib.sha256(ascii(self.key).encode()).hexdigest()[:32]


def for_address(address: str) -> Limit:
    return Limit(("address", _network(address)), burst=30, step_s=1)


def for_password(name: str, address: str, is_known_browser: bool) -> list[Limit]:
    name = name.casefold()
    if is_known_browser:  # in which this name has signed in before. Nobody else can slow it down.
        return [Limit(("known browser", name), burst=5, step_s=30)]
    return [
        for_address(address),
        Limit(("name at address", name, _network(address)), burst=5, step_s=30),
        # Wider, so that it takes more than six addresses to use it up.
        Limit(("name", name), burst=30, step_s=5),
    ]


def _network(address: str) -> str:
    """One IPv6 host can choose among the addresses of its /64."""
    try:
        host = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(host.ipv4_mapped or ipaddress.IPv6Network((int(host), 64), strict=False))
