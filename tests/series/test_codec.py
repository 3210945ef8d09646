import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from jobgauge.series.codec import DamagedError, decode, encode, encode_parts, parts_with
from jobgauge.series.pieces import Piece

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=8)
HUNDREDTHS = st.integers(-(2**26), 2**26).map(lambda count: np.float32(count / 100))
TABLES = arrays(np.float32, SHAPES) | arrays(np.float32, SHAPES, elements=HUNDREDTHS | st.just(np.nan))


def piece_of(metric, table):
    height, width = np.shape(table)
    return Piece((metric, 7, True), tuple(map(str, range(height))), np.arange(width) * 30_000, table)


@given(st.lists(st.tuples(st.sampled_from(["ipc", "clock", "app.x"]), TABLES), min_size=1, max_size=4))
def test_known_values_come_back_bit_for_bit_and_the_others_as_unknown(tables):
    pieces = [piece_of(metric, np.asfortranarray(table)) for metric, table in tables]
    for piece, back in zip(pieces, decode(encode(pieces)), strict=True):
        assert (back[:2], back.times_ms.tolist()) == (piece[:2], piece.times_ms.tolist())
        expected = np.where(np.isfinite(piece.values), piece.values, np.float32("nan"))
        assert (back.values.shape, back.values.tobytes()) == (expected.shape, expected.tobytes())


def test_noise_of_101_values_takes_under_a_byte_a_sample():
    shares = np.random.default_rng(1).integers(0, 101, (16, 2880)) / 100
    assert len(encode([piece_of("cpu_used", shares.astype(np.float32))])) < shares.size


def test_counters_take_no_more_than_their_steps():
    seconds = np.random.default_rng(1).integers(2990, 3006, (16, 2880)).cumsum(axis=1) / 100
    assert len(encode([piece_of("cpu_time", seconds.astype(np.float32))])) < 0.7 * seconds.size


@pytest.mark.parametrize("kinds", ["counter", "noise", "counter noise bits", "noise counter counter"])
def test_rows_of_each_kind_come_back_beside_each_other(kinds):
    noise = np.random.default_rng(1).integers(1, 300, 50)
    rows = {"counter": noise.cumsum() / 100, "noise": noise / 100, "bits": noise / 7}
    table = np.array([rows[kind] for kind in kinds.split()], np.float32)
    assert decode(encode([piece_of("cpu_used", table)]))[0].values.tolist() == table.tolist()


def test_a_large_metric_is_read_without_the_others():
    sizes = {"ipc": 128, "clock": 128, "cpu_load": 1, "mem_used": 1}
    parts = encode_parts(piece_of(name, np.ones((rows, 120), np.float32)) for name, rows in sizes.items())
    beside = {
        name: {piece.label[0] for part in parts_with([name], parts) for piece in decode(parts[part])}
        for name in ("ipc", "cpu_load")
    }
    assert beside == {"ipc": {"ipc"}, "cpu_load": {"cpu_load", "mem_used"}}


def test_any_flipped_bit_is_noticed():
    data = encode([piece_of("ipc", np.ones((2, 3), np.float32))])
    for place in range(len(data)):
        with pytest.raises(DamagedError, match="damaged"):
            decode(data[:place] + bytes([data[place] ^ 2]) + data[place + 1 :])


def test_a_newer_format_is_not_taken_for_damage():
    with pytest.raises(DamagedError, match="a newer jobgauge stored this in format 2"):
        decode(struct.pack("<BI", 2, zlib.crc32(b"new", 2)) + b"new")
