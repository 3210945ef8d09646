"""The agent's CPU time for a sample, beside that of Debian's prometheus-node-exporter for a scrape.

Both read the same generated tree, with no job on it, so that only the collectors that both have do any work.
"""

import re
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2
from rich.progress import track

from benchmarks.agent.big_node import THREADS, BigNode
from benchmarks.agent.watched_agent import Receiver, peak_megabytes, running, running_agent
from benchmarks.timing import cpu_seconds
from tests.support.waiting import wait_for
from tools.single_file import build

_SAMPLES = 40
_TARGET = 1 / 3
# Each of the peer's collectors, with a metric that shows that ours has done the same work.
_SHARED = {
    "cpu": "cpu_used",
    "cpufreq": "clock",
    "loadavg": "cpu_load",
    "meminfo": "mem_cache",
    "meminfo_numa": "mem_used",
    "pressure": "io_pressure",
    "rapl": "cpu_power",
    "netdev": "eth_read_bw",
    "infiniband": "ic_read_bw",
    "diskstats": "fs_read_req",
    "mountstats": "fs_open",
    "drm": "acc_utilization",
}


def peer_command(root: Path, port: int) -> list[str]:
    paths = [f"--path.procfs={root}/proc", f"--path.sysfs={root}/sys", f"--path.rootfs={root}"]
    web = [f"--web.listen-address=127.0.0.1:{port}", "--web.disable-exporter-metrics"]
    collectors = ["--collector.disable-defaults", *(f"--collector.{name}" for name in _SHARED)]
    return ["prometheus-node-exporter", *paths, *web, *collectors, "--no-collector.netdev.netlink"]


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        node, receiver, program = BigNode(folder / "root"), Receiver(folder), build(folder / "agent.pyz")
        with (
            node.running(step_s=0.3),
            running(peer_command(node.root, port)) as peer,
            running_agent(
                [sys.executable, program], receiver, "big", "--root", node.root, "--interval", "1"
            ) as agent,
            httpx2.Client(trust_env=False, headers={"Accept-Encoding": "identity"}) as client,
        ):

            def scrape() -> str:
                with suppress(httpx2.ConnectError):
                    return client.get(f"http://127.0.0.1:{port}/metrics").text
                return ""

            worked = re.findall(r'collector_success\{collector="(\w+)"\} 1', wait_for("the peer", scrape))
            if failed := _SHARED.keys() - set(worked):
                raise SystemExit(f"the peer's collectors failed: {failed}")
            wait_for(
                "our metrics",
                lambda: {*_SHARED.values()} <= {key.metric for key in receiver.known.get("big", [])},
            )
            before = cpu_seconds(peer), cpu_seconds(agent)
            start = time.monotonic()
            for done in track(range(1, _SAMPLES + 1), "Sampling"):
                scrape()
                time.sleep(max(0, start + done - time.monotonic()))
            theirs = (cpu_seconds(peer) - before[0]) / _SAMPLES
            ours = (cpu_seconds(agent) - before[1]) / (time.monotonic() - start)
            print(f"{f'{THREADS} threads, {_SAMPLES} samples':<28}{'CPU a sample':>14}{'memory':>11}")
            print(
                f"{'node-exporter, plain HTTP':<28}{theirs * 1000:>11.1f} ms{peak_megabytes(peer):>8.1f} MB"
            )
            print(f"{'jobgauge agent, HTTPS':<28}{ours * 1000:>11.1f} ms{peak_megabytes(agent):>8.1f} MB")
    verdict = "met" if ours / theirs <= _TARGET else "MISSED"
    print(f"Ratio {ours / theirs:.2f}: the target of {_TARGET:.2f} is {verdict}")


if __name__ == "__main__":
    main()
