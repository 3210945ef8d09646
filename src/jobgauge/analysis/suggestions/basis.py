"""What a suggestion rests on."""

from dataclasses import dataclass

from jobgauge.analysis.arrays.indices import array_of


@dataclass(frozen=True)
class Basis:
    runs: int
    text: str


_ALONE = Basis(1, "Rests on this run alone.")


def basis_of_one_run(job_id: str) -> Basis:
    if (array := array_of(job_id)) is None:
        return _ALONE
    warning = "For this task alone, and not for the array's script: other tasks may need more."
    return Basis(1, f"{warning} `jobgauge report {array}` gives one request for all.")
