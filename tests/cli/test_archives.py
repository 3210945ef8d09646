"""`report`, `compare` and `import` on ClusterCockpit's archives."""

import json
import select
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from jobgauge.cli.common import parallel
from jobgauge.cli.importing import archives as archive_import
from jobgauge.cli.main import main
from jobgauge.cli.sources import archives
from tests.support.archives import (
    CLUSTER,
    START,
    as_json,
    each,
    healthy_job,
    write_archive,
    write_sqlite_archive,
)
from tests.support.serving import DEVELOPMENT_PROGRAM


def three_jobs():
    serial = healthy_job(2, points=10).add("cpu_user", each(100, *[0] * 15), "core").add("cpu_load", 1)
    tagged = healthy_job(1003, points=10, tags=[{"type": "app", "name": "cp2k"}], metaData={"jobName": "md"})
    return [healthy_job(1, points=10), serial, tagged]


@pytest.fixture
def archive(tmp_path):
    write_archive(tmp_path / "archive", three_jobs())
    return tmp_path / "archive"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """In this process, which must not fork, as other tests leave threads in it."""
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)

    def command(*arguments):
        data = ["--data", tmp_path / "data"] if arguments[0] == "import" else []
        status = main(list(map(str, [*arguments, *data])))
        output, errors = capsys.readouterr()
        return status, output, errors.replace(f"{tmp_path}/", "").splitlines()

    return command


@pytest.fixture
def stored(tmp_path):
    def rows(query):
        with closing(sqlite3.connect(f"file:{tmp_path}/data/jobgauge.db?mode=ro", uri=True)) as database:
            return database.execute(query).fetchall()

    return rows


def findings_in(output):
    return {job["job_id"]: [one["id"] for one in job["findings"]] for job in json.loads(output)["jobs"]}


def test_a_report_on_an_archive_and_on_its_sqlite_form_agree(run, archive, tmp_path):
    write_sqlite_archive(tmp_path / "archive.db", three_jobs())
    status, output, errors = run("report", "--json", archive)
    assert (status, findings_in(output), errors) == (0, {"1": [], "2": ["serial-code"], "1003": []}, [])
    assert run("report", "--json", tmp_path / "archive.db") == (0, output, [])


def test_one_job_of_an_archive_as_text_and_as_a_page(run, archive, tmp_path):
    _, output, _ = run("report", archive, "--job", "2")
    assert output.startswith("Job 2: Completed, but ran on one CPU.")
    assert "saved text" not in output
    assert run("report", archive, "--job", "2", "--html", tmp_path / "2.html")[0] == 0
    assert "Serial code" in (tmp_path / "2.html").read_text()


def test_archived_jobs_are_compared(run, archive):
    status, output, _ = run("compare", "--json", archive / CLUSTER / "0/001", archive / CLUSTER / "0/002")
    assert (status, list(findings_in(output)), "comparison" in json.loads(output)) == (0, ["1", "2"], True)


def test_an_import_stores_findings_series_and_labels(run, archive, stored):
    assert run("import", archive)[1].startswith("Imported 3 archived jobs into ")
    assert stored("SELECT job_id, finding FROM summary_findings JOIN runs ON id = run_id") == [
        ("2", "serial-code")
    ]
    assert stored("SELECT sum(stale), count(name) FROM runs") == [(0, 1)]
    assert stored("SELECT count(DISTINCT run_id) FROM archived_blocks") == [(3,)]
    assert stored("SELECT type, name, scope FROM run_tags") == [("app", "cp2k", "global")]
    assert stored("SELECT name FROM cluster_configs") == [(CLUSTER,)]


def test_importing_again_reads_only_what_changed(run, archive, stored, tmp_path):
    run("import", archive)
    facts, blocks = stored("SELECT facts FROM runs ORDER BY id"), stored("SELECT * FROM archived_blocks")
    assert run("import", archive)[1].startswith("Imported 0 archived jobs")
    healthy_job(1, points=10, tags=[{"type": "a", "name": "b"}]).write(archive)
    healthy_job(1, points=10, startTime=START + 700).write(archive)  # requeued
    assert run("import", archive)[1].endswith("and 2 were there already\n")
    assert stored("SELECT job_id FROM runs ORDER BY id") == [("1",), ("2",), ("1003",), ("1",)]
    assert stored("SELECT count(*) FROM run_tags") == [(2,)]
    write_sqlite_archive(tmp_path / "copy.db", three_jobs())
    run("import", tmp_path / "copy.db")
    assert stored("SELECT facts FROM runs ORDER BY id")[:3] == facts
    assert sorted(stored("SELECT * FROM archived_blocks WHERE run_id < 4")) == sorted(blocks)


def test_a_job_that_slurm_also_told_of_is_one_job(run, archive, stored, tmp_path):
    table = f"JobID|Cluster|State|Start|ReqMem\n2|{CLUSTER}|COMPLETED|2023-11-14T22:14:00|8G\n"
    (tmp_path / "sacct.txt").write_text(table)
    assert run("import", tmp_path / "sacct.txt", archive)[0] == 0
    assert stored("SELECT user, memory_bytes FROM runs WHERE job_id = '2'") == [("ada", 8 << 30)]
    assert stored("SELECT count(DISTINCT run_id) FROM archived_blocks") == [(3,)]


@pytest.mark.parametrize("command", ["import", "report"])
def test_broken_jobs_are_named_and_skipped(run, archive, command):
    first, second = (archive / CLUSTER / "0" / number / str(START) for number in ("001", "002"))
    (first / "data.json.gz").write_bytes((first / "data.json.gz").read_bytes()[:200])
    (second / "meta.json").write_text('{"jobId": 2, "cluster": "alder"}')
    status, output, errors = run(command, archive)
    assert (status, output.startswith(("Imported 1 archived job", "Job 1003"))) == (2, True)
    assert errors == [
        f"jobgauge: archive/alder/0/001/{START}/data.json.gz: the gzip stream is cut short",
        f"jobgauge: archive/alder/0/002/{START}/meta.json: Object missing required field `startTime`. "
        "Skipped 2 of 3 jobs",
    ]


def test_jobs_are_imported_without_a_broken_cluster_json_and_again_once_it_is_mended(run, archive, stored):
    file = archive / CLUSTER / "cluster.json"
    text = file.read_text()
    file.write_text(text[:100])
    status, _, (error,) = run("import", archive)
    assert (status, "cluster.json: Input data was truncated" in error) == (2, True)
    assert stored("SELECT cpus FROM runs") == [(None,)] * 3
    file.write_text(text)
    assert (run("import", archive)[0], stored("SELECT cpus FROM runs")) == (0, [(16,)] * 3)


def test_a_newer_version_and_a_foreign_database_are_refused(run, archive, tmp_path):
    (archive / "version.txt").write_text("4\n")
    assert run("import", archive) == (
        2,
        "",
        ["jobgauge: archive/version.txt: version 4 is newer than 3, the last known"],
    )
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE t (a)")
    assert run("report", tmp_path / "other.db")[::2] == (
        2,
        ["jobgauge: other.db: this SQLite file is no job archive of ClusterCockpit's"],
    )


def test_names_in_an_archive_never_become_paths(run, tmp_path):
    job = healthy_job(points=5, cluster="../../escaped", resources=[{"hostname": "../../host"}])
    write_archive(tmp_path / "in" / "archive", [job])
    before = set(tmp_path.rglob("*"))
    run("import", tmp_path / "in" / "archive")
    assert {path.name for path in set(tmp_path.rglob("*")) - before} == {"data", "jobgauge.db"}


@pytest.mark.parametrize(
    "columns",
    ["cluster, user, partition, exclusive", "cluster, hpc_user, cluster_partition, shared"],
    ids=["1.3", "1.5"],
)
def test_job_db_adds_old_ids_labels_and_the_jobs_that_were_never_archived(
    run, archive, stored, tmp_path, columns
):
    hosts, alone = '[{"hostname": "n001"}]', 1 if "exclusive" in columns else "none"
    jobs = [
        (70, 2, START, 600, "completed", as_json({"message": "seen"}), hosts, CLUSTER, "ada", "work", alone),
        (71, 9, START, 0, "running", None, hosts, CLUSTER, "bo", "work", alone),
        (72, 10, START, 0, "failed", None, "[", CLUSTER, "bo", "work", alone),
    ]
    with closing(sqlite3.connect(tmp_path / "job.db")) as database, database:
        database.executescript(
            f"CREATE TABLE job (id, job_id, start_time, duration, job_state, meta_data, resources,"
            f" {columns});"
            "CREATE TABLE tag (id, tag_type, tag_name); INSERT INTO tag VALUES (5, 'issue', 'slow');"
            "CREATE TABLE jobtag (job_id, tag_id); INSERT INTO jobtag VALUES (70, 5);"
        )
        database.executemany(f"INSERT INTO job VALUES ({', '.join('?' * 11)})", jobs)
    for _ in range(2):
        status, output, (error,) = run("import", tmp_path / "job.db", archive)
        assert (status, "metadata of 2 jobs" in output) == (2, True)
        assert error.startswith("jobgauge: job.db: job 72: resources: ")
    linked = "SELECT f.id, job_id, user, state, stale FROM foreign_ids f JOIN runs ON runs.id = run_id"
    assert stored(linked) == [(70, "2", "ada", "COMPLETED", 0), (71, "9", "bo", "RUNNING", 1)]
    assert stored("SELECT name FROM run_tags WHERE run_id = 2") == [("slow",)]
    assert stored("SELECT key, value FROM run_metadata WHERE run_id = 2") == [("message", "seen")]
    assert "only ClusterCockpit's index" in run("report", tmp_path / "job.db")[2][0]


def test_a_log_gets_lines_of_progress(run, archive, monkeypatch):
    monkeypatch.setattr(archives, "_LINE_EVERY_S", 0)
    assert run("import", archive)[2][-1] == "jobgauge: read 3 of 3 jobs"


def test_a_terminal_gets_a_bar(run, archive, monkeypatch):
    monkeypatch.setattr(archives, "_BAR_AFTER_S", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert " of 3 " in "".join(run("import", archive)[2])


def test_a_killed_import_leaves_no_process_and_resumes(jobgauge, stored, tmp_path):
    good, job = archive_import.JOBS_PER_COMMIT, healthy_job(points=3)
    del job.data["cpu_user"]["core"], job.data["cpu_power"]
    total = good + 100
    folders = write_archive(tmp_path / "archive", (replace(job, job_id=n + 1) for n in range(total)))
    # The lines that name these fill a pipe that is never read, so the import cannot end before the kill.
    for folder in folders[good:]:
        (folder / "meta.json").rename(folder / "aside")
    command = [DEVELOPMENT_PROGRAM, "import", "archive", "--data", "data"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            assert select.select([process.stderr], [], [], 60)[0]
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        finally:
            process.kill()
        process.communicate(timeout=30)  # its output ends only when its workers have ended too
    ((done,),) = stored("SELECT count(*) FROM runs")
    assert (process.returncode, 0 < done <= good) == (-signal.SIGKILL, True)
    assert max(1, len(workers)) == min(parallel.usable_cores(), 12)  # 12 pieces of 25 jobs
    for folder in folders[good:]:
        (folder / "aside").rename(folder / "meta.json")
    output = jobgauge(*command[1:]).stdout
    assert output == f"Imported {total - done} archived jobs into data, and {done} were there already\n"
    judged = "SELECT count(*), count(DISTINCT job_id) FROM runs JOIN summaries ON run_id = id"
    assert stored(judged) == [(total, total)]
    assert stored("SELECT count(DISTINCT run_id) FROM archived_blocks") == [(total,)]
