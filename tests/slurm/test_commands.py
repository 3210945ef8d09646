import os

import pytest

from jobgauge.slurm.asking.commands import (
    SlurmError,
    SlurmMissingError,
    SlurmTimeoutError,
    SlurmTooWideError,
    run_slurm,
)


def run(timeout_s=30, parse=str):
    return run_slurm(["sacct", "two words"], timeout_s, parse)


def test_the_output_is_parsed_whatever_its_bytes_and_warnings(fake_command):
    fake_command("sacct", r'echo warning >&2; printf "%s \377" "$1"')
    assert run() == "two words \N{REPLACEMENT CHARACTER}"


def test_a_users_own_formats_and_filters_do_not_apply(fake_command, monkeypatch):
    fake_command("sacct", 'echo "$SLURM_TIME_FORMAT,$SACCT_FORMAT,$SQUEUE_USERS,$SLURM_CONF"')
    for name in ("SLURM_TIME_FORMAT", "SACCT_FORMAT", "SQUEUE_USERS", "SLURM_CONF"):
        monkeypatch.setenv(name, "mine")
    assert run() == "%s,,,mine\n"


@pytest.mark.usefixtures("fake_command")
def test_a_missing_command_is_named():
    with pytest.raises(SlurmMissingError, match="sacct is not on the PATH"):
        run()


def test_a_command_that_cannot_start_is_named(fake_command):
    fake_command("sacct", "").chmod(0o644)
    with pytest.raises(SlurmError, match="cannot run sacct: Permission denied"):
        run()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'retrying\nsacct: no database' >&2; exit 1", "sacct failed with status 1: no database$"),
        ("exit 3", "sacct failed with status 3: it gave no reason"),
        ("echo many", "cannot read what sacct printed: .*many"),
    ],
)
def test_a_failure_is_one_line_with_the_cause(fake_command, script, message):
    fake_command("sacct", script)
    with pytest.raises(SlurmError, match=message):
        run(parse=int)


def test_a_hanging_command_is_ended_with_its_children(fake_command, tmp_path):
    os.mkfifo(tmp_path / "held")
    reader = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    fake_command("sacct", f"(sleep 5; echo survived) > {tmp_path}/held & wait")
    with pytest.raises(SlurmTimeoutError, match=r"sacct gave no answer within 0\.3 s"):
        run(timeout_s=0.3)
    os.set_blocking(reader, True)
    with open(reader) as held:
        assert held.read() == ""


@pytest.mark.parametrize("status", [0, 95])
def test_a_refused_time_range_is_never_taken_for_an_empty_answer(fake_command, status):
    fake_command("sacct", f"echo 'sacct: error: Too wide of a date range in query' >&2; exit {status}")
    with pytest.raises(SlurmTooWideError, match="sacct was refused: Too wide of a date range"):
        run()
