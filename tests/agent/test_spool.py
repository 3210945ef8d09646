import errno
import os
import struct
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from jobgauge.agent.spool import MAX_BYTES_IN_MEMORY, Spool
from jobgauge.model.batch import Gap
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.frames import Frame, Layout, Sample, SeriesKey

BLOCK, PLENTY = 4096, 1 << 20
FULL = "the spool was full"


def packed(second, job=7):
    return Sample(1000 * second, {SeriesKey("cpu_time", job=job): second}).pack()


def seconds(spool, max_bytes=PLENTY):
    return [frame.time_ms // 1000 for frame in spool.oldest(max_bytes)[0]]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "spool"


@pytest.fixture
def start(folder):
    """Stops the spool that it last started, and starts another on the same folder."""
    running = []

    def start(*max_bytes):
        if running:
            running.pop().close()
        running.append(Spool(folder, *max_bytes))
        return running[0]

    yield start
    running.pop().close()


def test_frames_wait_oldest_first_across_a_restart_until_they_are_removed(start):
    spool = start()
    entries = [packed(9), packed(10, job=8), packed(11)]
    for entry in entries:
        spool.add(*entry)
    spool = start()
    frames, layouts = spool.oldest(PLENTY)
    assert [(layouts[frame.layout_id], frame) for frame in frames] == entries
    spool.remove(frames[:2])
    assert seconds(spool) == seconds(start()) == [11]


def test_the_files_stay_the_same_between_releases(start, folder):
    layout, frame = packed(1)
    start().add(layout, frame)
    for name, payload in [
        (f"00000000001000-{layout.id}.frame", struct.pack("<f", 1)),
        (f"{layout.id}.layout", b'[["cpu_time", "node", "", "", 7]]'),
    ]:
        assert (folder / name).read_bytes() == b"JGS1" + struct.pack("<I", zlib.crc32(payload)) + payload


def test_a_frame_added_twice_is_kept_once(start):
    spool = start()
    for _ in range(2):
        spool.add(*packed(1))
    assert len(spool) == 1


@pytest.mark.parametrize(("max_bytes", "expected"), [(1, [1]), (3 * BLOCK, [1, 2])])
def test_a_batch_keeps_to_its_size_but_is_never_empty(start, max_bytes, expected):
    spool = start()
    for second in (1, 2, 3):
        spool.add(*packed(second))
    assert seconds(spool, max_bytes) == expected


def test_a_full_spool_drops_its_oldest_frames_with_their_layouts_and_warns_once(start, folder, caplog):
    spool = start(6 * BLOCK)
    for second in range(1, 11):
        spool.add(*packed(second, job=second))
    assert seconds(spool) == [8, 9, 10]
    assert len(list(folder.glob("*.*"))) == 6
    assert [message.partition(" on, ")[2] for message in caplog.messages] == ["as the spool was full"]


def test_a_gap_outlives_a_restart_and_goes_only_once_all_of_it_is_acknowledged(start, folder, caplog):
    spool = start(2 * BLOCK)
    for second in (1, 2, 3):
        spool.add(*packed(second))
    spool = start(2 * BLOCK)
    told = spool.gaps()
    spool.add(*packed(4))
    spool.remove([], told)
    assert (told, spool.gaps()) == ((Gap(1000, 2000, 2, FULL),), (Gap(1000, 3000, 3, FULL),))
    assert (folder / "gaps").read_bytes()[8:] == b'[[1000, 3000, 3, "the spool was full"]]'
    spool.remove([], spool.gaps())
    assert caplog.messages[-1].endswith("are lost, 3 in all, as the spool was full")
    assert spool.gaps() == start().gaps() == ()


@pytest.mark.parametrize(("acknowledged", "gaps"), [(True, ()), (False, (Gap(1000, 1000, 1, FULL),))])
def test_a_frame_on_its_way_is_no_gap_unless_it_fails_to_arrive(start, acknowledged, gaps):
    spool = start(2 * BLOCK)
    spool.add(*packed(1))
    with spool.sending():
        on_its_way, _ = spool.oldest(PLENTY)
        spool.add(*packed(2))
        spool.remove(on_its_way if acknowledged else [])
    assert (seconds(spool), spool.gaps()) == ([2], gaps)


@contextmanager
def no_room(folder):
    """Each file is first written under this name."""
    (folder / "partial").symlink_to("/dev/full")
    yield
    (folder / "partial").unlink()


def test_on_a_full_disk_the_latest_frames_wait_in_memory_and_are_written_later(start, folder, caplog):
    start().add(*packed(1))
    layout = Layout.of(SeriesKey("cpu_used", "hwthread", str(thread)) for thread in range(1000))
    with no_room(folder):
        spool = start()
        for second in range(2, 202):
            spool.add(layout, Frame(1000 * second, layout.id, bytes(4000)))
        on_disk, *in_memory = seconds(spool)
    first = 202 - (MAX_BYTES_IN_MEMORY - len(layout.as_json())) // 4000
    assert (on_disk, in_memory) == (1, list(range(first, 202)))
    assert [record.levelname for record in caplog.records] == ["WARNING"] * 2
    assert "No space left on device" in caplog.messages[0]
    spool.add(*packed(202))
    spool = start()
    assert seconds(spool) == [1, *range(first, 203)]
    assert spool.gaps() == (Gap(2000, 1000 * (first - 1), first - 2, "the spool could not be written"),)


@pytest.mark.parametrize("format_file", [b"JGS2" + bytes(4), b""], ids=["whole", "emptied by a crash"])
def test_a_spool_of_a_newer_format_is_refused_and_left_as_it_is(folder, format_file):
    files = {
        "format": format_file,
        f"{1000:014d}-{'a' * 32}.frame": b"JGS2 anything",
        f"{'b' * 32}.layout": b"",
    }
    folder.mkdir(0o700)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with pytest.raises(JobgaugeError, match="has the format JGS2, which needs a newer agent"):
        Spool(folder)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == files


def test_the_bound_counts_what_an_earlier_agent_left(start):
    for second in range(1, 6):
        spool = start(4 * BLOCK)
        spool.add(*packed(second))
    assert seconds(spool) == [3, 4, 5]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(Path.unlink, id="gone"),
        pytest.param(lambda file: file.write_bytes(b""), id="empty"),
        pytest.param(lambda file: file.write_bytes(file.read_bytes()[:-1] + b"?"), id="changed"),
    ],
)
@pytest.mark.parametrize("kind", ["frame", "layout"])
def test_a_damaged_file_costs_only_its_own_frames(start, folder, caplog, kind, damage):
    spool = start()
    spool.add(*packed(1, job=8))
    spool.add(*packed(2))
    damage(*folder.glob(f"*{packed(2)[0].id}.{kind}"))
    assert (seconds(spool), len(spool)) == ([1], 1)
    assert "dropping the damaged spool file" in caplog.text
    assert spool.gaps() == (Gap(2000, 2000, 1, "files of the spool were damaged"),)
    spool.add(*packed(3))
    assert seconds(spool) == [1, 3]


def test_a_passing_shortage_on_the_node_is_not_taken_for_damage(start, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENFILE, "Too many open files in system")

    spool = start()
    spool.add(*packed(1))
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", fail)
        with pytest.raises(OSError, match="Too many open files"):
            spool.oldest(PLENTY)
    assert seconds(spool) == [1]


def test_a_restart_removes_unused_layouts_and_leaves_other_files(start, folder):
    spool = start()
    spool.add(*packed(1))
    spool.remove(spool.oldest(PLENTY)[0])
    (folder / "notes.layout").touch()
    start()
    assert sorted(os.listdir(folder)) == ["format", "notes.layout"]


def test_a_second_agent_is_turned_away(start, folder):
    start()
    with pytest.raises(JobgaugeError, match="another agent is using"):
        Spool(folder)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        pytest.param(Path.touch, "cannot use the spool folder", id="a file"),
        pytest.param(lambda path: path.symlink_to(path.parent), "cannot use the spool folder", id="a link"),
        pytest.param(lambda path: (path.mkdir(), path.chmod(0o777)), "agent's user alone", id="open to all"),
    ],
)
def test_an_unusable_or_unsafe_folder_is_refused(folder, make, cause):
    make(folder)
    with pytest.raises(JobgaugeError, match=cause):
        Spool(folder)


def test_a_folder_swapped_in_after_the_check_is_not_written_to(start, folder):
    spool = start()
    folder.rename(folder.with_name("checked"))
    folder.mkdir()
    spool.add(*packed(1))
    assert (os.listdir(folder), seconds(spool)) == ([], [1])
