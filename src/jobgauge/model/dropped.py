"""Samples that never reached the server, as reports and a node's page show them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class DroppedSamples:
    node: str
    since: int
    until: int
    samples: int
    cause: str
