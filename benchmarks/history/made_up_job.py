"""The size and the fate of one job in a made-up history."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class MadeUpJob:
    name: str
    state: str
    nodes: int
    cpus: int
    gib: int
    start: int
    elapsed_s: int
    limit_s: int
    cpu_seconds: float


def made_up_job(submitted: int, chance: random.Random) -> MadeUpJob:
    nodes = chance.choice((1, 1, 1, 1, 2, 8))
    cpus, gib = nodes * chance.choice((1, 4, 8, 16, 64)), nodes * chance.choice((2, 8, 32, 120))
    limit = 60 * chance.choice((30, 60, 240, 720))
    state = chance.choices(("COMPLETED", "FAILED", "TIMEOUT", "CANCELLED"), (85, 8, 4, 3))[0]
    elapsed = limit if state == "TIMEOUT" else chance.randint(10, limit)
    name = f"{chance.choice(('align', 'train', 'relax', 'sweep'))}-{chance.randrange(1000)}"
    start = submitted + chance.randrange(3600)
    return MadeUpJob(name, state, nodes, cpus, gib, start, elapsed, limit, elapsed * cpus * chance.random())
