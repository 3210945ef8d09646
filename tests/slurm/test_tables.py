"""Saved tables: recorded ones, those that people have pasted or respelled, and damaged ones."""

import csv
import re
import textwrap
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import UNDATED, Job, Step
from jobgauge.model.run import collect_runs
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.tables.header import parse_columns
from tests.slurm.recordings import edited, facts, read, recording, saved, summary, the
from tests.slurm.table_writer import as_csv
from tests.support.jobs import GIB, MIB

TABLES = {file.stem: file.read_text() for file in Path(__file__).parents[1].glob("fixtures/tables/*.txt")}
PARSABLE = TABLES["parsable"]
PLAIN = re.sub(r"(?ms)^2\|.*?(?=^5)", "", PARSABLE)  # without the job that has an odd name
CELLS = [line.split("|") for line in PLAIN.splitlines()]
DEFAULT_COLUMNS = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"


def one(header, *rows):
    (run,) = collect_runs(saved("\n".join((header, *rows))))
    return run.job


def test_every_shape_of_job():
    assert list(map(summary, saved(PARSABLE))) == [
        ("1", "COMPLETED", 2, 1, 400 * MIB, 1, 5, 600),
        ("2", "FAILED", 1, 1, 256 * MIB, 0, 2, 300),
        ("5+0", "COMPLETED", 1, 1, 100 * MIB, 0, 1, 300),
        ("5+1", "COMPLETED", 1, 1, 200 * MIB, 0, 1, 300),
        ("7", "CANCELLED", 1, 1, 256 * MIB, 0, 0, 300),
        ("3_1", "COMPLETED", 1, 1, 256 * MIB, 0, 1, 300),
        ("3_2", "COMPLETED", 1, 1, 256 * MIB, 0, 1, 300),
        ("4_[1,3,5,7,9%2]", "PENDING", 2, 2, 512 * MIB, 0, 0, 2 * 86400),
    ]
    assert the("7", saved(PARSABLE)).start_time is None
    solve = saved(PARSABLE)[0].steps[1]
    assert (solve.tasks, solve.largest_task_memory_bytes, solve.all_tasks_memory_bytes) == (
        2,
        64228 << 10,
        128456 << 10,
    )


@pytest.mark.parametrize("name", ["commas", "wide"])
def test_other_forms_of_the_same_columns_give_the_same_jobs(name):
    assert saved(TABLES[name]) == saved(PARSABLE)


@pytest.mark.parametrize("name", ["parsable", "commas", "wide", "all-columns"])
def test_an_odd_name_changes_neither_owner_nor_state_nor_account(name):
    job = the("2", saved(TABLES[name]))
    assert (job.user, job.state, job.account, len(job.steps)) == ("bob", "FAILED", "chemistry", 1)
    assert job.name == "a b=c|d,`e`\nState=FAILED"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (TABLES["default-no-header"], DEFAULT_COLUMNS),
        (TABLES["default-no-header"], DEFAULT_COLUMNS.lower().replace(",", " ")),
        (re.sub(r"(?m)^---.*\n", "", TABLES["default"]), None),
    ],
)
def test_fixed_width_needs_no_dashes_where_the_widths_are_the_usual_ones(text, columns):
    assert saved(text, columns=columns) == saved(TABLES["default"])


AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.rstrip("\n"),
    "prompts": lambda text: f"[bob@login1 ~]$ sacct -P -o JobID,State | head\n{text}[bob@login1 ~]$ ",
    "title": lambda text: f"Jobs of December, by JobID\n\n{text}\nThanks, Bob\n",
    "reply": lambda text: "Why so slow?\n" + textwrap.indent(text, "> "),
    "indented": lambda text: textwrap.indent(text, "    "),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "stripped": lambda text: re.sub(r"(?m)[ \t]+$", "", text),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "header in capitals": lambda text: re.sub(r"\A.*", lambda found: found.group().upper(), text),
    "header and states in small letters": lambda text: re.sub(
        r"\A.*|COMPLETED|FAILED", lambda found: found.group().lower(), text
    ),
    "code fence": lambda text: f"```\n{text}```\n",
}


@pytest.mark.parametrize(
    "text", [PLAIN, TABLES["default"], as_csv(CELLS), as_csv(CELLS, "\t")], ids=["-P", "fixed", "csv", "tabs"]
)
@pytest.mark.parametrize("way", AS_SAVED)
def test_a_table_as_people_save_and_paste_it_reads_like_a_clean_one(text, way):
    text = text.replace("\r", "")
    assert saved(AS_SAVED[way](text)) == saved(text)


@pytest.mark.parametrize(
    "respell",
    [
        lambda cell: re.sub(r"^(\d{4})-(\d\d)-(\d\d)T", r"\1-\2-\3 ", cell),
        lambda cell: re.sub(r"^(\d{4})-(\d\d)-(\d\d)T", r"\3.\2.\1 ", cell),
        lambda cell: re.sub(r"^(\d{4})-(\d\d)-(\d\d)T0(.*)", r"\2/\3/\1 \4 AM", cell),
        lambda cell: re.sub(r"^(\d{4})-12-(\d\d)T", r"\2 Dec \1 ", cell),
        lambda cell: re.sub(r"^00:(\d\d:\d\d)$", r"0:\1", cell),
        lambda cell: re.sub(r"^(\d):0$", r"0\1:00", cell),
        lambda cell: re.sub(r"^(\d+)\.0$", r"\1", cell),
        lambda cell: re.sub(r"^(\d\d:\d\d)\.", r"\1,", cell),
    ],
    ids=["space", "dots", "slashes", "month's name", "hours", "exit code", "step 0", "decimal comma"],
)
def test_what_a_spreadsheet_respells_reads_the_same(respell):
    respelled = [[respell(cell) for cell in row] for row in CELLS]
    assert respelled != CELLS
    assert saved(as_csv(respelled, ";")) == saved(PLAIN)


def test_a_spreadsheets_title_empty_rows_and_empty_columns():
    width = len(CELLS[0]) + 2
    rows = [["My jobs", *[""] * (width - 1)], [""] * width, *([*row, "", ""] for row in CELLS), [""] * width]
    assert saved(as_csv(rows, quoting=csv.QUOTE_ALL)) == saved(as_csv(rows)) == saved(PLAIN)


@pytest.mark.parametrize("rule", ["-----", "----|----|----", "||", "====|====|===="])
def test_rules_between_the_rows_change_nothing(rule):
    lines = ["JobID|JobName|State", "7|x|FAILED", "8|y|TIMEOUT"]
    assert saved("".join(f"{line}\n{rule}\n" for line in lines)) == saved("\n".join(lines))


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ('"7"|"x"|"FAILED"', "x"),
        ('7|"a|b"|FAILED', "a|b"),
        ('7|"a""b"|FAILED', 'a"b'),
        ('7|"x"|FAILED', '"x"'),
    ],
)
def test_quotes_between_pipes_are_a_spreadsheets_unless_it_had_no_reason_for_them(row, name):
    job = one("JobID|JobName|State", row)
    assert (job.job_id, job.name, job.state) == ("7", name, "FAILED")


def test_a_count_in_scientific_notation_counts_only_with_all_its_digits():
    assert [one("JobID;NCPUS", f"7;{text}").cpus for text in ("1E+00", "1,28E+02", "4.00")] == [1, 128, 4]
    (skipped,) = read("JobID,NCPUS\n7,1.02E+03\n")
    assert "may have been rounded by a spreadsheet" in skipped.cause


def test_fixed_width_may_be_padded_by_characters():
    by_characters = TABLES["default"].replace("größe", "  größe")
    assert saved(by_characters) == saved(TABLES["default"])


def test_a_row_that_is_out_of_line_is_named_wherever_its_id_stands():
    lines = [
        "  User JobID  JobName   State",
        "------ ----- -------- -------",
        "       7     far too long FAILED",
    ]
    (skipped,) = read("\n".join(lines))
    assert (skipped.place, "do not line up" in skipped.cause) == ("line 3", True)


def test_a_spreadsheets_step_1_after_step_9_is_step_10():
    job = one("JobID,User", "7,alice", *(f"7.{step},".replace(".10", ".1") for step in range(12)))
    assert [step.step_id for step in job.steps] == list(map(str, range(12)))


def test_a_date_whose_day_may_be_its_month_is_refused():
    (skipped,) = read("JobID,Start\n7,03/04/2026 10:00\n")
    assert skipped.place == "line 2"
    assert "is ambiguous" in skipped.cause


def test_times_are_placed_in_the_zone():
    text = "JobID|State|Start\n7|RUNNING|2026-07-01T12:00:30"
    assert saved(text)[0].start_time - saved(text, ZoneInfo("Asia/Kolkata"))[0].start_time == 5.5 * 3600


def test_several_tables_and_other_records_in_one_text():
    text = f"{PLAIN}$ scontrol show job 5\n{recording('scontrol.gpu.txt')}$ sacct\n{TABLES['default']}"
    expected = saved(PLAIN) + saved(recording("scontrol.gpu.txt")) + saved(TABLES["default"])
    assert sorted(map(repr, saved(text))) == sorted(map(repr, expected))


def test_a_cut_cell_is_unknown():
    job = one(
        "JobID           JobName     User  AllocTRES     MaxRSS      State ",
        "------------ ---------- -------- ---------- ---------- ---------- ",
        "1234567      long-name+ long_us+ cpu=2,mem+            CANCELLED+ ",
        "1234567.bat+        c++                     123456789+ OUT_OF_ME+ ",
    )
    assert (job.name, job.user, job.cpus, job.state) == (None, None, None, "CANCELLED")
    assert job.steps == (Step("batch", name="c++", state="OUT_OF_MEMORY", tasks=1),)
    assert job.notes[0].startswith("Cut to fit the table, and so unknown: JobName, User, AllocTRES, MaxRSS.")


def test_jobs_whose_cut_ids_look_alike_stay_apart_and_keep_their_steps():
    head = "JobID           JobName     MaxRSS\n------------ ---------- ----------\n"
    rows = "15715316_97+    analyse\n15715316_97+      batch      3532K\n15715316_97+     python         9G\n"
    jobs = [run.job for run in collect_runs(saved(head + rows * 2))]
    assert [(job.job_id, job.raw_id, len(job.steps)) for job in jobs] == [("15715316_97+", None, 2)] * 2
    assert not jobs[0].answers_to("15715316_97")


def test_a_cut_range_is_still_a_range():
    assert saved(TABLES["default"])[-1].job_id == "4_[1,3,5,7,...]"


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("ReqMem|NNodes", "16000Mn|2", {"memory_bytes": 32000 * MIB, "memory_per_node_bytes": 16000 * MIB}),
        ("ReqMem|AllocCPUS|ReqCPUS", "2Gc|4|3", {"memory_bytes": 8 * GIB, "memory_per_cpu_bytes": 2 * GIB}),
        ("ReqMem|ReqCPUS", "3Gn|2", {"memory_bytes": None, "memory_per_node_bytes": 3 * GIB}),
        ("ReqMem|NNodes", "32G|2", {"memory_bytes": 32 * GIB}),
        ("ReqMem", "0?", {"memory_bytes": None}),
        ("NCPUS|NNodes", "4294967294|4294967294", {"cpus": None, "nodes": None}),
        ("NCPUS|ReqCPUS", "0|4", {"cpus": 4}),
        ("NCPUS|ReqTRES", "8|cpu=1,mem=1G", {"cpus": 8}),
        ("TimelimitRaw|ElapsedRaw", "400|2407", {"time_limit_s": 24000, "elapsed_s": 2407}),
        ("Timelimit", "Partition_Limit", {"time_limit_s": None}),
        ("Start|End|Suspended", "1710000000|1710000100|00:00:30", {"elapsed_s": 70, "suspended_s": 30}),
        ("AllocGRES", "gpu:2", {"gpus": 2}),
        ("AllocTRES", "gres/gpu:1g.10gb=2,gres/gpu=2", {"gpus": 2}),
        ("ConsumedEnergy", "1.50M", {"energy_joules": 1_500_000}),
        ("ConsumedEnergyRaw", "18446744073709551614", {"energy_joules": None}),
        ("TotalCPU", "00:00:00", {"cpu_seconds": None}),
        ("UserCPU|SystemCPU", "01:00.5|00:02.250", {"cpu_seconds": 62.75}),
        ("UserCPU", "01:00.5", {"cpu_seconds": None}),
        (
            "AdminComment",
            "JS1:H4sIAAAA",
            {"jobstats": None, "notes": ("AdminComment holds a JS1: summary that is cut off.",)},
        ),
    ],
)
def test_a_jobs_own_columns(header, row, expected):
    assert facts(one(f"JobID|State|{header}", f"7|COMPLETED|{row}"), expected) == expected


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("TotalCPU", "00:00:00", {"cpu_seconds": None}),
        ("TotalCPU|TRESUsageInTot", "00:00:00|cpu=00:00:00,mem=0", {"cpu_seconds": None}),
        ("MaxRSS|TRESUsageInTot", "4M|cpu=00:00:00", {"cpu_seconds": 0}),
        ("TotalCPU|TRESUsageInTot", "00:00.004|cpu=01:00:00", {"cpu_seconds": 3600}),
        ("TRESUsageInTot", "cpu=213503982334-14:25:51", {"cpu_seconds": None}),
        ("AveCPU|NTasks", "01:00|4", {"cpu_seconds": 240}),
        ("MaxRSS", "1.07E+09", {"largest_task_memory_bytes": 1_070_000_000}),
        ("NTasks|AllocTRES", "4294967294|cpu=4294967294", {"tasks": None, "cpus": None}),
        ("AveCPU", "01:00", {"cpu_seconds": None}),
        ("TRESUsageInTot|TRESUsageInMin", "mem=30M|mem=10M", {"all_tasks_memory_bytes": 30 * MIB}),
        ("TRESUsageInTot|TRESUsageInMin", "mem=30M|mem=0", {"all_tasks_memory_bytes": None}),
        ("AveRSS|NTasks", "10M|3", {"all_tasks_memory_bytes": 30 * MIB, "largest_task_memory_bytes": None}),
        ("TRESUsageInAve|TRESUsageOutAve", "fs/disk=9|fs/disk=0", {"disk_written_bytes_per_task": 0}),
        ("AveDiskRead|AveDiskWrite|NTasks", "2.00M|0.50M|4", {"disk_written_bytes": 2 * MIB}),
        ("MaxDiskRead|NTasks", "2.00M|4", {"disk_read_bytes": None}),
        (
            "TRESUsageInTot|NTasks",
            "cpu=01:00,energy=0,fs/disk=1,gres/gpumem=2G,gres/gpuutil=180,mem=1G,pages=0,vmem=0|2",
            {"all_tasks_gpu_busy": 1.8, "all_tasks_gpu_memory_bytes": 2 * GIB},
        ),
        (
            "TRESUsageInMax|NTasks",
            "gres/gpuutil=90|2",
            {"all_tasks_gpu_busy": None, "largest_task_gpu_busy": 0.9},
        ),
    ],
)
def test_a_steps_columns_and_that_a_zero_counts_only_where_it_was_measured(header, row, expected):
    empty = "|" * (header.count("|") + 1)
    (step,) = one(f"JobID|State|{header}", f"7|COMPLETED{empty}", f"7.0|COMPLETED|{row}").steps
    assert facts(step, expected) == expected


def test_sstat_is_of_a_running_job_and_may_list_a_step_twice():
    header = "JobID|NTasks|MaxRSS|TRESUsageInMax|TRESUsageInTot"
    job = one(header, *(f"7.batch|1|{mib}M|gres/gpuutil=87|gres/gpuutil=7,mem=1M" for mib in (9, 8)))
    (step,) = job.steps
    assert (job.state, step.measured_at, step.all_tasks_memory_bytes) == ("RUNNING", UNDATED, None)
    assert (step.largest_task_memory_bytes, step.all_tasks_gpu_busy) == (9 * MIB, 0.87)


def test_the_default_table_of_squeue():
    header = "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)"
    job = one(header, "                 7      main    solve      bob  R    1:02:03      2 node[1-2]")
    assert (job.state, job.user, job.elapsed_s, job.nodes) == ("RUNNING", "bob", 3723, 2)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["7|a|REQUEUED|", "7.batch|a|CANCELLED|", "7|a|COMPLETED|", "7.0|a|COMPLETED|"], [["batch"], ["0"]]),
        (["7|a|COMPLETED|1710000000", "7|a|COMPLETED|1790000000"], [[], []]),
        (["7|a|COMPLETED|", "7.0|a|COMPLETED|", "7|b|COMPLETED|"], [["0"], []]),
        (["7|a|FAILED|", "8|a|FAILED|", "7.batch|a|FAILED|"], [["batch"], []]),
        (["7.0|a|FAILED|", "7|a|FAILED|"], [["0"]]),
        (["7|a|RUNNING|", "7|a|COMPLETED|"], [[]]),
    ],
    ids=["requeued", "reused id", "two clusters", "step after another job", "step first", "saved twice"],
)
def test_runs_are_told_apart_and_find_their_steps(rows, expected):
    runs = collect_runs(saved("\n".join(["JobID|Cluster|State|Submit", *rows])))
    assert [[step.step_id for step in run.job.steps] for run in runs] == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("8|bob|FAILED", "it has 3 cells, but the table has 4 columns"),
        ("8|bob|FAILED|01:00|more", "it has 5 cells, but the table has 4 columns"),
        ("8|bob|FAILED|soon", "Elapsed='soon' is not a duration"),
        ("8|bob|BANANA|01:00", "State='BANANA' is not a job state"),
        ("eight|bob|FAILED|01:00", "JobID='eight' is not the id"),
        ("8" + "|x" * 1000, "it has 1001 cells, over 100 more"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_the_others_are_read(row, cause):
    found = read(f"title\nJobID|User|State|Elapsed\n7|alice|COMPLETED|01:00\n{row}\n9|alice|TIMEOUT|02:00\n")
    (skipped,) = (item for item in found if isinstance(item, Skipped))
    assert skipped.place == "line 4"
    assert skipped.cause.startswith(cause)
    jobs = [(job.job_id, job.user, job.state) for job in found if isinstance(job, Job)]
    assert jobs == [("7", "alice", "COMPLETED"), ("9", "alice", "TIMEOUT")]


def test_a_row_is_read_after_any_number_of_bad_ones():
    found = read("JobName|JobID|State\n" + "a|b|c|d\n" * 300 + "x|7|FAILED\n")
    assert ([job.job_id for job in found if isinstance(job, Job)], len(found)) == (["7"], 301)


def test_too_long_a_range_is_named():
    (skipped,) = read(f"JobID|State\n7_[{'1,' * 50_000}1]|PENDING\n")
    assert skipped.cause.endswith("is a range of more than 100,000 characters")


def test_a_job_knows_that_one_of_its_steps_was_lost():
    job = the("1", [j for j in read(edited(PLAIN, {"|64228K|": "|lots|"})) if isinstance(j, Job)])
    assert job.steps[1] == Step("0")
    assert job.notes == ("The row of step 0 could not be read.",)


def test_a_name_that_forges_a_whole_row_is_pointed_out():
    found = read("JobID|JobName|User|State\n7|x|root|FAILED\nrest|alice|COMPLETED\n8|y|bob|FAILED\n")
    assert "can imitate other cells" in the("7", [job for job in found if isinstance(job, Job)]).notes[0]


def test_a_row_that_fits_in_two_ways_names_no_owner():
    (job,) = saved("JobID|JobName|User|State|Comment\n7|x|root|FAILED|y|alice|COMPLETED|\n")
    assert (job.user, job.state) == (None, "UNKNOWN")
    assert "unknown: JobName, User, State" in job.notes[0]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (
            PLAIN.partition("\n")[2],
            None,
            "no header: .* --columns, or save the output of `sacct -D -P -o .* -j 1`",
        ),
        (TABLES["default-no-header"], None, "no header"),
        ("7.batch|1|04:20:02|10398988K\n", None, "no header"),
        ("7|alice|COMPLETED\n", "JobID,Elapsed", "do not fit the 2 names in --columns"),
        ("JobID|MaxRSS\n", None, "its table has no rows"),
        ("MaxRSS|State\n1G|COMPLETED\n", None, "no JobID column"),
    ],
)
def test_what_gives_no_job_says_what_to_do(text, columns, message):
    with pytest.raises(BadInputError, match=message):
        read(text, columns=columns)


@pytest.mark.parametrize(
    ("text", "message"), [("JobID,Bananas", "'Bananas' is not a column"), ("State", "JobID")]
)
def test_bad_column_names_are_refused(text, message):
    with pytest.raises(BadInputError, match=message):
        parse_columns(text)


@pytest.mark.parametrize("name", ["parsable", "wide"])
def test_a_table_cut_off_anywhere_has_only_true_figures(name):
    text, whole = TABLES[name], {job.job_id: summary(job) for job in saved(TABLES[name])}
    lines = text.splitlines(keepends=True)
    rows = 2 if name == "wide" else 1
    for length in range(len("".join(lines[:rows])), len("".join(lines[: rows + 1]))):
        with suppress(BadInputError):
            for job in (job for job in read(text[:length]) if isinstance(job, Job)):
                assert all(mine in (None, true) for mine, true in zip(summary(job), whole["1"], strict=True))


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"default-no-header"}))
@settings(max_examples=40)
@given(st.data())
def test_a_damaged_table_gives_jobs_or_a_one_line_message(name, data):
    text = TABLES[name]
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.text('019-:,.=[]|"%_+KG \n\x1b²', max_size=24))
    try:
        found = read(text[:start] + damage + text[start + data.draw(st.integers(0, 12)) :])
    except BadInputError as error:
        found = [Skipped("", str(error))]
    assert all(item.cause.isprintable() for item in found if isinstance(item, Skipped))
    jobs = [item for item in found if isinstance(item, Job)]
    untouched = [replace(job, notes=()) in jobs or job in jobs for job in saved(text)]
    assert start <= len("".join(text.splitlines(keepends=True)[:2])) or untouched.count(False) <= 2
