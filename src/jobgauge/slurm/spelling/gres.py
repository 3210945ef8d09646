"""The GRES that a job asked for, such as `gres/gpu:a100:2,gres/nic:1`."""

import re
from typing import NamedTuple

# Only what matches is repeated in a suggested line.
_ITEM = re.compile(
    r"(?:gres[:/])?([a-z][\w.-]{0,63})(?::([\w.+-]{1,64}))??(?:[:=](\d{1,12}[KMGTP]?))?", re.ASCII | re.I
)
_MOST_ITEMS = 32


class Gres(NamedTuple):
    gpus: int | None = None
    gpu_type: str | None = None
    others: tuple[str, ...] = ()


def parse_gres(text: str | None) -> Gres:
    gpus, gpu_type, others = 0, None, []
    for item in text.split(",")[:_MOST_ITEMS] if text else ():
        if (found := _ITEM.fullmatch(item)) is None:
            continue
        name, kind, count = found.groups()
        if name.lower() != "gpu":
            others.append(":".join(filter(None, found.groups())))
        elif (count or "1").isdecimal():
            gpus, gpu_type = gpus + int(count or 1), kind
    return Gres(gpus or None, gpu_type, tuple(others))
