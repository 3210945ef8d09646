import io
from contextlib import closing

import pytest

from jobgauge.cli.main import app
from jobgauge.identity.passwords import is_password
from jobgauge.model.errors import BadInputError
from jobgauge.store.people.audit import read_entries
from jobgauge.store.store import Store


@pytest.fixture
def user(tmp_path, capsys, monkeypatch):
    def run(arguments, piped=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
        app(["user", *arguments.split(), "--data", str(tmp_path)], standalone_mode=False)
        return capsys.readouterr().out

    return run


def test_set_changes_only_what_it_names(user):
    user("set carol --role manager --account physics --account chemistry")
    assert user("set carol --disable") == "carol: manager of physics chemistry, disabled\n"
    user("set carol --role support")
    user("set bob")
    assert user("list") == "bob    user\ncarol  support, disabled\n"
    user("remove bob")
    assert user("list") == "carol  support, disabled\n"


def test_a_piped_password_is_kept_as_an_argon2id_hash(user, tmp_path):
    user("set erin --password", "caf\u00e9 au lait\n".encode())
    assert user("set erin --role admin") == "erin: admin, has a password\n"
    with closing(Store(tmp_path)) as store:
        stored = store.users.get("erin").password_hash
        assert read_entries(store.database, 0, 1)[0].subject == "erin: admin, has a password"
    assert stored.startswith("$argon2id$v=19$m=65536,t=3,")
    assert is_password("cafe\u0301 au lait", stored)
    assert user("set erin --no-password") == "erin: admin\n"


def test_bad_input_stores_nothing(user):
    for arguments, piped, cause in (
        ("set bob --password", b"short\n", "from 8 to 1024"),
        ("set bob --password", b"not UTF-8 \xff\n", "printable"),
        ("set bob --role manager", b"", "needs from 1"),
        ("set bob --account physics", b"", "only a manager"),
        ("set b\abob", b"", "is not a name"),
        ("remove bob", b"", "no user"),
    ):
        with pytest.raises(BadInputError, match=cause):
            user(arguments, piped)
    assert user("list") == ""
