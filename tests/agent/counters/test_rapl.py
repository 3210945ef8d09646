import errno
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.agent.sources import rapl
from jobgauge.agent.sources.energy_counter import EnergyCounter
from jobgauge.agent.sources.rapl import Rapl
from tests.agent.counters.machine import MILAN, Machine
from tests.agent.probe import Probe

pytestmark = pytest.mark.usefixtures("rapl_poller")

POWERCAP = "sys/class/powercap"
INTEL_RANGE, AMD_RANGE = 262_143_328_850, 65_532_610_987  # microjoules


class Zones:
    """Each draws a steady power, in watts."""

    def __init__(self, machine, zones, microjoules=10**9, range=INTEL_RANGE):
        self.machine, self.range = machine, range
        self.watts = {zone: watts for zone, (_, watts) in zones.items()}
        self.counts = dict.fromkeys(zones, microjoules)
        for zone, (name, _) in zones.items():
            machine.node.write(f"{POWERCAP}/{zone}/name", f"{name}\n")
            machine.node.write(f"{POWERCAP}/{zone}/max_energy_range_uj", f"{range}\n")
        self.draw(0)
        machine.probe = self.probe = Probe(machine.node.root, Rapl())

    def draw(self, seconds=30):
        self.machine.work(seconds=seconds)
        for zone, watts in self.watts.items():
            self.counts[zone] = (self.counts[zone] + round(watts * seconds * 1e6)) % self.range
            self.machine.node.write(f"{POWERCAP}/{zone}/energy_uj", f"{self.counts[zone]}\n")

    def measure(self, seconds=30):
        self.draw(seconds)
        return self.probe.sample().of("cpu_power")


def test_the_recorded_packages_wrap_where_they_say(shared, node):
    shutil.copytree(shared / "public/kernel/rapl", node.root, dirs_exist_ok=True)
    machine = Machine(node, packages=(0, 10))
    probe = Probe(node.root, Rapl())
    machine.work(seconds=100)
    node.write(f"{POWERCAP}/intel-rapl:0/energy_uj", 279_037_417)  # 22 kJ after 240422366267
    node.write(f"{POWERCAP}/intel-rapl:a/energy_uj", 240_422_366_267 + 9 * 10**9)
    node.write(f"{POWERCAP}/intel-rapl:0:0/energy_uj", 118_821_284_256 + 5 * 10**9)
    assert probe.sample().of("cpu_power") == pytest.approx({"0": 220, "1": 90})
    assert probe.reasons("mem_power") == ["the CPU has no energy counter for this"]


def test_each_joule_counts_once_and_for_the_topologys_socket(node):
    machine = Machine(node, packages=(26, 26, 3, 3))
    node.set_job(7, cpus="2")
    node.write(f"{POWERCAP}/intel-rapl/enabled", 1)
    zones = Zones(
        machine,
        {
            "intel-rapl:0": ("package-3", 200),
            "intel-rapl:0:0": ("core", 150),
            "intel-rapl:0:1": ("uncore", 5),
            "intel-rapl:0:2": ("dram", 30),
            "intel-rapl:1": ("psys", 600),
            "intel-rapl:b": ("package-26", 100),
            "intel-rapl:b:0": ("dram", 20),
            "intel-rapl-mmio:0": ("package-3", 201),
            "intel-rapl-mmio:0:0": ("dram", 31),
        },
    )
    assert zones.measure() == pytest.approx({"0": 100, "1": 200})
    assert zones.probe.of("mem_power") == pytest.approx({"0": 20, "1": 30})
    assert zones.probe.of("cpu_power", 7) == pytest.approx({"1": 200})


@pytest.mark.parametrize(("cpu", "watts"), [(("GenuineIntel", 6, 0x55), 300), (MILAN, 150)])
def test_intels_dies_add_up_but_each_of_amds_counts_the_whole_package(machine, cpu, watts):
    machine.set_cpu(*cpu)
    zones = Zones(machine, {f"intel-rapl:{die}": (f"package-0-die-{die}", 150) for die in (0, 1)})
    assert zones.measure() == pytest.approx({"0": watts})


def test_a_counter_that_wraps_often_in_an_interval_is_followed(machine, rapl_poller):
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 400)}, range=AMD_RANGE)
    for _ in range(20):
        zones.draw(rapl_poller.period)
        rapl_poller.work()
    assert zones.measure(1) == pytest.approx({"0": 400})


def test_a_pause_in_which_the_counter_may_have_gone_round_is_unknown(machine):
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 400)}, range=AMD_RANGE)
    assert [zones.measure(200), zones.measure()] == [{}, pytest.approx({"0": 400})]


@pytest.mark.parametrize(("range", "before"), [(INTEL_RANGE, 10**11), (AMD_RANGE, 4 * 10**10)])
def test_a_reset_gives_no_spike(machine, range, before):
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 100)}, before, range)
    zones.measure()
    zones.counts["intel-rapl:0"] = 0
    assert [zones.measure(), zones.measure()] == [{}, pytest.approx({"0": 100})]


def test_a_counter_that_stands_still_is_not_zero_watts(machine):
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 100), "intel-rapl:0:0": ("dram", 0)})
    zones.measure()
    assert zones.probe.of("mem_power") == {}
    assert zones.probe.reasons("mem_power") == ["the energy counter stands still"]


def test_a_zone_that_vanishes_costs_only_its_socket(machine, node):
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 100), "intel-rapl:1": ("package-1", 100)})
    shutil.rmtree(Path(node.root, POWERCAP, "intel-rapl:1"))
    del zones.watts["intel-rapl:1"]
    assert [zones.measure(), zones.measure()] == [pytest.approx({"0": 100})] * 2


def test_counters_that_only_root_may_read_say_so(machine, monkeypatch):
    def read_as_user(path, read=rapl.read_int):
        if path.endswith("energy_uj"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return read(path)

    monkeypatch.setattr(rapl, "read_int", read_as_user)
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 100)})
    assert zones.measure() == {}
    assert zones.probe.reasons("cpu_power")[0].endswith("energy_uj: Permission denied")


@given(st.floats(0, 65_000), st.floats(1, 700), st.lists(st.floats(0.3, 43), min_size=1, max_size=40))
def test_a_steady_power_is_found_wherever_the_wraps_fall(start_j, watts, pauses):
    counter, now = EnergyCounter(65_532.6), 0.0
    counter.note(now, start_j)
    counter.take_watts()
    for pause in pauses:
        now += pause
        counter.note(now, (start_j + watts * now) % 65_532.6)
        assert counter.take_watts() == pytest.approx(watts)
