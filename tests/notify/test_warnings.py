import pytest

from jobgauge.notify import running_jobs
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.runs import prepared
from jobgauge.store.store import Store
from tests.support.jobs import GIB, START

HOUR = 3600
BUSY = {"gpus": (0.9, 0.9), "watts": 300}


@pytest.mark.parametrize(
    ("trouble", "subject", "finding"),
    [
        ({"gpus": (0, 0), "busy": 0}, "has stopped working", "stalled"),
        ({"gpus": (1, 1), "watts": 70}, "seems to hang on its GPUs", "gpu-hung"),
        ({"gpus": (0, 0)}, "leaves GPUs idle", "idle-gpus"),
        ({**BUSY, "memory": 31 * GIB}, "is close to its memory limit", "near-memory-limit"),
        (
            {**BUSY, "memory": lambda moment: GIB + (moment - START - HOUR) / HOUR * 10 * GIB},
            "is heading for its memory limit",
            "memory-growth",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_a_running_job_is_warned_once_when_its_trouble_shows(centre, mailbox, trouble, subject, finding):
    centre.start()
    centre.work(HOUR, **BUSY)
    centre.round()
    assert mailbox.mails == []
    for seconds in (HOUR + 600, 60):
        centre.work(seconds, **trouble)
        centre.round()
        assert mailbox.subjects == [f"Job 100 {subject} (solve)"]
    assert f"({finding})" in mailbox.text()
    assert "cancelled" not in mailbox.text()


def test_another_trouble_of_the_same_job_gets_its_own_warning(centre, mailbox):
    centre.start()
    for memory in (GIB, 31 * GIB):
        centre.work(600, memory=memory)
        centre.round()
    assert [subject[8:-8] for subject in mailbox.subjects] == [
        "leaves GPUs idle",
        "is close to its memory limit",
    ]


def test_an_arrays_tasks_share_a_warning_that_names_each(centre, mailbox):
    for task in range(1, 6):
        centre.start(f"100_{task}", raw_id=100 + task, node_names=(f"node{task}",))
    centre.work(600)
    centre.round()
    assert mailbox.subjects == ["Job 100_1, like 4 other tasks, leaves GPUs idle (solve)"]
    assert "100_1, 100_2, 100_3, 100_4 and 100_5" in mailbox.text()


def test_a_job_whose_samples_have_stopped_may_have_ended_and_is_not_warned(centre, mailbox):
    centre.start()
    centre.work(600)
    centre.round(after=601)
    assert mailbox.mails == []


@pytest.mark.parametrize(
    "settings", [{"warnings": False}, {"exempt_users": ("alice",)}, {"opted_out": ("alice",)}]
)
def test_warnings_can_be_turned_off(centre, mailbox, settings):
    centre.set(**settings)
    centre.start()
    centre.work(600)
    centre.round()
    assert mailbox.mails == []


def test_reports_leave_room_for_warnings_and_a_warning_past_the_cap_waits(centre, mailbox):
    centre.set(mails_per_day=1)
    centre.ended("99", node_names=("node9",))
    centre.round(after=300)
    centre.start("100")
    centre.start("101", node_names=("node2",))
    centre.work(600)
    centre.round()
    assert [subject[4:7] for subject in mailbox.subjects] == ["99:", "100"]
    centre.set(mails_per_day=2)
    centre.round()
    assert [subject[4:7] for subject in mailbox.subjects] == ["99:", "100", "101"]


@pytest.fixture
def time_for_one_job(centre, monkeypatch):
    """Jobs 100 to 103 leave their GPUs idle."""
    monkeypatch.setattr(running_jobs, "_CPU_PER_ROUND_S", 0)
    for number in range(100, 104):
        centre.start(str(number), node_names=(f"node{number}",))
    centre.work(600)


@pytest.mark.usefixtures("time_for_one_job")
def test_jobs_take_turns_where_a_round_has_no_time_for_all(centre):
    watch = running_jobs.Watch(centre.context)
    rounds = [[alert.run.job.job_id for alert in watch.alerts(centre.now + 60 * turn)] for turn in range(4)]
    assert sorted(rounds) == [["100"], ["101"], ["102"], ["103"]]


@pytest.mark.usefixtures("time_for_one_job")
def test_jobs_whose_summaries_show_an_untold_trouble_go_first(centre, mailbox, monkeypatch):
    monkeypatch.setattr(running_jobs.random, "shuffle", lambda _: None)
    summarise_some(centre.store, centre.limits)
    for _ in range(4):
        centre.round()
    assert [subject[4:7] for subject in mailbox.subjects] == ["100", "101", "102", "103"]


def test_a_large_job_is_not_read_again_and_still_needs_fresh_samples(centre, mailbox, monkeypatch):
    monkeypatch.setattr(prepared, "LARGE_VALUES", 1)
    monkeypatch.delattr(Store, "series_of")
    centre.start()
    centre.work(600)
    summarise_some(centre.store, centre.limits)
    centre.round(after=601)
    assert mailbox.mails == []
    centre.work(60)
    centre.round()
    assert mailbox.subjects == ["Job 100 leaves GPUs idle (solve)"]
