"""Throw-away hosts with a real systemd, beside the testbed."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.installation import CHECKOUT
from tests.support.waiting import wait_for

_TOOL = CHECKOUT / "tools/systemd-host"
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


class Host:
    def __init__(self, folder):
        self._folder = folder

    def run(self, script, user="root", check=True):
        """In bash, which stops at the first command that fails. Debian's Python comes first on its PATH."""
        env = {
            name: value for name, value in os.environ.items() if not name.startswith(("JOBGAUGE_", "XDG_"))
        }
        env["PATH"] = f"{_SYSTEM_PATH}:{env['PATH']}"
        command = [_TOOL, "exec", self._folder, "runuser", "-u", user, "--", "bash", "-ec", script]
        done = subprocess.run(command, env=env, text=True, capture_output=True, umask=0o022)
        assert not (check and done.returncode), done.stdout + done.stderr[-2000:] + self._journal()
        return done.stdout

    def _journal(self):
        return self.run("journalctl --lines 30", check=False)

    def file(self, path):
        """One that the host wrote, as this machine reaches it."""
        return self._folder / "upper" / path.lstrip("/")


@contextmanager
def systemd_host(folder, name, shared, before=()):
    """`before` is the words that start it, as on one of the testbed's nodes."""
    env = {**os.environ, "JOBGAUGE_HOST": "127.0.0.1"}
    with subprocess.Popen([*before, _TOOL, "up", folder, name, *shared], env=env) as process:
        try:
            host = Host(folder)
            wait_for(
                name, lambda: host.run("systemctl is-active systemd-journald", check=False) == "active\n"
            )
            yield host
        finally:
            process.terminate()
