from datetime import UTC, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.slurm.spelling.values import (
    Fields,
    parse_count,
    parse_duration,
    parse_mebibytes,
    parse_size,
    parse_state,
    parse_text,
    parse_time,
    parse_user_text,
    parse_whole_seconds,
)
from tests.support.jobs import GIB, MIB

NOON = 1773144000  # 2026-03-10T12:00:00 in UTC


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_count, "0", 0),
        (parse_count, "2-4", 2),
        (parse_count, "1K", 1024),
        (parse_size, "4123", 4123),
        (parse_size, "71928K", 71928 * 1024),
        (parse_size, "1.5g", 1536 * MIB),
        (parse_size, ".5G", 512 * MIB),
        (parse_size, "9007199254740993", 2**53 + 1),
        (parse_mebibytes, "16384", 16 * GIB),
        (parse_mebibytes, "937.50G", 960000 * MIB),
        (parse_duration, "00:01.017", 1.017),
        (parse_duration, "12:34", 754),
        (parse_duration, "01:07:07", 4027),
        (parse_duration, "2-05:32:24", 192744),
        (parse_whole_seconds, "365-00:00:00", 365 * 86400),
        (parse_time, "1773144000", NOON),
        (parse_state, "CANCELLED by 1001", "CANCELLED"),
        (parse_state, "out_of_memory", "OUT_OF_MEMORY"),
        (parse_user_text, "None", "None"),
    ],
)
def test_a_value_is_read_in_base_units(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_text, text) for text in ("", "(null)", "N/A", "None", "None assigned", "Unknown")),
        (parse_user_text, "(null)"),
        (parse_count, "N/A"),
        (parse_size, ""),
        (parse_duration, "UNLIMITED"),
        (parse_duration, "Partition_Limit"),
        (parse_duration, "INVALID"),
        (parse_duration, "213503982334-14:25:51"),
        (parse_whole_seconds, "999999-00:00:00"),
        (parse_time, "Unknown"),
        (parse_time, "0"),
    ],
)
def test_what_slurm_has_not_set_is_unknown(parse, text):
    assert parse(text) is None


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_count, "-1"),
        (parse_count, "1.5"),
        (parse_size, "1,5G"),
        (parse_size, "12+"),
        (parse_size, "1e9"),
        (parse_duration, "90"),
        (parse_duration, "01:30:0"),
        (parse_time, "2026-03-10"),
        (parse_time, "2026-02-30T12:00:00"),
        (parse_time, "9999-03-10T12:00:00"),
        (parse_time, "Ystday 12:00"),
        (parse_state, "OUT_OF_ME+"),
        (parse_state, ""),
    ],
)
def test_nonsense_is_refused(parse, text):
    with pytest.raises(ValueError, match=r"^is not a"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("2026-03-10T12:00:00", UTC),
        ("2026-03-10T14:00:00", timezone(timedelta(hours=2))),
        ("2026-03-10T07:00:00-05:00", timezone(timedelta(hours=2))),
    ],
)
def test_a_time_is_read_in_the_given_zone_unless_it_names_its_own(text, zone):
    assert parse_time(text, zone) == NOON


@given(st.integers(0, 400 * 86400))
def test_any_duration_reads_back_as_slurm_writes_it(seconds):
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    assert parse_whole_seconds(f"{days}-{clock}" if days else clock) == seconds


def test_a_bad_field_is_named_with_its_value():
    with pytest.raises(ValueError, match="MaxRSS='lots' is not a size"):
        Fields({"maxrss": "lots"}).read("MaxRSS", parse_size)
