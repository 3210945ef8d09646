"""docs/install.md, word for word: on hosts with a real systemd, beside the testbed."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import drawn_pixels
from tests.support.cluster import TESTBED
from tests.support.installation import CHECKOUT
from tests.support.systemd_host import systemd_host
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.slurm, pytest.mark.browser]

_NODES = ("node1", "node2")


@pytest.fixture
def hosts(cluster, open_folder):
    testbed = cluster.folder.parent
    with ExitStack() as running:
        hosts = {"monitor": systemd_host(open_folder / "monitor", "monitor", [testbed, CHECKOUT])}
        for node in _NODES:
            hosts[node] = systemd_host(open_folder / node, node, [testbed], [TESTBED, "exec", testbed, node])
        hosts = {name: running.enter_context(host) for name, host in hosts.items()}
        # What the page presumes. The testbed's MUNGE is not in the usual place.
        hosts["monitor"].run(
            f"mkdir /run/munge; ln -s {testbed}/run/munge.sock /run/munge/munge.socket.2\n"
            f"mkdir /root/checkout; cd {CHECKOUT}; git archive HEAD | tar -xC /root/checkout"
        )
        yield hosts


def _is_serving(host):
    return host.run("curl -s --noproxy '*' monitor:8642/healthz", check=False)


def test_the_page_leads_from_nothing_to_a_monitored_cluster(cluster, hosts, page):
    text = (CHECKOUT / "docs/install.md").read_text()
    *on_server, on_nodes, get_link, try_a_job = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    server = hosts["monitor"]

    server.run("cd /root/checkout\n" + "".join(on_server))
    packed = server.file("/root/jobgauge-node.tar")
    assert packed.stat().st_mode & 0o077 == 0
    carried = shutil.copy(packed, cluster.folder)
    wait_for("the server", lambda: _is_serving(server))
    for node in _NODES:
        hosts[node].run(f"cp {carried} /root")
        assert re.search(r"ok +token", hosts[node].run(on_nodes), re.IGNORECASE)
    link = re.search(r"http://\S+", server.run(get_link)).group()
    report = server.run("cd\n" + try_a_job + "jobgauge report $JOB --json", user="alice")

    shown, _, as_json = report.partition("{")
    (job,) = json.loads("{" + as_json)["jobs"]
    assert f"Job {job['job_id']}" in shown
    assert (job["user"], job["usage"]["sources"]["memory_peak_bytes"]) == ("alice", "agent")
    page.goto(link)
    page.get_by_role("link", name="Nodes").click()
    for node in _NODES:
        expect(page.locator(f"main a[href*='/nodes/{node}']").first).to_be_attached()
    page.goto(f"{link.partition('/login')[0]}/jobs/{job['job_id']}")
    assert wait_for("the job's chart", lambda: drawn_pixels(page, "mem_used"))

    for host, unit in ((server, "jobgauge"), (server, "jobgauge-follow"), (hosts["node1"], "jobgauge-agent")):
        assert host.run(f"systemd-analyze verify {unit}.service 2>&1") == ""
        assert host.run(f"systemctl show --property NRestarts {unit}") == "NRestarts=0\n"
        assert host.run(f"journalctl --quiet --unit {unit} --priority err") == ""
        stopped = host.run(f"systemctl stop {unit}; systemctl show --property Result {unit}")
        assert stopped == "Result=success\n", host.run(f"journalctl --unit {unit} --lines 20")
    server.run("systemctl start jobgauge")
    wait_for("the server", lambda: _is_serving(server))
    server.run("systemctl kill --signal KILL jobgauge")
    wait_for("its return", lambda: _is_serving(server))
    assert server.run("systemctl show --property NRestarts jobgauge") == "NRestarts=1\n"
    server.run("echo nonsense >/etc/jobgauge/config.toml; systemctl restart jobgauge")
    errors = "journalctl --quiet --identifier jobgauge --priority err --output cat"
    assert wait_for("the error", lambda: server.run(errors)).startswith("/etc/jobgauge/config.toml: ")
