"""Files that stay open, on the running kernel."""

import os
import resource
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from jobgauge.agent.sources import kept_file
from jobgauge.agent.sources.cgroup_tree import Leaves
from jobgauge.agent.sources.kept_file import FilesByPid, KeptFile

pytestmark = pytest.mark.skipif(
    resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 16384, reason="the limit on open files is too low"
)


def open_below(folder):
    targets = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
    return sum(target.startswith(f"{folder}/") for target in targets)


@contextmanager
def idle_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"x")
        process.stdout.read(1)  # Popen returns before the kernel has given the process its new name
        yield process.pid


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    writable = [words[1] for words in mounts if words[2] == "cgroup2" and os.access(words[1], os.W_OK)]
    if not writable:
        pytest.skip("needs root and cgroup v2")
    top = Path(writable[0], f"jobgauge-test-{os.getpid()}")
    top.mkdir()
    yield top
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def test_it_stays_open_follows_a_process_and_fails_with_its_end():
    with idle_process() as pid:
        file = KeptFile(f"/proc/{pid}", "oom_score_adj")
        file.read()
        Path(f"/proc/{pid}/oom_score_adj").write_text("777")
        assert (file.read(), open_below(f"/proc/{pid}")) == ("777\n", 1)
    with pytest.raises(FileNotFoundError):
        file.read()
    assert open_below(f"/proc/{pid}") == 0


def test_the_files_of_processes_that_have_left_the_job_are_closed():
    files = FilesByPid("status")
    with idle_process() as first, idle_process() as second:
        assert all(file.read() for file in files.of("", [first, second]).values())
        files.of("", [second])
        assert (open_below(f"/proc/{first}"), open_below(f"/proc/{second}")) == (0, 1)


@pytest.mark.parametrize(("limit", "value"), [("MOST_KEPT", 0), ("raise_limit_on_files", lambda: 5000)])
def test_where_descriptors_are_short_it_reads_without_keeping_one(monkeypatch, limit, value):
    monkeypatch.setattr(kept_file, limit, value)
    with idle_process() as pid:
        file = KeptFile(f"/proc/{pid}", "comm")
        assert (file.read(), file.read(), open_below(f"/proc/{pid}")) == ("cat\n", "cat\n", 0)


def test_a_recorded_file_that_is_replaced_gives_its_new_text(tmp_path):
    file = KeptFile(str(tmp_path), "count")
    for text in "12":
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").rename(tmp_path / "count")
        assert file.read() == text


def test_processes_are_followed_through_a_real_cgroup_that_is_made_anew(cgroup):
    leaves, step = Leaves(str(cgroup), is_wanted=bool), cgroup / "step_0"
    for _ in range(2):
        step.mkdir()
        assert leaves.pids() == leaves.pids() == []
        with idle_process() as first, idle_process() as second:
            (step / "cgroup.procs").write_text(str(first))
            assert leaves.pids() == [first]
            (step / "cgroup.procs").write_text(str(second))
            assert sorted(leaves.pids()) == sorted([first, second])
        assert (leaves.pids(), open_below(step)) == ([], 1)
        step.rmdir()
