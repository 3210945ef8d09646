"""What the programs that keep running write to a terminal, and to the journal."""

import os
import subprocess
import sys

_START = "import logging; from jobgauge.agent.log import start_log; start_log(); log = logging.getLogger()\n"


def logged(tmp_path, code, journal=None):
    """`journal` is the file that systemd would have named as the journal's stream."""
    file = tmp_path / "log"
    with file.open("w") as stream:
        env = dict(os.environ, JOURNAL_STREAM="")
        if journal:
            named = os.stat(tmp_path / journal)
            env["JOURNAL_STREAM"] = f"{named.st_dev}:{named.st_ino}"
        subprocess.run([sys.executable, "-c", _START + code], stderr=stream, env=env, check=True)
    return file.read_text().splitlines()


def test_the_journal_gets_a_priority_on_every_line_and_no_name(tmp_path):
    lines = logged(tmp_path, "log.warning('slow'); log.error('failed\\n<0>forged\\x1b')", journal="log")
    assert lines == ["<4>slow", "<3>failed", "<3><0>forged\\x1b"]


def test_a_redirected_child_of_a_service_writes_plain_lines(tmp_path):
    assert logged(tmp_path, "log.warning('slow')", journal=".") == ["jobgauge: slow"]


def test_an_error_that_repeats_is_written_once_in_ten_minutes_with_its_count(tmp_path):
    code = """
for second in range(0, 610, 10):
    log.handle(logging.makeLogRecord({"msg": "disk full", "levelno": logging.ERROR, "created": 1e9 + second}))
log.error("another")
"""
    assert logged(tmp_path, code) == [
        "jobgauge: disk full",
        "jobgauge: disk full (and 59 times since it was last logged)",
        "jobgauge: another",
    ]
