"""A kill cannot reveal a missing fsync, so strace shows that the answer follows it."""

import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import httpx2
import pytest

from jobgauge.model.batch import SAMPLES_PATH, Batch, encode_batch
from jobgauge.model.frames import VALUE_SIZE, Frame, Layout, SeriesKey
from tests.faults.installation import Installation
from tests.support.postgresql import Postgresql
from tests.support.shards import Shards
from tests.support.waiting import wait_for

pytestmark = pytest.mark.daemon

MARK = "MARK" * 4  # four values of a frame, as a trace shows them
_CALLS = "write,writev,pwrite64,pwritev,sendto,sendmsg,fsync,fdatasync"
_WRITE_TO_JOURNAL = re.compile(rf"pwrite\w+\(\d+<([^>]*(?:-wal|/pg_wal/\w+))>.*{MARK}")
_SYNC = re.compile(r"(\d+) +f(?:data)?sync\(\d+<([^>]*)>")
_RETURN = re.compile(r"(\d+) .*f(?:data)?sync.* = 0$")


def events_in(trace):
    """Up to the answer: the frame reaches a journal, and a later fsync of that file returns."""
    events, journals, syncing = [], set(), set()
    for line in trace.splitlines():
        if written := _WRITE_TO_JOURNAL.search(line):
            journals.add(written[1])
            events.append("written")
        if (began := _SYNC.match(line)) and began[2] in journals:
            syncing.add(began[1])
        if (returned := _RETURN.match(line)) and returned[1] in syncing:
            syncing.remove(returned[1])
            events.append("synced")
        if "HTTP/1.1 204" in line:
            return [*dict.fromkeys(events), "answered"]
    return events


@contextmanager
def tracing(list_pids, file):
    """Any backend may write the journal for all, so it starts anew if one was born while it attached."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    options = ["-f", "-y", "-s", "1048576", "-e", f"trace={_CALLS}", "-o", file, "-p"]
    for _ in range(10):
        pids = list_pids()
        command = ["strace", *options, ",".join(map(str, pids))]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
            try:
                for _ in pids:
                    line = strace.stderr.readline()
                    assert "attach" in line, line
                if set(list_pids()) <= set(pids):
                    yield
                    wait_for("the answer in the trace", lambda: "HTTP/1.1 204" in file.read_text())
                    return
            finally:
                strace.terminate()
    pytest.fail("the database keeps starting processes")


def events_of_one_frame(installation, databases, file):
    layout = Layout.of(SeriesKey("cpu_user", "hwthread", str(thread)) for thread in range(16))
    frame = Frame(1_700_000_000_000, layout.id, MARK[:VALUE_SIZE].encode() * len(layout.keys))
    with installation.server() as server:
        headers = {"Authorization": f"Bearer {server.token('agent')}"}
        with tracing(lambda: [server.process.pid, *(pid for one in databases for pid in one.pids())], file):
            body = encode_batch(Batch("n1", (frame,), layouts=(layout,)))
            answer = httpx2.post(
                server.url + SAMPLES_PATH, content=body, headers=headers, trust_env=False, timeout=120
            )
            assert answer.status_code == 204
    return events_in(file.read_text())


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "shards"])
def test_the_answer_follows_the_fsync_of_the_frame(tmp_path, kind):
    with ExitStack() as started:
        databases, url = [], ""
        if kind == "postgresql":
            databases = [started.enter_context(Postgresql(fsync="on", synchronous_commit="off"))]
            url = databases[0].new_database()
        if kind == "shards":
            shards = started.enter_context(Shards(2, synchronous_commit="off"))
            databases, url = shards.servers, shards.new_database()
        events = events_of_one_frame(Installation(tmp_path / "data", url), databases, tmp_path / "trace")

    assert events == ["written", "synced", "answered"]


def test_a_database_without_fsync_is_found_out(tmp_path):
    with Postgresql(fsync="off") as database:
        installation = Installation(tmp_path / "data", database.new_database())
        events = events_of_one_frame(installation, [database], tmp_path / "trace")

    assert events == ["written", "answered"]
