"""The shortcuts for large jobs give what the plain definitions give."""

from math import isnan, nan
from statistics import fmean, median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.analysis.work.course import row_medians
from jobgauge.series.grid import Grid
from jobgauge.series.scopes import combine_rows
from jobgauge.series.statistics import row_table
from tests.support.jobs import START
from tests.support.series import make_block

values = st.sampled_from([nan, 0.0, 0.5, 3.0])
tables = st.lists(st.lists(values, min_size=3, max_size=3) | st.just([nan] * 3), min_size=1, max_size=4)


def of_known(combine, some):
    known = [value for value in some if not isnan(value)]
    return combine(known) if known else nan


@given(tables, st.booleans())
def test_rows_combine_over_their_known_values(table, averaged):
    expected = [of_known(fmean if averaged else sum, column) for column in zip(*table, strict=True)]
    assert combine_rows(np.array(table, np.float32), averaged) == pytest.approx(expected, nan_ok=True)


@given(tables)
def test_a_rows_median_is_that_of_its_known_values(table):
    expected = [of_known(median, row) for row in table]
    assert row_medians(np.array(table, np.float32)) == pytest.approx(expected, nan_ok=True)


@given(tables)
def test_only_rows_with_a_known_value_have_figures(table):
    ids, figures = row_table(make_block("ipc", dict(enumerate(table))))
    known = {str(number): row for number, row in enumerate(table) if not all(map(isnan, row))}
    assert ids == list(known)
    expected = [of_known(combine, row) for row in known.values() for combine in (fmean, min, max)]
    assert figures.ravel() == pytest.approx(expected)


@given(st.dictionaries(st.integers(-20, 50) | st.sampled_from([0, 10, 20]), values, min_size=1))
def test_a_point_stands_for_the_samples_since_the_one_before(by_second):
    seconds = sorted(by_second)
    block = make_block("cpu_busy", [by_second[second] for second in seconds], seconds=seconds)
    spans = [range(-20, 1), range(1, 11), range(11, 51)]
    expected = [of_known(fmean, [by_second.get(second, nan) for second in span]) for span in spans]
    assert Grid(START * 1000, 10_000, 3).rows([block])[0] == pytest.approx(expected, nan_ok=True)
