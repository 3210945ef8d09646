"""Reports as JSON."""

import json
from collections.abc import Sequence

import msgspec

from jobgauge.analysis.report import Report


def render_json(reports: Sequence[Report], **beside: object) -> str:
    """`beside` holds the other keys, of which the empty ones are left out."""
    # ASCII only, so that no character of a job's name can steer the terminal that shows it.
    document = {"jobs": msgspec.to_builtins(reports)}
    document |= {key: msgspec.to_builtins(value) for key, value in beside.items() if value}
    try:
        # json's own indenting is several times slower.
        return msgspec.json.format(json.dumps(document, allow_nan=False), indent=2)
    except msgspec.DecodeError:  # a lone surrogate in a name, which only json can write
        return json.dumps(document, indent=2, allow_nan=False)
