"""What each release stored opens whole, and what it offered is still there."""

import gzip
import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.database import FILE_NAME
from jobgauge.store.migrating import FORMATS
from jobgauge.store.store import Store
from jobgauge.store.upkeep.check import check_store
from jobgauge.store.upkeep.restore import restore_to_folder
from tests.released.contents import contents_of_spool, contents_of_store, lacking
from tests.released.surface import surface_of
from tests.support.postgresql import program, shared_server

RELEASES = Path(__file__).parents[1] / "fixtures" / "released"


@pytest.fixture(params=FORMATS, ids="format {}".format)
def release(request):
    return RELEASES / request.param


def unpacked(release, name):
    return gzip.decompress((release / f"{name}.gz").read_bytes())


def assert_opens_whole(release, folder, url=""):
    then = json.loads(unpacked(release, "contents.json"))
    with closing(Store(folder, url)) as store:
        assert lacking(contents_of_store(store, then["secrets"]), then["store"]) == []
    assert check_store(folder, url, lambda *_: None).faults == []


@pytest.mark.sqlite_only
def test_its_sqlite_database(release, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(unpacked(release, FILE_NAME))
    assert_opens_whole(release, tmp_path)


@pytest.mark.sqlite_only
def test_its_backup(release, tmp_path):
    (tmp_path / "backup").write_bytes(unpacked(release, "backup"))
    restore_to_folder(tmp_path / "backup", tmp_path / "data", False, lambda *_: None)
    assert_opens_whole(release, tmp_path / "data")


@pytest.mark.daemon
def test_its_postgresql_database(release, tmp_path):
    url = shared_server().empty_database()
    command = [
        program("psql"),
        "--quiet",
        "--no-psqlrc",
        "--single-transaction",
        "--set=ON_ERROR_STOP=1",
        url,
    ]
    subprocess.run([*command, "--file=-"], input=unpacked(release, "postgresql.sql"), check=True)
    assert_opens_whole(release, tmp_path, url)


def test_its_spool(release, tmp_path):
    folder = shutil.copytree(release / "spool", tmp_path / "spool")
    folder.chmod(0o700)
    then = json.loads(unpacked(release, "contents.json"))["spool"]
    assert then["frames"]
    assert then["gaps"]
    assert lacking(contents_of_spool(folder), then) == []


def test_its_commands_settings_routes_and_keys(release, tmp_path):
    with closing(Store(tmp_path)) as store:
        now = surface_of(create_app(Site(store, Limits())))
    then = json.loads((release / "surface.json").read_text())
    assert [place for place in then if place not in now] == []
    assert [(place, name) for place, names in then.items() for name in names if name not in now[place]] == []


def test_a_difference_is_found_and_an_addition_is_none():
    then = {"a": [1, {"b": 2}], "c": None}
    assert lacking({"a": [1, {"b": 2, "new": 3}], "c": None}, then) == []
    assert lacking({"a": [1, {"b": 3}]}, then) == ["/c", "/a/1/b"]
    assert lacking({"a": [1], "c": None}, then) == ["/a"]
