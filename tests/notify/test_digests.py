import pytest

from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from tests.support.jobs import GIB, START

MONDAY = START + 32 * 3600  # 2024-03-11 00:00 UTC
SETTLED = 300


@pytest.fixture(autouse=True)
def only_digests(centre):
    centre.set(reports="off")


@pytest.mark.parametrize("is_summarised", [False, True])
def test_each_user_gets_the_week_once_on_monday(centre, mailbox, is_summarised):
    centre.ended("100")
    centre.ended("101", used=24 * GIB, name="fits")
    centre.ended("102", user="bob", state="FAILED")
    if is_summarised:
        assert summarise_stale_runs(Site(centre.store, centre.limits)) == 3
    centre.round(after=MONDAY + SETTLED - 1 - START)
    assert mailbox.mails == []
    for step in (1, 1, 86400, 7 * 86400):
        centre.round(after=step)
    assert mailbox.subjects == ["Digest of 2 jobs: 1 with findings", "Digest of 1 job: none with findings"]
    assert mailbox.recipients == ["alice@centre.test", "bob@centre.test"]
    text = mailbox.text(0)
    assert "CPU hours: 16, 100 % busy\n" in text
    assert "memory-overrequest: 1 job\n" in text
    assert "Wasted: 31 GiB-hours\n" in text
    assert ("Job 100" in text, "Job 101" in text, "102" in text.partition("-- ")[0]) == (True, False, False)


def test_no_job_is_in_two_digests_whatever_the_schedule(centre, mailbox):
    centre.ended("100")
    centre.round(after=SETTLED + 1, digests_now=True)
    centre.round(after=1, digests_now=True)
    centre.ended("101")
    centre.set(digests="daily")
    centre.round(after=9 * 3600)
    centre.ended("102")
    centre.set(digests="weekly")
    centre.round(after=86400)
    listed = [[n for n in ("100", "101", "102") if f"Job {n}" in mailbox.text(place)] for place in range(3)]
    assert (len(mailbox.mails), listed) == (3, [["100"], ["101"], ["102"]])


def test_a_requeued_job_counts_once_and_with_the_hours_of_all_its_runs(centre, mailbox):
    centre.ended(state="REQUEUED")
    centre.now += 4000
    centre.ended()
    centre.round(after=SETTLED + 1, digests_now=True)
    assert "Jobs: 1 COMPLETED\n  CPU hours: 16," in mailbox.text()


def test_the_week_before_the_first_run_gets_no_digest(centre, mailbox):
    centre.now -= 7 * 86400
    centre.ended()
    centre.round(after=7 * 86400 + 60)
    assert mailbox.mails == []


def test_the_costliest_jobs_are_shown_one_for_each_name(centre, mailbox):
    for number, (name, gib) in enumerate(
        [("a", 40), ("a", 900), ("b", 800), ("c", 30), ("d", 700), ("a", 850)]
    ):
        centre.ended(str(100 + number), name=name, memory_bytes=gib * GIB)
    centre.round(after=SETTLED + 1, digests_now=True)
    assert [line[7:10] for line in mailbox.text().splitlines() if line.startswith("== ")] == [
        "101",
        "102",
        "104",
    ]
