"""What each measure is given, and what it gives back."""

import sys
import time
from pathlib import Path
from typing import NamedTuple

_BEGAN = time.monotonic()


class Bench(NamedTuple):
    scratch: Path  # an empty folder
    scale: float = 1
    history: Path | None = None  # keeps the millions of jobs

    def scaled(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))


class Row(NamedTuple):
    measure: str
    figure: str
    target: str
    is_met: bool | None  # None if it could not be measured
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        return "FAILED" if self.is_met is None else "met" if self.is_met else "missed"


def rate_against_peer(samples: int, own_s: float, peer_s: float) -> str:
    millions = samples / 1e6
    return f"{millions / own_s:.2f} million, {peer_s / own_s:.1f} times the peer's {millions / peer_s:.2f}"


def progress(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - _BEGAN), 60)
    print(f"{minutes:2}:{seconds:02} {text}", file=sys.stderr, flush=True)


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise RuntimeError(otherwise)
