"""The proc and sys of a node with 256 threads, as plain files whose counters advance."""

import os
import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import CHECKOUT

CORES, THREADS, DOMAINS, SOCKETS = 128, 256, 8, 2
_GPUS, _MEMORY_CHANNELS = 4, 8
_RECORDED_JOB = "sys/fs/cgroup/system.slice/node1_slurmstepd.scope/job_2/"
_NFS_CALLS = ["NULL", "READ", "WRITE", "COMMIT", "OPEN", "CLOSE", "CREATE", *(f"CALL_{n}" for n in range(60))]
_PORT_COUNTERS = [
    f"port_{way}_{what}" for way in ("rcv", "xmit") for what in ("data", "packets", "constraint_errors")
]
_PORT_ERRORS = (
    "link_downed link_error_recovery symbol_error port_rcv_errors port_xmit_discards port_xmit_wait"
)
_LUSTRE_CALLS = (
    "ioctl",
    "open",
    "close",
    "seek",
    "fsync",
    "readdir",
    "setattr",
    "getattr",
    "create",
    "statfs",
)
_MOUNTS = (
    ("259:1", "/", "xfs", "/dev/nvme0n1p1"),
    ("259:2", "/local", "xfs", "/dev/nvme1n1"),
    ("0:51", "/home", "nfs4", "files:/home"),
    ("0:52", "/apps", "nfs4", "files:/apps"),
    ("0:53", "/scratch", "lustre", "192.0.2.1@o2ib:/scratch"),
    *((f"0:{number}", f"/run/folder{number}", "tmpfs", "tmpfs") for number in range(60, 90)),
)

Files = Iterator[tuple[str, object]]


class BigNode:
    def __init__(self, root: Path, jobs: Sequence[Sequence[int]] = ()) -> None:
        """Each job is the ids of live processes, whose folders in /proc are the real ones."""
        self.root, self._jobs = root, jobs
        self._recorded = _recorded_files()
        self._write(self._hardware())
        self._write(self._devices())
        self._write(self._gpus())
        self._write(_counting_devices())
        self._write(self._cgroups())
        self._write(self._counters())
        for pid in (pid for job in jobs for pid in job):
            (root / f"proc/{pid}").symlink_to(f"/proc/{pid}")
        (root / "proc/self").rename(root / "proc/1")
        (root / "proc/self").symlink_to("1")
        for _, mount, *_ in _MOUNTS:
            (root / mount[1:]).mkdir(parents=True, exist_ok=True)

    @contextmanager
    def running(self, step_s: float) -> Iterator[None]:
        stop = threading.Event()

        def advance() -> None:
            while not stop.wait(step_s):
                self._write(self._counters())

        thread = threading.Thread(target=advance)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _write(self, files: Files) -> None:
        for name, content in files:
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            # In place and without truncating: a reader may hold it open, and must never find it empty.
            descriptor = os.open(file, os.O_WRONLY | os.O_CREAT, 0o644)
            os.ftruncate(descriptor, os.write(descriptor, f"{str(content).rstrip()}\n".encode()))
            os.close(descriptor)

    def _hardware(self) -> Files:
        system = "sys/devices/system"
        for name in ("online", "present", "possible"):
            yield f"{system}/cpu/{name}", f"0-{THREADS - 1}"
        for cpu in range(THREADS):
            core, folder = cpu % CORES, f"{system}/cpu/cpu{cpu}"
            yield f"{folder}/topology/thread_siblings_list", f"{core},{core + CORES}"
            yield f"{folder}/topology/core_id", core % (CORES // SOCKETS)
            yield f"{folder}/topology/physical_package_id", core * SOCKETS // CORES
            for name in ("core_throttle_count", "package_throttle_count", "package_throttle_total_time_ms"):
                yield f"{folder}/thermal_throttle/{name}", 0
            policy = f"{system}/cpu/cpufreq/policy{cpu}"
            for name in ("scaling_cur", "scaling_min", "scaling_max", "cpuinfo_min", "cpuinfo_max"):
                yield f"{policy}/{name}_freq", 2_400_000
            yield from ((f"{policy}/{name}_cpus", cpu) for name in ("affected", "related"))
            yield from (
                (f"{policy}/scaling_{name}", "performance") for name in ("governor", "available_governors")
            )
            yield from (
                (f"{policy}/scaling_driver", "intel_pstate"),
                (f"{policy}/scaling_setspeed", "<unsupported>"),
            )
            (self.root / folder / "cpufreq").symlink_to(f"../cpufreq/policy{cpu}")
        for domain in range(DOMAINS):
            folder = f"{system}/node/node{domain}"
            yield f"{folder}/cpulist", _cpus_of(domain, DOMAINS)
            yield (
                f"{folder}/meminfo",
                self._recorded[f"{system}/node/node0/meminfo"].replace("Node 0", f"Node {domain}"),
            )
            yield f"{folder}/numastat", "numa_hit 1\nnuma_miss 0\nlocal_node 1\nother_node 0"
        yield "proc/meminfo", self._recorded["proc/meminfo"]
        yield "proc/vmstat", "".join(f"counter_{number} 123456\n" for number in range(170)) + "oom_kill 0"
        yield "proc/loadavg", "250.10 249.80 240.00 257/3100 91234"

    def _devices(self) -> Files:
        for socket in range(SOCKETS):
            for zone, name in ((f"{socket}", f"package-{socket}"), (f"{socket}:0", "dram")):
                yield f"sys/class/powercap/intel-rapl:{zone}/name", name
                yield f"sys/class/powercap/intel-rapl:{zone}/max_energy_range_uj", 262_143_328_850
        for number in range(2):
            adapter, interface = f"sys/class/infiniband/mlx5_{number}", f"sys/class/net/eth{number}"
            yield from ((f"{adapter}/{name}", "1") for name in ("board_id", "fw_ver", "hca_type"))
            states = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "200 Gb/sec (4X HDR)"}
            yield from ((f"{adapter}/ports/1/{name}", text) for name, text in states.items())
            yield f"{adapter}/ports/1/link_layer", "InfiniBand"
            yield from ((f"{adapter}/ports/1/counters/{name}", 0) for name in _PORT_ERRORS.split())
            yield from ((f"{interface}/type", 1), (f"{interface}/device/uevent", "DRIVER=ixgbe"))
            yield from ((f"{interface}/{name}", number + 2) for name in ("ifindex", "iflink"))
            yield f"sys/block/nvme{number}n1/queue/rotational", 0
        yield "sys/block/nvme0n1/nvme0n1p1/partition", 1
        lines = (
            f"{place + 20} 1 {number} / {mount} rw - {kind} {device} rw"
            for place, (number, mount, kind, device) in enumerate(_MOUNTS)
        )
        yield "proc/self/mountinfo", "\n".join(lines)
        yield (
            "proc/self/mounts",
            "\n".join(f"{device} {mount} {kind} rw 0 0" for _, mount, kind, device in _MOUNTS),
        )

    def _gpus(self) -> Files:
        for card in range(_GPUS):
            folder = f"sys/class/drm/card{card}/device"
            yield f"{folder}/uevent", f"DRIVER=amdgpu\nPCI_SLOT_NAME=0000:c{card}:00.0"
            yield from ((f"{folder}/{name}_busy_percent", 50) for name in ("gpu", "mem"))
            yield from ((f"{folder}/mem_info_vram_{name}", 1 << 34) for name in ("used", "total"))
            sensors = ("power1_average", "freq1_input", "freq2_input")
            yield from ((f"{folder}/hwmon/hwmon{card}/{name}", 400_000_000) for name in sensors)

    def _cgroups(self) -> Files:
        yield "sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory"
        own = {
            name.removeprefix(_RECORDED_JOB): text
            for name, text in self._recorded.items()
            if name.startswith(_RECORDED_JOB)
        }
        own["memory.numa_stat"] = own["memory.numa_stat"].replace(
            "\n", "".join(f" N{domain}=4096" for domain in range(2, DOMAINS)) + "\n"
        )
        for place, pids in enumerate(self._jobs):
            folder = _job_folder(place)
            yield from ((f"{folder}/{name}", text) for name, text in own.items() if "/" not in name)
            yield from (
                (f"{folder}/cpuset.cpus{end}", _cpus_of(place, len(self._jobs))) for end in ("", ".effective")
            )
            yield f"{folder}/cgroup.stat", f"nr_descendants {3 + len(pids)}\nnr_dying_descendants 0"
            yield from (
                (f"{folder}/{inner}cgroup.procs", "")
                for inner in ("", "step_0/", "step_0/slurm/", "step_0/user/")
            )
            yield from (
                (f"{folder}/step_0/user/task_{task}/cgroup.procs", pid) for task, pid in enumerate(pids)
            )

    def _counters(self) -> Files:
        now = time.monotonic()
        ticks, count = int(now * 100), int(now * 1e6)
        yield "proc/uptime", f"{now:.2f} 0"
        rows = (
            f"cpu{cpu} {ticks * 8 // 10 + cpu} 0 {ticks // 10} {ticks // 10} 12 0 34 0 0 0"
            for cpu in range(THREADS)
        )
        yield (
            "proc/stat",
            "\n".join(["cpu  1 0 1 1 0 0 0 0 0 0", *rows, "intr 1" + " 0" * 4000, "ctxt 1\nbtime 1"]),
        )
        stalls = "".join(
            f"{kind} avg10=0.00 avg60=0.00 avg300=0.00 total={count // 100}\n" for kind in ("some", "full")
        )
        yield from ((f"proc/pressure/{name}", stalls) for name in ("cpu", "memory", "io"))
        for number in range(2):
            for zone in (f"{number}", f"{number}:0"):
                yield f"sys/class/powercap/intel-rapl:{zone}/energy_uj", count * 150 % 262_143_328_850
            yield from (
                (f"sys/class/infiniband/mlx5_{number}/ports/1/counters/{name}", count)
                for name in _PORT_COUNTERS
            )
        interfaces = (
            f"{name:>6}:" + f" {count} {ticks} 0 0 0 0 0 0" * 2 for name in ("lo", "eth0", "eth1", "ib0")
        )
        columns = "|".join(["bytes packets errs drop fifo frame compressed multicast"] * 2)
        yield "proc/net/dev", "\n".join(["Inter-| Receive | Transmit", f" face |{columns}", *interfaces])
        disks = enumerate(("nvme0n1", "nvme0n1p1", "nvme1n1"))
        yield "proc/diskstats", "\n".join(f"259 {minor} {name}" + f" {ticks}" * 17 for minor, name in disks)
        yield (
            "proc/self/mountstats",
            "\n".join(_mount_statistics(mount, kind, device, ticks) for _, mount, kind, device in _MOUNTS),
        )
        moved = (f"{way}_bytes {ticks} samples [bytes] 1 4096 {count}" for way in ("read", "write"))
        calls = (f"{name} {ticks} samples [usecs] 1 9 {count} {count}" for name in _LUSTRE_CALLS)
        yield (
            "sys/kernel/debug/lustre/llite/scratch-ffff9a0000000000/stats",
            "\n".join([f"snapshot_time {now} secs.nsecs", *moved, *calls]),
        )
        for place in range(len(self._jobs)):
            used = count * THREADS * 9 // 10 // len(self._jobs)
            yield (
                f"{_job_folder(place)}/cpu.stat",
                self._recorded[f"{_RECORDED_JOB}cpu.stat"].replace("49147917", str(used)),
            )
            yield f"{_job_folder(place)}/memory.current", random.randrange(280 << 20, 286 << 20)


def _counting_devices() -> Files:
    """The performance counters of a Sapphire Rapids."""
    devices = "sys/bus/event_source/devices"
    yield "proc/cpuinfo", "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 143"
    yield from (
        (f"{devices}/cpu/type", 4),
        (f"{devices}/msr/type", 9),
        (f"{devices}/msr/format/event", "config:0-63"),
    )
    yield from ((f"{devices}/msr/events/{name}", "event=0") for name in ("tsc", "aperf", "mperf"))
    for channel in range(_MEMORY_CHANNELS):
        folder = f"{devices}/uncore_imc_{channel}"
        yield from (
            (f"{folder}/type", 20),
            (f"{folder}/cpumask", "0,64"),
            (f"{folder}/format/event", "config:0-7"),
        )
        for code, event in enumerate(("cas_count_read", "cas_count_write")):
            yield from ((f"{folder}/events/{event}", f"event={code}"), (f"{folder}/events/{event}.scale", 1))


def _job_folder(place: int) -> str:
    return f"sys/fs/cgroup/system.slice/slurmstepd.scope/job_{place + 1}"


def _cpus_of(part: int, parts: int) -> str:
    first, last = part * CORES // parts, (part + 1) * CORES // parts - 1
    return f"{first}-{last},{first + CORES}-{last + CORES}"


def _mount_statistics(mount: str, kind: str, device: str, count: int) -> str:
    title = f"device {device} mounted on {mount} with fstype {kind}"
    if kind != "nfs4":
        return title
    lines = [
        "opts:\trw,vers=4.2,proto=tcp",
        "age:\t38",
        "events:\t" + f"{count} " * 27,
        "bytes:\t" + f"{count} " * 8,
        "xprt:\ttcp" + " 1" * 13,
        "per-op statistics",
        *(f"{name:>12}:" + f" {count}" * 9 for name in _NFS_CALLS),
    ]
    return "\n\t".join([f"{title} statvers=1.1", *lines]) + "\n"


def _recorded_files() -> dict[str, str]:
    """A real kernel's, so that they have their true length."""
    files: dict[str, str] = {}
    for name in ("v2-two-jobs", "v2-processes"):
        for line in (CHECKOUT / f"tests/fixtures/kernel/{name}.t1.txt").read_text().splitlines(keepends=True):
            path, _, content = line.lstrip("/").partition(":")
            files[path] = files.get(path, "") + content
    return files
