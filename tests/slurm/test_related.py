"""The one further call of sacct."""

import pytest

from jobgauge.analysis.repeats.outcome import outcome_of
from jobgauge.cli.sources.related import related_in_slurm
from jobgauge.settings import Settings
from jobgauge.slurm.asking import related
from tests.analysis.builders import report_of
from tests.support.jobs import START
from tests.support.repeats import DAY, run_on_day


@pytest.fixture
def sacct(fake_command, tmp_path):
    """Prints rows with the columns and the delimiter that it is asked for."""

    def printing(*rows):
        text = "".join("".join(f"{row.get(name, '')}@" for name in related._COLUMNS) + "\n" for row in rows)
        (tmp_path / "rows").write_text(text)
        find_delimiter = "for one; do case $one in --delimiter=*) d=${one#*=};; esac; done"
        fake_command("sacct", f'{find_delimiter}; sed "s/@/$d/g" {tmp_path}/rows')

    return printing


def rows_of(job_id, submit, start=None):
    times = {"Submit": submit, "Start": start or submit, "End": submit + 60, "State": "COMPLETED"}
    return {"JobID": job_id, "NodeList": "node1", **times}, {"JobID": f"{job_id}.batch", **times}


def found():
    return [(job.job_id, len(job.steps)) for job in related.namesakes_of([run_on_day(0)], 30 * DAY, None, 20)]


def test_later_runs_and_those_that_began_before_the_period_are_left_out(sacct):
    sacct(*rows_of(1, START - 31 * DAY), *rows_of(2, START - DAY), *rows_of(3, START + 10))
    assert found() == [("2", 1)]


def test_only_the_latest_rows_are_read_and_no_job_in_part(sacct, monkeypatch):
    monkeypatch.setattr(related, "_MOST_ROWS_OF_EARLIER_RUNS", 5)
    sacct(*(row for number in range(1, 9) for row in rows_of(number, START - DAY + number)))
    assert found() == [("7", 1), ("8", 1)]


@pytest.mark.parametrize("name", ["a,b", "it's", 'a"b', "a\\b", "a\nb", "-a", "", None])
def test_a_name_that_sacct_would_not_take_as_it_is_is_not_asked_for(name):
    assert related.can_be_looked_for(run_on_day(0, name="Fit 2.0-b"))
    assert not related.can_be_looked_for(run_on_day(0, name=name))


def test_a_report_goes_on_without_them_if_sacct_fails(fake_command, capsys):
    fake_command("sacct", "echo 'sacct: error: slurmdbd is away' >&2; exit 1")
    job, settings = run_on_day(0), Settings()
    assert related_in_slurm([(job, outcome_of(report_of(job), job, settings))], {"100"}, settings, None) == []
    assert "earlier runs do not inform the suggestion, since sacct failed" in capsys.readouterr().err
