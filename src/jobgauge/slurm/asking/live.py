"""The questions that jobgauge asks Slurm."""

import os
import pwd
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import ENDED_STATES, Job
from jobgauge.model.merge import merge_steps
from jobgauge.model.request import Request
from jobgauge.model.text import quoted
from jobgauge.slurm.asking.commands import SlurmError, SlurmTimeoutError, run_slurm
from jobgauge.slurm.asking.site import NODE_FORMAT, Site, parse_nodes, parse_partitions
from jobgauge.slurm.records import sacct, sstat
from jobgauge.slurm.records.squeue import parse_squeue
from jobgauge.slurm.records.typed_options import request_in_script

IDS_PER_CALL = 1000
_CLUSTER_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_SCRIPT_TITLE = re.compile(r"^Batch Script for \S+\n-{80}\n", re.MULTILINE)
_CLUSTER_TITLE = re.compile(r"\ACLUSTER: .*")


class Slurm:
    """Each method raises SlurmError where its command fails."""

    def __init__(self, timeout_s: float, cluster: str | None = None) -> None:
        """`cluster` may name another one than this host's, which must share its slurmdbd."""
        if cluster is not None and (cluster.lower() == "all" or not _CLUSTER_NAME.fullmatch(cluster)):
            raise BadInputError(f"{quoted(cluster)} is not the name of one cluster")
        self._timeout_s = timeout_s
        self._cluster = cluster and cluster.lower()  # as Slurm stores it
        self._has_submit_line = True  # since 21.08

    @cached_property
    def config(self) -> dict[str, str]:
        return self._config(*self._elsewhere)

    @property
    def cluster(self) -> str:
        if name := self._cluster or self.config.get("ClusterName"):
            return name
        raise SlurmError("scontrol does not give the cluster's name")

    @property
    def has_accounting(self) -> bool:
        return "slurmdbd" in self.config.get("AccountingStorageType", "")

    def queue(self, job_id: int | None = None) -> list[Job]:
        """Some releases ignore `job_id` and list every job."""
        only = [] if job_id is None else [f"--jobs={job_id}"]
        command = ["squeue", "--json", "--all", "--states=all", *only, *self._elsewhere]
        jobs = run_slurm(
            command, self._timeout_s, lambda text: parse_squeue(_CLUSTER_TITLE.sub("", text), _now())
        )
        return [
            job if job.user or job.uid is None else replace(job, user=_user_name(job.uid))
            for job in jobs
            if self._cluster is None or (job.cluster or self._cluster).lower() == self._cluster
        ]

    def cancel(self, job: Job) -> None:
        """By the id as typed: the raw id of an array's last task is the array's, and would end all of it."""
        command = ["scancel", f"--user={job.uid}", "--state=RUNNING", *self._elsewhere, job.job_id]
        run_slurm(command, self._timeout_s, str)

    def accounting_backlog(self) -> int:
        """How many records the controller still holds for slurmdbd."""
        return run_slurm(["sdiag", *self._elsewhere], self._timeout_s, _parse_backlog)

    def listed(self, start: int, end: int, also_in: Sequence[str] = ()) -> list[Job]:
        """The runs that ended between two times, or were in one of some states then, without their usage.

        Asked without states, sacct leaves out every job that was never eligible, such as a held one that was
        cancelled. Asked for steps, it leaves out those that ended before `start`.
        """
        states = ",".join((*sorted(ENDED_STATES), *also_in))
        # "uts" takes epoch seconds, which no change of the clocks makes ambiguous.
        window = (f"--starttime=uts{start}", f"--endtime=uts{end}")
        jobs = self._sacct(sacct.COLUMNS, "--allocations", f"--state={states}", *window)
        return [replace(job, cpu_seconds=None) for job in jobs]

    def accounted(self, job_ids: Sequence[str]) -> list[Job]:
        """Every run of these jobs, with all its steps."""
        batches = (job_ids[start : start + IDS_PER_CALL] for start in range(0, len(job_ids), IDS_PER_CALL))
        return [job for batch in batches for job in self._by_ids(batch)]

    def request_in_script(self, job_id: str) -> Request | None:
        """Accounting has the script only where the site stores it, and shows it only to its owner."""
        command = ["sacct", "--batch-script", f"--jobs={job_id}", *self._elsewhere]
        return run_slurm(command, self._timeout_s, request_in_script)

    def batch_script(self, job: Job) -> str | None:
        """None if it has none, or Slurm has forgotten it or refuses it: the commands just fail for each."""
        if not job.is_active and "job_script" in self.config.get("AccountingStoreFlags", ""):
            accounted = self._script(["sacct", "--batch-script", f"--jobs={job.raw_id}", *self._elsewhere])
            if accounted:  # a short job may end before its script has reached accounting
                return accounted
        return self._script(["scontrol", *self._elsewhere, "write", "batch_script", str(job.raw_id), "-"])

    def _script(self, command: list[str]) -> str | None:
        try:
            return run_slurm(command, self._timeout_s, _first_script)
        except SlurmTimeoutError:
            raise
        except SlurmError:
            return None

    def submit_lines(self, job_ids: Sequence[str]) -> dict[tuple[int, int], str]:
        """By raw id and submit time."""
        if not self._has_submit_line:
            return {}
        delimiter = f"|{secrets.token_hex(8)}|"
        selection = ("--allocations", f"--jobs={','.join(job_ids)}")
        command = self._sacct_command(("JobIDRaw", "Submit", "SubmitLine"), delimiter, selection)
        return run_slurm(command, self._timeout_s, lambda text: _parse_submit_lines(text, delimiter))

    def may_sstat(self, job: Job) -> bool:
        """sstat cannot reach another cluster."""
        if job.state != "RUNNING" or self._elsewhere:
            return False
        return os.geteuid() in (0, job.uid) or self.config.get("SlurmUser", "").endswith(f"({os.geteuid()})")

    def with_live_usage(self, jobs: Sequence[Job]) -> list[Job]:
        """sstat contacts every node of every job."""
        ids = ",".join(str(job.raw_id) for job in jobs)
        command = ["sstat", "--allsteps", "-Pn", "--noconvert", "-j", ids, "-o", ",".join(sstat.COLUMNS)]
        steps = run_slurm(command, self._timeout_s, lambda text: sstat.parse_sstat(text, _now()))
        live = (steps.get(str(job.raw_id)) or steps.get(job.job_id, []) for job in jobs)
        return [
            replace(job, steps=merge_steps(job.steps, tuple(found)))
            for job, found in zip(jobs, live, strict=True)
        ]

    def site(self) -> Site:
        """Three calls, whatever the cluster's size."""
        sinfo = ["sinfo", "--noheader", "--all", "--exact", f"--format={NODE_FORMAT}", *self._elsewhere]
        nodes = run_slurm(sinfo, self._timeout_s, parse_nodes)
        config = self._config(*self._elsewhere)
        scontrol = ["scontrol", *self._elsewhere, "--all", "--oneliner", "show", "partition"]
        return Site(nodes, run_slurm(scontrol, self._timeout_s, lambda text: parse_partitions(text, config)))

    @cached_property
    def _elsewhere(self) -> tuple[str, ...]:
        """The option that reaches the cluster. It needs slurmdbd, so this host's own goes without."""
        if self._cluster is None:
            return ()
        try:
            is_here = self._config().get("ClusterName", "").lower() == self._cluster
        except SlurmError:
            is_here = False
        return () if is_here else (f"--clusters={self._cluster}",)

    def _config(self, *options: str) -> dict[str, str]:
        return run_slurm(["scontrol", *options, "show", "config"], self._timeout_s, _parse_config)

    def _by_ids(self, job_ids: Sequence[str]) -> list[Job]:
        selection = f"--jobs={','.join(job_ids)}"
        if self._has_submit_line:
            try:
                return self._sacct((*sacct.COLUMNS, "SubmitLine"), selection)
            except SlurmError as error:
                if "SubmitLine" not in str(error):
                    raise
                self._has_submit_line = False
        return self._sacct(sacct.COLUMNS, selection)

    def _sacct(self, columns: Sequence[str], *selection: str) -> list[Job]:
        delimiter = f"|{secrets.token_hex(8)}|"
        command = self._sacct_command(columns, delimiter, selection)
        return run_slurm(
            command, self._timeout_s, lambda text: sacct.parse_sacct(text, delimiter, _now(), columns)
        )

    def _sacct_command(self, columns: Sequence[str], delimiter: str, selection: Sequence[str]) -> list[str]:
        command = ["sacct", "--allusers", "--duplicates", "--noheader", "--noconvert", "--parsable"]
        command += [f"--delimiter={delimiter}", f"--format={','.join(columns)}", *selection]
        return [*command, *self._elsewhere]


def _first_script(text: str) -> str | None:
    """sacct prints one under a title for each task of an array, and NONE for a job without one."""
    script = _SCRIPT_TITLE.split(text, 2)[1] if _SCRIPT_TITLE.match(text) else text
    return script if script.startswith("#!") else None


def _parse_submit_lines(text: str, delimiter: str) -> dict[tuple[int, int], str]:
    cells = text.split(delimiter)[:-1]
    rows = zip(cells[::3], cells[1::3], cells[2::3], strict=True)
    return {(int(raw_id), int(submitted)): line for raw_id, submitted, line in rows if submitted.isdecimal()}


def _user_name(uid: int) -> str | None:
    """Some releases leave the name out of their JSON."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return None


def _now() -> int:
    return int(time.time())


def _parse_config(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+) += (.*)$", text, re.MULTILINE))


def _parse_backlog(text: str) -> int:
    if found := re.search(r"^DBD Agent queue size: *(\d{1,10})$", text, re.MULTILINE):
        return int(found.group(1))
    raise ValueError("it has no DBD Agent queue size")
