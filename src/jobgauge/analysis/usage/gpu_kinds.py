"""The kinds of GPU that TRES name: models, MIG instances and shards."""

import re
from collections.abc import Mapping

from jobgauge.analysis.wording import counted

# NVIDIA's profile names, such as 3g.40gb, often with a site's prefix.
_MIG_PROFILE = re.compile(r"\dg[._]\d+gb|(?<![a-z])mig(?![a-z])", re.IGNORECASE)


def has_only_mig(tres: Mapping[str, int]) -> bool:
    types = _types(tres, "gres/gpu")
    return bool(types) and all(map(_MIG_PROFILE.search, types))


def count_shards(tres: Mapping[str, int]) -> int:
    return tres.get("gres/shard") or sum(_types(tres, "gres/shard").values())


def gpus_in_words(gpus: int | None, tres: Mapping[str, int]) -> list[str]:
    """Such as `2 a100 GPUs`. Typed and untyped counts name the same devices."""
    types = _types(tres, "gres/gpu")
    parts = [
        f"{counted(count, 'MIG slice')} of a GPU ({name})"
        if _MIG_PROFILE.search(name)
        else counted(count, f"{name} GPU")
        for name, count in types.items()
    ]
    untyped = (gpus or 0) - sum(types.values())
    if untyped > 0:
        parts.append(counted(untyped, "other GPU" if types else "GPU"))
    if shards := count_shards(tres):
        models = "".join(f"{name} " for name in _types(tres, "gres/shard"))
        parts.append(f"{counted(shards, 'shard')} of a shared {models}GPU")
    return parts


def _types(tres: Mapping[str, int], kind: str) -> dict[str, int]:
    prefix = f"{kind}:"
    return {name.removeprefix(prefix): n for name, n in tres.items() if n and name.startswith(prefix)}
