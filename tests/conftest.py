"""What every test shares. It also loads under Python 3.9, where only pytest and Hypothesis are installed."""

import os
import signal
import time
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

_NEVER_SKIPPED_IN_CI = ("slurm", "browser", "daemon")
_NO_SAMPLES = "../shared/samples is absent"


@pytest.fixture(scope="session")
def shared():
    """Other people's samples, which lie beside the checkout and are never copied into it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip(_NO_SAMPLES)
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keeps the developer's own settings, data and zone out of the tests."""
    home = tmp_path_factory.mktemp("home")
    (home / "config.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith(("JOBGAUGE_", "SLURM_JOB", "SLURM_ARRAY"))
        ]:
            patch.delenv(name)
        patch.setenv("JOBGAUGE_CONFIG", str(home / "config.toml"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("JOBGAUGE_MUNGE_SOCKET", str(home / "no-munged"))
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield


@pytest.fixture(scope="session", autouse=True)
def usual_signals():
    """Under nohup or `&` these are ignored, which children inherit. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def backend():
    """Where stores are. STORE_BACKEND=postgresql puts all of them there, whoever opens them."""
    if os.environ.get("STORE_BACKEND") != "postgresql":
        yield "sqlite"
        return
    from tests.support.stores import folders_on_postgresql

    with folders_on_postgresql():
        yield "postgresql"


def pytest_generate_tests(metafunc):
    markers = {marker.name for marker in metafunc.definition.iter_markers()}
    if "both_databases" in markers and "sqlite_only" not in markers and "STORE_BACKEND" not in os.environ:
        backends = ["sqlite", pytest.param("postgresql", marks=pytest.mark.daemon)]
        metafunc.parametrize("backend", backends, scope="module")


def pytest_collection_modifyitems(config, items):
    if os.environ.get("STORE_BACKEND") == "postgresql":
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("sqlite_only")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("sqlite_only")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    must_run = os.environ.get("CI") and any(map(item.get_closest_marker, _NEVER_SKIPPED_IN_CI))
    if must_run and report.skipped and _NO_SAMPLES not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"CI must not skip this test: {report.longrepr[2]}"
    return report
