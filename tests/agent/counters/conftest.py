import ctypes
import os
import resource
from types import SimpleNamespace

import pytest

from jobgauge.agent.sources import rapl
from jobgauge.agent.sources.perf.group import open_on_thread
from tests.agent.counters.known_work import skip_unless
from tests.agent.counters.machine import Machine


@pytest.fixture
def machine(node):
    machine = Machine(node)
    yield machine
    if hasattr(machine, "probe"):
        machine.probe.sampler.finish()
    assert machine.groups == [], "counters were left open"


@pytest.fixture
def rapl_poller(monkeypatch):
    """Works only when told to. The real one could wake between the writes of a made-up clock and counter."""
    asked = SimpleNamespace(stop=lambda: None)
    monkeypatch.setattr(
        rapl, "Repeater", lambda period, work: vars(asked).update(period=period, work=work) or asked
    )
    return asked


@pytest.fixture(scope="session")
def libpfm():
    try:
        ctypes.CDLL("libpfm.so.4")
    except OSError:
        assert not os.environ.get("CI"), "CI must have libpfm4"
        pytest.skip("libpfm4 is not installed")


@pytest.fixture(scope="session")
def x86_libpfm(libpfm):
    if os.uname().machine != "x86_64":
        pytest.skip("libpfm4 holds only the tables of its own architecture")


@pytest.fixture
def own_events():
    limits, cpus = resource.getrlimit(resource.RLIMIT_NOFILE), os.sched_getaffinity(0)
    skip_unless(open_on_thread, 0)
    before = os.listdir("/proc/self/fd")
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    os.sched_setaffinity(0, cpus)
    assert [name for name in {*os.listdir("/proc/self/fd")} - {*before} if int(name) >= 1024] == []
