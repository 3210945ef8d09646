"""Whatever is done to saved text, it gives jobs that can be stored, or a message of one line."""

import json
import re
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job, is_job_id
from jobgauge.slurm.spelling.values import LATEST_TIME
from tests.slurm.printed import answer
from tests.slurm.recordings import read, recording

FRAGMENTS = ("9" * 10, "9" * 25, "-1", "²", "\n", " ", "=", "(", "[", '{"', "P", "\x1b", "JobId=1 JobName=")
VALUES = (
    None,
    True,
    -1,
    2**31,
    2**61,
    2**64,
    1e308,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    [[]],
    {"number": "x"},
)
LIMITS = {"nodes": 2**31, "cpus": 2**31, "gpus": 2**31, "observed_at": LATEST_TIME + 1}


def assert_storable(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            assert_storable(item, key)
    elif isinstance(value, tuple):
        for item in value:
            assert_storable(item, name)
    elif isinstance(value, str):
        assert not re.search("[\0\ud800-\udfff]", value)
    elif value is not None:
        assert 0 <= value < LIMITS.get(name, LATEST_TIME if name.endswith("_time") else 2**63), name


def assert_read_or_refused(text):
    try:
        results = read(text)
    except BadInputError as error:
        results, message = [], str(error)
    else:
        message = "".join(result.cause for result in results if not isinstance(result, Job))
    assert message.isprintable()
    for job in (result for result in results if isinstance(result, Job)):
        assert is_job_id(job.job_id)
        assert_storable(asdict(job))


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in ((value, key), *places(value[key]))]


@pytest.mark.parametrize(
    "text",
    [
        recording("scontrol.odd-characters.txt"),
        recording("details-page.txt"),
        recording("formats/seff.txt"),
        recording("../tables/parsable.txt"),
        recording("../tables/wide.txt"),
    ],
    ids=["scontrol", "page", "seff", "sacct -P", "sacct"],
)
@given(st.randoms(use_true_random=False))
def test_text_with_changed_values_and_missing_lines(text, random):
    for _ in range(3):
        word = random.choice(list(re.finditer(r"[\w.-]+", text)))
        text = text[: word.start()] + random.choice(FRAGMENTS) + text[word.end() :]
    lines = text.splitlines(keepends=True)
    del lines[random.randrange(len(lines))]
    assert_read_or_refused("".join(lines))


@pytest.mark.parametrize("name", ["sacct", "squeue"])
@given(st.randoms(use_true_random=False))
def test_json_with_values_of_any_type(name, random):
    entry = json.loads(recording(f"formats/{name}.json").splitlines()[1].rstrip(","))
    for holder, key in random.sample(places(entry), 6):
        holder[key] = random.choice(VALUES)
    assert_read_or_refused(answer([entry]))
