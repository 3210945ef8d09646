import csv
import json
import os
from contextlib import closing

import pytest
from rich.cells import cell_len

from jobgauge.model.waste import Amount, Ranking, Tally
from jobgauge.render.terminal.ranking import ranking_table
from jobgauge.store.derived.summaries import SUMMARIES_LOCK
from jobgauge.store.store import Store

SACCT = """\
JobID|JobName|User|Account|State|Start|End|Elapsed|AllocTRES|TotalCPU|MaxRSS|NTasks
1|=1+1|alice|physics|COMPLETED|2025-01-01T22:00:00|2025-01-02T02:00:00|04:00:00|cpu=16,mem=8G,node=1|08:00:00||
1.batch|batch||physics|COMPLETED|2025-01-01T22:00:00|2025-01-02T02:00:00|04:00:00|cpu=16,mem=8G,node=1|08:00:00|7G|1
2|busy|bob|physics|COMPLETED|2025-01-01T10:00:00|2025-01-01T11:00:00|01:00:00|cpu=4,mem=8G,node=1|04:00:00||
2.batch|batch||physics|COMPLETED|2025-01-01T10:00:00|2025-01-01T11:00:00|01:00:00|cpu=4,mem=8G,node=1|04:00:00|2G|1
3|unseen|bob|physics|COMPLETED|2025-01-01T12:00:00|2025-01-01T13:00:00|01:00:00|cpu=4,mem=8G,node=1|00:00:00||
"""


@pytest.fixture
def saved(tmp_path):
    """With two threads to a core assumed, job 1 keeps 2 of 8 cores busy, and so wastes 48 of 64 CPU hours."""
    (tmp_path / "sacct.txt").write_text(SACCT)
    return "sacct.txt"


def test_the_table_gives_waste_beside_what_was_given_and_marks_the_unknown(jobgauge, saved):
    lines = [" ".join(line.split()) for line in jobgauge("top", saved).stdout.splitlines()]
    assert lines == [
        "Waste of 3 jobs",
        "",
        "User Wasted CPU hours Wasted GiB hours Jobs Unmeasured Commonest finding",
        f"alice {'█' * 16} 48 of 64 0 of 32 1 0 idle-cpus",
        "bob 0+ of 8 6+ of 16 2 1 memory-overrequest (1)",
        "All 48+ of 72 6+ of 48 3 1 idle-cpus (1)",
        "",
        "Jobs not measured, or not judged: CPU 1, memory 1. + is at least, ? is unknown.",
    ]


def test_csv_has_the_period_s_part_and_keeps_a_name_as_text(jobgauge, saved):
    output = jobgauge("top", saved, "--by=job", "--csv", "--since=2025-01-02T01:00").stdout
    (row,) = csv.DictReader(output.splitlines())
    assert [row[key] for key in ("job", "job_name", "cpu_given", "cpu_wasted")] == [
        "1",
        "'=1+1",
        "16.0",
        "12.0",
    ]


def test_a_folder_ranks_as_its_file_does_and_follows_the_thresholds_unless_a_server_keeps_it(
    jobgauge, saved, tmp_path
):
    def ranked(*source, **settings):
        return json.loads(jobgauge("top", "--json", *source, env=os.environ | settings).stdout)

    jobgauge("import", saved, "--data", "data")
    assert ranked("--data", "data") == ranked(saved)
    with closing(Store(tmp_path / "data")) as store, store.database.exclusively(SUMMARIES_LOCK):
        assert store.count_stale_runs() == 0
        assert ranked("--data", "data", JOBGAUGE_CPU_THRESHOLD="0.1")["total"]["cpu"]["wasted"] == 48
    assert ranked("--data", "data", JOBGAUGE_CPU_THRESHOLD="0.1")["total"]["cpu"]["wasted"] == 0


def test_an_empty_ranking_is_no_failure(jobgauge, saved):
    result = jobgauge("top", saved, "--user=carol")
    assert (result.returncode, result.stdout) == (0, "")
    assert "passes the filters" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by=node"], "cannot rank by 'node'"),
        (["--now", "--since=1d"], "takes no state, since or until"),
        (["missing.txt"], "missing.txt: No such file"),
        (["--data=missing"], "is not a data folder"),
    ],
)
def test_bad_input_gets_one_line(failure, options, cause):
    status, line = failure("top", *options)
    assert (status, cause in line) == (2, True)


@pytest.mark.parametrize("width", [50, 80, 100])
def test_the_table_fits_the_terminal_and_no_name_steers_it(width):
    amounts = {name: Amount(2e6, 1e6) for name in ("cpu", "gpu", "memory")}
    row = Tally("7_1", "alice", "\x1b[2J長い名前" * 9, jobs=1, findings={"serial-code": 1}, **amounts)
    _, *lines = ranking_table(Ranking("job", "gpu", False, None, None, [row], 0, row), width, colour=False)
    assert max(map(cell_len, lines)) <= width
    assert ("Wasted GPU hours" in lines[1], "\x1b" in lines[2]) == (True, False)
