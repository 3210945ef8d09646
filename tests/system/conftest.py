"""The installed product, a real Slurm and a real browser."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.browser import CHROMIUM, chromium
from tests.support.cluster import GUEST, running_testbed
from tests.support.installation import CHECKOUT, build_wheel, install
from tests.support.serving import Server

_MAY_START_SLURM = bool(os.environ.get("REAL_SLURM")) and os.geteuid() == 0


@pytest.fixture(scope="session")
def open_folder():
    """Unlike pytest's own folders, one that other users can reach, and units with a /tmp of their own."""
    with tempfile.TemporaryDirectory(prefix="jobgauge-", dir="/srv" if _MAY_START_SLURM else None) as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def installed(open_folder):
    """The program, from a wheel that was installed with no Node.js on the PATH."""
    folder = open_folder / "wheel"
    return install(build_wheel(open_folder), folder, path=str(folder / "bin"))


@pytest.fixture(scope="session")
def may_start_slurm():
    if not _MAY_START_SLURM:
        pytest.skip("a real Slurm adds users and packages: run as root with REAL_SLURM=1 on a spare machine")


@pytest.fixture(scope="session")
def guest(may_start_slurm, installed, open_folder):
    """Measures known jobs in the emulator, which takes minutes. Calling it waits for the results."""
    command = [GUEST, open_folder / "guest", installed.with_name("python")]
    command += ["-m", "tests.support.known_job", installed]
    output, log = open_folder / "guest.json", open_folder / "guest.log"
    options = {"cwd": CHECKOUT, "env": {**os.environ, "SLURM_GUEST_TIMEOUT": "1800"}}
    with output.open("w") as stdout, log.open("w") as stderr:
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, **options)

    def results():
        assert process.wait() == 0, log.read_text()
        return json.loads(output.read_text())

    with process:
        yield results
        process.terminate()


def pytest_collection_modifyitems(items):
    items.sort(key=_needs_guest)


def _needs_guest(item):
    return "guest" in item.fixturenames


@pytest.fixture(scope="session")
def testbed(may_start_slurm, open_folder, request):
    with running_testbed(open_folder / "slurm") as cluster:
        # The guest works while other tests wait for Slurm. Not sooner, since both install packages.
        if any(map(_needs_guest, request.session.items)):
            request.getfixturevalue("guest")
        yield cluster


@pytest.fixture
def cluster(testbed):
    yield testbed
    testbed.clear()


@pytest.fixture
def serve_slurm(cluster, installed, open_folder):
    """Makes a server that follows the testbed, as an ordinary user by default."""

    def server(user="nobody"):
        data = Path(tempfile.mkdtemp(dir=open_folder))
        shutil.chown(data, user or "root")
        settings = {"JOBGAUGE_POLL_INTERVAL": "1", "JOBGAUGE_MIN_RUNTIME": "0"}
        return Server(data, "--slurm", program=installed, user=user, **settings)

    return server


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, request):
    """A page whose scripts must not fail. Its last look is kept in build/screenshots."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(60_000)
    page, failures = context.new_page(), []
    page.on("pageerror", failures.append)
    page.on("dialog", lambda dialog: (failures.append(dialog.message), dialog.dismiss()))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and failures.append(message.text)
    )
    yield page
    page.screenshot(
        path=request.config.rootpath / f"build/screenshots/{request.node.name}.png", full_page=True
    )
    context.close()
    assert not failures
