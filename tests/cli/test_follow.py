import os
import time

import pytest

from jobgauge.cli.common.since import parse_since
from jobgauge.render.terminal.history_bar import HistoryBar
from tests.support.serving import Server

NOW = 1_710_000_000


@pytest.fixture
def environment(tmp_path):
    """With a Slurm that has no job and no accounting."""
    scripts = {"scontrol": "echo 'ClusterName = demo'", "squeue": "echo '{\"jobs\": []}'", "sinfo": ""}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    return {**os.environ, "PATH": str(tmp_path)}


@pytest.mark.parametrize(
    ("text", "since"),
    [
        ("12h", NOW - 43200),
        ("30D", NOW - 30 * 86400),
        ("2w", NOW - 14 * 86400),
        ("2024-01-01", 1704067200),
        ("2024-01-01T02:00+01:00", 1704070800),
    ],
)
def test_since_is_an_age_or_a_date(monkeypatch, text, since):
    monkeypatch.setattr(time, "time", lambda: NOW)
    assert parse_since(text) == since


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["follow"], "name the server with --server URL"),
        (["follow", "--server", "http://localhost:1"], "needs a token"),
        (["follow", "--since", "soon"], "--since 'soon' is neither a date"),
        (["follow", "--since", "2999-01-01"], "must lie between the year 2000 and now"),
        (["follow", "--since", "999999w"], "must lie between the year 2000 and now"),
        (["serve", "--since", "30d"], "--since goes with --slurm"),
        (["serve", "--port", "0", "--slurm", "--since", "30d"], "--since needs slurmdbd"),
        (["token", "create", "--role", "scheduler", "--hosts", "a"], "--hosts goes with --role agent"),
        (["token", "create", "--role", "admin", "--cluster", "a"], "--cluster goes with --role agent or"),
    ],
)
def test_bad_options_are_one_line(failure, environment, arguments, cause):
    status, message = failure(*arguments, env=environment)
    assert (status, cause in message) == (2, True), message


def test_a_refused_token_ends_the_follower_with_one_line(jobgauge, environment, tmp_path):
    with Server(tmp_path / "data") as server:
        token = server.token("scheduler", "--cluster", "other")
        result = jobgauge("follow", "--server", server.url, env={**environment, "JOBGAUGE_TOKEN": token})
    assert result.returncode == 2
    assert result.stderr == f"jobgauge: {server.url}: this token cannot write for cluster demo\n"


@pytest.mark.parametrize(("is_terminal", "halfway"), [("0", "History is 50 % read, back to"), ("1", " 50%")])
def test_history_has_a_bar_on_a_terminal_and_lines_in_a_log(monkeypatch, capsys, is_terminal, halfway):
    monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("jobgauge.render.terminal.history_bar._LINE_EVERY_S", 0)
    bar = HistoryBar()
    for read_from, runs in ((NOW + 7200, 0), (NOW + 3600, 600), (NOW, 1200), (NOW, 1300)):
        bar.show(NOW, read_from, runs)
    output = capsys.readouterr().err
    assert output.startswith("Reading history since 2024-03-09 16:00\n")
    assert (halfway in output, "\x1b" in output) == (True, is_terminal == "1")
    assert output.endswith("History is complete since 2024-03-09 16:00; runs read: 1,200\n")
