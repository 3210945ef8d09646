from math import inf, nan

import numpy as np
import pytest

from jobgauge.series.pieces import Piece
from jobgauge.series.thinning import thinned

SECONDS = [0, 100, 200, 300, 400, 600]


def piece_of(metric, row, seconds=SECONDS):
    return Piece((metric,), ("0",), np.array(seconds) * 1000, np.array([row], np.float32))


@pytest.mark.parametrize(
    ("metric", "expected"), [("ipc", [2, nan, 5]), ("mem_used", [3, nan, 5]), ("cpu_time", [3, nan, 5])]
)
def test_a_step_keeps_the_mean_or_the_highest_of_its_known_values_and_unknown_stays(metric, expected):
    (piece,) = thinned([piece_of(metric, [3, inf, 1, nan, nan, 5])])
    assert piece.times_ms.tolist() == [200_000, 400_000, 600_000]
    np.testing.assert_array_equal(piece.values, [expected])


def test_series_that_end_within_a_step_share_its_time():
    whole, ended = thinned([piece_of("ipc", [1] * 6), piece_of("clock", [1] * 4, SECONDS[:4])])
    assert ended.times_ms.tolist() == whole.times_ms[:2].tolist()


def test_a_mean_has_no_more_decimals_than_its_samples():
    rows = [1, 1, 2], [1.001, 1, 2]
    rounded, exact = thinned([piece_of("ipc", row, SECONDS[:3]) for row in rows])
    assert (rounded.values.item(), exact.values.item()) == pytest.approx((1.33, 4.001 / 3))
