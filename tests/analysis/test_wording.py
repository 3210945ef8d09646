import pytest

from jobgauge.analysis.history.slurm_terms import exit_in_words, reason_in_words, state_in_words
from jobgauge.analysis.wording import counted, duration, listed, number, percent, quantity, size, size_range
from tests.support.jobs import GIB, MIB


@pytest.mark.parametrize(
    ("spell", "arguments", "expected"),
    [
        (size, [0], "0 B"),
        (size, [GIB - 1], "1 GiB"),
        (size, [73_136 * MIB], "71.4 GiB"),
        (size, [2**62], "4,096 PiB"),
        (size_range, [GIB, 1.05 * GIB], "1 GiB"),
        (size_range, [512 * MIB, 2 * GIB], "512 MiB to 2 GiB"),
        (number, [0.004], "0"),
        (number, [0.25], "0.25"),
        (number, [10], "10"),
        (number, [99.96], "100"),
        (duration, [0], "0 s"),
        (duration, [59.6], "1 min"),
        (duration, [4027], "1 h 7 min"),
        (duration, [86_460], "1 d"),
        (percent, [0], "0 %"),
        (percent, [0.015], "1.5 %"),
        (percent, [0.0999], "10 %"),
        (counted, [1, "CPU"], "1 CPU"),
        (counted, [1024, "CPU"], "1,024 CPUs"),
        (listed, [[]], ""),
        (listed, [["a"]], "a"),
        (listed, [["a", "b", "c"]], "a, b and c"),
        (quantity, [0.5, "share"], "50 %"),
        (quantity, [2.5, "CPUs"], "2.5 CPUs"),
        (quantity, [2.5, ""], "2.5"),
        (quantity, [-1.234e-8, ""], "-1.23e-08"),
        (quantity, [1234567, ""], "1,234,567"),
        (quantity, [2.45e9, "Hz"], "2.45 GHz"),
        (quantity, [999.7e9, "F/s"], "1 TF/s"),
        (quantity, [0.32, "s"], "320 ms"),
        (quantity, [1500, "W"], "1.5 kW"),
        (quantity, [3 * 2**20, "B/s"], "3 MiB/s"),
        (quantity, [1200, "1/s"], "1,200/s"),
        (quantity, [2e6, "1/s"], "2 M/s"),
    ],
)
def test_figures_read_as_a_person_would_write_them(spell, arguments, expected):
    assert spell(*arguments) == expected


@pytest.mark.parametrize(
    ("spell", "term", "expected"),
    [
        (state_in_words, "NODE_FAIL", "Lost to a node failure"),
        (state_in_words, "STAGE_OUT", "Stage out"),
        (reason_in_words, "QOSMaxJobsPerUserLimit", "a limit of its QOS (QOSMaxJobsPerUserLimit)"),
        (reason_in_words, "DependencyNeverSatisfied", "so it will never start"),
        (reason_in_words, "PartitionTimeLimit", "its time limit is above the partition's"),
        (reason_in_words, "Novel", "Slurm gives the reason Novel"),
        (exit_in_words, "0:0", "no error (0:0)"),
        (exit_in_words, "0:9", "killed by signal 9 (0:9)"),
        (exit_in_words, "0:125", "killed for lack of memory (0:125)"),
    ],
)
def test_slurms_terms_are_put_in_plain_words(spell, term, expected):
    assert expected in spell(term)
