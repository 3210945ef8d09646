import os
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from jobgauge.cli.main import main
from jobgauge.model.errors import BadInputError
from jobgauge.settings import load_settings
from jobgauge.store.derived.summaries import SUMMARIES_LOCK
from tests.support.mailbox import as_variables
from tests.support.serving import DEVELOPMENT_PROGRAM
from tests.support.waiting import wait_for


@pytest.fixture
def notify(centre, capsys, monkeypatch):
    """Gives the status and what it printed. The centre has a job that ended ten minutes ago."""
    centre.now = int(time.time()) - 600
    centre.ended()
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setenv("JOBGAUGE_DATA", str(centre.store.database.path.parent))
    monkeypatch.setenv("JOBGAUGE_NOTIFY_DIGESTS", "off")

    def run(*arguments, **settings):
        with monkeypatch.context() as patch:
            for name, value in as_variables(settings).items():
                patch.setenv(name, value)
            return main(["notify", *arguments]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "set smtp_host, sender, mail_domain and page_url, or webhook"),
        ({"smtp_host": "127.0.0.1", "mail_domain": "a.test"}, "mail also needs sender and page_url"),
        ({"webhook": "http://127.0.0.1:1", "cancel_idle_gpus": "true"}, "cancel_idle_gpus needs mail"),
        ({"webhook": "ftp://s3cr3t"}, "JOBGAUGE_NOTIFY_WEBHOOK: webhook must be"),
        ({"sender": "a@b.test\nBcc: c@d.test"}, "sender must be a bare address"),
        ({"addresses": "alice"}, "'alice' needs a bare address"),
        ({"cancel_grace": "0"}, "cancel_grace must be from 1"),
        ({"reports": "some"}, "JOBGAUGE_NOTIFY_REPORTS: "),
    ],
)
def test_what_is_missing_or_wrong_is_named_in_one_line(notify, settings, cause):
    status, output = notify(**settings)
    assert (status, output.count("\n"), cause in output, "s3cr3t" in output) == (2, 1, True, False), output


def test_no_password_goes_over_a_plain_connection(notify, mailbox):
    status, output = notify(**mailbox.settings, smtp_user="gauge", smtp_password="s3cr3t")
    assert (status, "a login needs smtp_security" in output, mailbox.mails) == (2, True, [])


def test_a_mistyped_data_folder_is_not_made(notify, tmp_path):
    status, output = notify("--dry-run", "--data", str(tmp_path / "typo"))
    assert (status, "has no data" in output, (tmp_path / "typo").exists()) == (2, True, False)


def test_a_dry_run_shows_what_a_real_one_sends_and_changes_nothing(notify, centre, mailbox):
    def dump():
        with closing(sqlite3.connect(centre.store.database.path)) as database:
            return list(database.iterdump())

    centre.ended("101")
    before, settings = dump(), {**mailbox.settings, "mails_per_day": 1}
    _, output = notify("--dry-run", **settings, webhook="http://127.0.0.1:1/s3cr3t")
    assert (dump(), mailbox.mails, "s3cr3t" in output) == (before, [], False)
    assert "Would send 1 report by mail." in output
    assert notify(**settings) == (0, "Sent 1 report by mail.\n")
    assert f"To: alice@centre.test\nSubject: {mailbox.subjects[0]}\n" in output
    assert mailbox.text().partition("To opt out")[0] in output
    assert notify(**settings) == (0, "")


def test_it_runs_beside_a_server_that_keeps_the_summaries(notify, centre, mailbox):
    with centre.store.database.exclusively(SUMMARIES_LOCK):
        assert notify(**mailbox.settings) == (0, "Sent 1 report by mail.\n")


def test_a_failed_delivery_gives_status_1(notify, mailbox, caplog):
    mailbox.refused["alice@centre.test"] = "550 no such user"
    assert notify(**mailbox.settings)[0] == 1
    assert "550 no such user" in caplog.text


def test_a_second_process_sends_nothing_and_a_killed_one_repeats_nothing(notify, centre, mailbox):
    centre.ended("101")
    arrived, killed = threading.Event(), threading.Event()

    def hold_the_answer(server):
        arrived.set()
        killed.wait(120)

    mailbox.after_data = hold_the_answer
    environment = {**os.environ, **as_variables(mailbox.settings)}
    with subprocess.Popen([DEVELOPMENT_PROGRAM, "notify"], env=environment) as first:
        try:
            assert arrived.wait(120)
            assert "Another jobgauge notify" in notify(**mailbox.settings)[1]
        finally:
            first.kill()
    killed.set()
    assert notify(**mailbox.settings) == (0, "Sent 1 report by mail.\n")
    assert [subject[:7] for subject in mailbox.subjects] == ["Job 100", "Job 101"]


def test_the_loop_sends_what_becomes_due_and_ends_on_sigterm(notify, centre, mailbox):
    environment = {**os.environ, **as_variables(mailbox.settings)}
    with subprocess.Popen([DEVELOPMENT_PROGRAM, "notify", "--every", "1"], env=environment) as loop:
        try:
            wait_for("the first report", lambda: mailbox.mails)
            centre.ended("101")
            wait_for("the second report", lambda: mailbox.mails[1:])
        finally:
            loop.terminate()
    assert (loop.returncode, len(mailbox.mails)) == (0, 2)


def test_variables_add_to_the_table_key_by_key(tmp_path, monkeypatch):
    file = tmp_path / "config.toml"
    file.write_text('[notify]\nsender = "a@b.test"\nsmtp_port = 26\nexempt_qos = ["x"]\n')
    monkeypatch.setenv("JOBGAUGE_CONFIG", str(file))
    given = {
        "smtp_port": 27,
        "exempt_users": "root, 7",
        "addresses": "a=b@c.test,d=e@f.test",
        "warnings": "false",
    }
    for name, value in as_variables(given).items():
        monkeypatch.setenv(name, value)
    found = load_settings().notify
    assert (found.sender, found.smtp_port, found.warnings) == ("a@b.test", 27, False)
    assert (found.exempt_qos, found.exempt_users) == (("x",), ("root", "7"))
    assert found.addresses == {"a": "b@c.test", "d": "e@f.test"}
    for text, cause in (
        ("[notify]\nexempt_user = []", "no setting 'notify.exempt_user'"),
        ("notify = 1", "notify"),
    ):
        file.write_text(text)
        with pytest.raises(BadInputError, match=cause):
            load_settings()
