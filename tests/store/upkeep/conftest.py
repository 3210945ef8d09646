import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from jobgauge.cli.main import app
from jobgauge.model.errors import JobgaugeError
from jobgauge.store.store import Store
from jobgauge.store.upkeep.move import move_to_postgresql
from tests.support.full_store import fill, rows_in
from tests.support.postgresql import shared_server
from tests.support.shards import shared_shards


class Place(NamedTuple):
    folder: Path
    url: str = ""

    def open(self):
        return closing(Store(*self))


class Ran(NamedTuple):
    status: int
    output: str  # or the error


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with (place := Place(tmp_path_factory.mktemp("original"))).open() as store:
        fill(store)
    return place


@pytest.fixture(scope="session")
def original_rows(original):
    return rows_in(*original)


@pytest.fixture(scope="session")
def original_on_postgresql(original):
    move_to_postgresql(original.folder, url := shared_server().new_database(), lambda *_: None)
    return url.rpartition("/")[2]


@pytest.fixture
def kind():
    """Tests that are not about SQLite alone set it to postgresql or shards."""
    return "sqlite"


@pytest.fixture
def empty(kind, tmp_path):
    server = {"postgresql": shared_server, "shards": shared_shards}.get(kind)
    return Place(tmp_path / "empty", server().new_database() if server else "")


@pytest.fixture
def full(kind, original, tmp_path, request):
    """A copy of the original."""
    if kind == "sqlite":
        yield Place(shutil.copytree(original.folder, tmp_path / "full"))
    elif kind == "shards":
        move_to_postgresql(original.folder, url := shared_shards().new_database(), lambda *_: None)
        yield Place(tmp_path / "full", url)
    else:
        shared_server().sql(
            f"CREATE DATABASE copied TEMPLATE {request.getfixturevalue('original_on_postgresql')}"
        )
        yield Place(tmp_path / "full", url := shared_server().url("copied"))
        shared_server().drop(url)


@pytest.fixture
def jobgauge(capsys, monkeypatch):
    """Runs a command in this process, on the store at that place or on none."""

    def run(place, *arguments):
        monkeypatch.setenv("JOBGAUGE_DATABASE", place.url if place else "")
        data = ["--data", place.folder] if place and not place.url else []
        try:
            status = app([*map(str, [*arguments, *data])], standalone_mode=False) or 0
        except JobgaugeError as error:
            capsys.readouterr()
            return Ran(error.exit_status, str(error))
        return Ran(status, capsys.readouterr().out)

    return run
