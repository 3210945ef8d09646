"""The server's disk fills up, on a real file system."""

import errno
import subprocess

import pytest

from tests.faults.installation import SEED, Installation
from tests.support.waiting import wait_for

pytestmark = pytest.mark.daemon


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with (disk / "ballast").open("ab", buffering=0) as file, pytest.raises(OSError) as full:  # noqa: PT011, PT012
        while True:
            file.write(bytes(1 << 16))
    assert full.value.errno == errno.ENOSPC


def test_it_refuses_loses_nothing_and_goes_on_once_there_is_room(small_disk):
    installation = Installation(small_disk / "data")
    cluster = installation.new_cluster(SEED)

    def is_refused():
        cluster.step(server.port)
        return cluster.answers.pop(503, 0)

    with installation.server() as server:
        for is_killed in (True, False):
            for _ in range(3):
                cluster.step(server.port)
            fill(small_disk)
            wait_for("a refusal", is_refused)
            assert "disk is full" in server.output
            if is_killed:
                server.stop(kill=True)
            (small_disk / "ballast").unlink()
            installation.assert_nothing_lost(cluster)
            if is_killed:
                server.start()

        assert not cluster.answers[None]
        installation.assert_all_ends_well(server, cluster)
