"""A part of saved output that could not be read, while the rest could."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skipped:
    place: str  # such as "line 12"
    cause: str
    is_jobless: bool = False  # a whole answer of Slurm's, which only has no job to tell of
