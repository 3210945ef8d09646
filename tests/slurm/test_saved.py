import gzip
import io
import re
import textwrap
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import is_job_id
from jobgauge.slurm.saved import one_file as saved_file
from jobgauge.slurm.saved.files import SavedInput
from tests.slurm.recordings import edited, recording, saved

RECORD, PAGE = recording("scontrol.gpu.txt"), recording("details-page.txt")
BOTH = pytest.mark.parametrize("text", [RECORD, PAGE], ids=["scontrol", "page"])
AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "prompts": lambda text: f"[bob@login1 ~]$ show 5\n{text}[bob@login1 ~]$ ",
    "amid output": lambda text: f"loading modules\nn=4\n{text}step 1: loss=0.3\nRunTime=9:99\n",
    "reply": lambda text: "Why so slow?\n" + textwrap.indent(text, "> > ", lambda _: True),
    "indented": lambda text: textwrap.indent(text, "\t"),
    "unindented": lambda text: re.sub(r"(?m)^ +", "", text),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "colours": lambda text: re.sub(r"(?m)^(?!JobId).+", "\x1b[1;32m\\g<0>\x1b[0m", text),
}


def figures(job):
    return replace(job, command=None, work_dir=None, stdout_path=None, stderr_path=None, request=None)


@BOTH
@pytest.mark.parametrize("way", AS_SAVED)
def test_text_as_people_save_and_paste_it_reads_like_clean_text(text, way):
    assert saved(AS_SAVED[way](text)) == saved(text)


def test_a_byte_that_is_not_utf_8_spoils_only_its_own_letter():
    (job,) = saved(edited(RECORD, {"JobName=gpu-second": "JobName=café"}).encode("latin-1"))
    assert job == replace(saved(RECORD)[0], name="caf\N{REPLACEMENT CHARACTER}")


def test_colours_in_a_name_are_part_of_it():
    (job,) = saved(edited(RECORD, {"JobName=gpu-second": "JobName=\x1b[31mred"}))
    assert job.name == "\x1b[31mred"


def test_a_name_that_imitates_a_page_is_still_a_name():
    (job,) = saved(edited(RECORD, {"JobName=gpu-second": "JobName=JOB DETAILS FOR JOB 7"}))
    assert (job.job_id, job.name) == ("5", "JOB DETAILS FOR JOB 7")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"\xef\xbb\xbf \r\n", "it is empty"),
        (gzip.compress(RECORD.encode(), mtime=0), "it is binary"),
        (RECORD.encode("utf-16"), "not saved as UTF-8"),
        (b"<!DOCTYPE html><pre>" + PAGE.encode(), "it is HTML"),
        (b"slurm_load_jobs error: Invalid job id specified\n", "it is neither"),
        (b"JobId=" + b"1" * 100_000, "cut off"),
        (b"JobID|JobName\n7|" + b"x" * (5 << 20), "line 2 is longer than 4 MiB"),
    ],
    ids=["empty", "blank", "gzip", "utf-16", "html", "unknown", "one huge line", "too long a line"],
)
def test_what_is_no_saved_job_is_refused_with_the_cause(content, cause):
    with pytest.raises(BadInputError, match=cause):
        saved(content)


@BOTH
def test_text_cut_off_anywhere_is_refused_or_has_only_true_figures(text):
    whole = list(map(figures, saved(text)))
    accepted = []
    for length in range(len(text)):
        with suppress(BadInputError):
            jobs = list(map(figures, saved(text[:length])))
            assert jobs == whole[: len(jobs)]
            accepted.append(length)
    assert text.index("MinTmpDiskNode") < min(accepted) < text.index("StdOut")


@BOTH
def test_text_wrapped_at_any_width_is_refused_or_has_only_true_figures(text):
    whole = list(map(figures, saved(text)))
    accepted = []
    for width in range(20, 101):
        with suppress(BadInputError):
            assert list(map(figures, saved(re.sub(f"(.{{{width}}})(?=.)", "\\1\n", text)))) == whole
            accepted.append(width)
    assert 100 in accepted


@BOTH
@given(st.data())
def test_damaged_text_gives_jobs_or_a_one_line_message(text, data):
    start = data.draw(st.sampled_from([found.end() for found in re.finditer("[= ]", text)]))
    damage = data.draw(st.text("019-:,.=[]()%_+KG \n\x1b²", max_size=24))
    try:
        jobs = saved(text[:start] + damage + text[start + data.draw(st.integers(0, 12)) :])
    except BadInputError as error:
        jobs, message = [], str(error)
    assert all(is_job_id(job.job_id) for job in jobs) if jobs else message.isprintable()


def test_files_folders_and_standard_input_are_read_in_order(tmp_path, monkeypatch):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "page.txt").write_text(PAGE)
    (tmp_path / "a.txt").write_text(RECORD)
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    piped = recording("scontrol.odd-characters.txt").encode()
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(piped)))
    jobs = SavedInput(UTC).read(["-", str(tmp_path), str(tmp_path / "a.txt")])
    assert [job.job_id for job in jobs] == ["13", "5", "58213", "58213", "58213", "5"]


def test_a_folders_other_files_are_left_out_and_named(tmp_path):
    (tmp_path / "job.txt").write_text(RECORD)
    (tmp_path / "notes.md").write_text("Ask about job 5")
    (tmp_path / "plot.png").write_bytes(b"\x89PNG\0")
    reader = SavedInput(UTC)
    assert [job.job_id for job in reader.read([str(tmp_path)])] == ["5"]
    assert [message.split(":")[0] for message in reader.other_files] == [
        f"{tmp_path}/notes.md",
        f"{tmp_path}/plot.png",
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.txt", "absent.txt: No such file or directory"),
        ("hollow", "hollow: the folder holds no files"),
        ("jobs", "jobs/cut.txt: line 1: the job's record is cut off"),
        ("large.txt", "large.txt: it has more than 1 MiB of text"),
    ],
)
def test_a_bad_path_is_named_with_the_cause(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(saved_file, "MAX_TEXT_CHARACTERS", 1 << 20)
    (tmp_path / "hollow").mkdir()
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "cut.txt").write_text(RECORD[:200])
    (tmp_path / "large.txt").write_text(RECORD + "x" * (1 << 20))
    with pytest.raises(BadInputError, match=f"^{message}"):
        list(SavedInput(UTC).read([name]))
