"""`jobgauge serve` as a process of its own."""

import os
import pwd
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.support.database_link import database_setting
from tests.support.waiting import wait_for

DEVELOPMENT_PROGRAM = Path(sys.executable).with_name("jobgauge")


def as_user(user):
    """Arguments for `subprocess`. The tests' configuration file is not for other users to read."""
    if user is None:
        return {"env": dict(os.environ)}
    account = pwd.getpwnam(user)
    env = {**os.environ, "HOME": account.pw_dir, "USER": user, "JOBGAUGE_CONFIG": os.devnull}
    return {"user": user, "group": account.pw_gid, "extra_groups": [], "cwd": "/", "env": env}


def _output_in_this_process(arguments, environment):
    """A new one would take a second to start."""
    from typer.testing import CliRunner

    from jobgauge.cli.main import app

    result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


class Server:
    def __init__(self, data, *options, program=DEVELOPMENT_PROGRAM, user=None, **environment):
        self.data, self.program, self.port = data, program, 0
        self._options = options
        self._process_options = as_user(user)
        self._process_options["env"].update(database_setting(Path(data)), **environment)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """On a free port at first, and on the same one after `stop`."""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - `stop` closes it
        command = [self.program, "serve", "--data", self.data, "--port", str(self.port), *self._options]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, **self._process_options)
        wait_for(
            "the server", lambda: "token" in self.output or "link" in self.output or self.process.poll(), 300
        )
        address = re.search(r"serving (https?://[\d.]+:(\d+)\S*)", self.output)
        assert address, self.output
        self.url, self.port = address.group(1), int(address.group(2))

    def stop(self, kill=False):
        if self._log.closed:
            return
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(60)
        output = self.output
        self._log.close()
        assert "Traceback" not in output, output

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    @property
    def admin_link(self):
        return re.search(r"https?://\S+/login/\S+", self.output).group()

    def token(self, role, *options):
        arguments = ["token", "create", "--data", str(self.data), "--role", role, *options]
        if self.program == DEVELOPMENT_PROGRAM and "user" not in self._process_options:
            return _output_in_this_process(arguments, self._process_options["env"]).strip()
        return subprocess.check_output([self.program, *arguments], text=True, **self._process_options).strip()

    def get(self, path, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.get(self.url + path, headers=headers, trust_env=False, timeout=120)

    def runs(self, job_id, token):
        return self.get(f"/api/v1/jobs/{job_id}", token).json().get("jobs", [])

    def wait_for_run(self, job_id, token, is_ready, limit_s=120):
        """The report of the job's latest run, once it satisfies `is_ready`."""
        return wait_for(
            f"job {job_id}", lambda: next(filter(is_ready, self.runs(job_id, token)[-1:]), None), limit_s
        )

    def charts(self, report, token):
        charts = self.get(f"/api/v1/runs/{report['run_id']}/charts", token).json()["charts"]
        return {chart["metric"]: chart for chart in charts}


class RemoteFollower:
    """`jobgauge follow` for a server, as a process of its own."""

    def __init__(self, server, token, *options, user=None, **environment):
        self._command = [server.program, "follow", "--server", server.url, *options]
        self._process_options = as_user(user)
        self._process_options["env"].update(environment, JOBGAUGE_TOKEN=token)

    def __enter__(self):
        self._log = tempfile.TemporaryFile()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        output = self.output
        self._log.close()
        assert "Traceback" not in output, output

    def start(self):
        starts = self.output.count("Following")
        self.process = subprocess.Popen(
            self._command, stdout=self._log, stderr=self._log, **self._process_options
        )
        wait_for("the follower", lambda: self.output.count("Following") > starts or self.process.poll(), 300)

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        return self.process.wait(60)

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()
