import json

import pytest

from jobgauge.model.job import Placement
from jobgauge.slurm.asking.commands import SlurmError
from jobgauge.slurm.records.squeue import parse_squeue
from tests.slurm.printed import wrapped
from tests.slurm.recordings import EARLY, facts, recording, summary
from tests.support.jobs import GIB, MIB

MULTINODE = json.loads(recording("squeue.early.json"))["jobs"][1]


def parse(**changes):
    (job,) = parse_squeue(json.dumps({"jobs": [{**MULTINODE, **changes}]}), EARLY)
    return job


def test_wrapped_numbers_and_listed_states_say_the_same_as_bare_ones():
    numbers = {key: wrapped(value) for key, value in MULTINODE.items() if value is None or type(value) is int}
    del numbers["job_id"], numbers["shared"]
    assert parse(**numbers, job_state=["RUNNING"]) == parse()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"time_limit": wrapped(infinite=True)}, {"time_limit_s": None}),
        ({"time_limit": 2**32 - 1}, {"time_limit_s": None}),
        ({"array_job_id": wrapped(2), "array_task_id": wrapped(0)}, {"job_id": "2_0"}),
        ({"array_job_id": 2, "array_task_string": "0x1F"}, {"job_id": "2"}),
        ({"tres_per_job": "gres/gpu:3"}, {"gpus": 3}),
        ({"tres_per_node": "gres/gpu:hopper:2"}, {"gpus": 4}),
        ({"tres_per_task": "cpu=1,gres/gpu=3"}, {"gpus": 6}),
        ({"job_resources": {"allocated_nodes": [7, 8]}}, {"placements": (), "notes": ()}),
        ({"gres_detail": ["gpu:1(IDX:0)", "gpu:2(IDX:2-3)"]}, {"gpus": 3}),
        ({"memory_per_node": 0, "tres_req_str": "cpu=2", "tres_alloc_str": "cpu=2"}, {"memory_bytes": None}),
        ({"command": "none", "stdout_expanded": "/out/2"}, {"command": "none", "stdout_path": "/out/2"}),
        ({"resize_time": EARLY - 1}, {"submit_time": EARLY - 1}),
        ({"suspend_time": EARLY - 2, "pre_sus_time": 3}, {"elapsed_s": 5}),
        ({"job_state": "COMPLETING", "end_time": EARLY - 4}, {"elapsed_s": 6, "end_time": None}),
        ({"job_state": ["PENDING", "COMPLETING"]}, {"state": "COMPLETING", "start_time": EARLY - 10}),
        ({"job_state": ["PENDING", "REQUEUE_HOLD"]}, {"state": "PENDING", "placements": ()}),
        (
            {"job_state": ["FAILED"], "exit_code": {"return_code": wrapped(), "signal": {"id": wrapped(9)}}},
            {"exit_code": "0:9"},
        ),
    ],
)
def test_other_releases_and_sites_are_read_too(changes, expected):
    assert facts(parse(**changes), expected) == expected


@pytest.mark.parametrize(
    "held",
    [
        {"allocated_nodes": {"0": {"cpus": 4, "memory": 400}, "1": {"cpus": 2, "memory": 200}}},
        {
            "allocated_nodes": [
                {"sockets": {"0": {"cores": {"0": "allocated", "1": "allocated"}}}, "memory_allocated": 400},
                {"sockets": {"1": {"cores": {"0": "allocated"}}}, "memory_allocated": 200},
            ]
        },
        {
            "nodes": {
                "allocation": [
                    {"name": "node1", "cpus": {"count": 4}, "memory": {"allocated": 400}},
                    {"name": "node2", "cpus": {"count": 2}, "memory": {"allocated": 200}},
                ]
            }
        },
    ],
    ids=["21.08", "22.05, which counts cores", "24.05"],
)
def test_unequal_nodes_each_have_their_own_share(held):
    assert parse(job_resources=held, cpus=6, gres_detail=["gpu:1(IDX:3)", ""]).placements == (
        Placement("node1", 4, None, 400 * MIB, (3,)),
        Placement("node2", 2, None, 200 * MIB),
    )


def test_an_odd_entry_keeps_its_place_in_the_queue_and_costs_no_other(caplog):
    entries = [{**MULTINODE, "job_id": 7, "tres_req_str": "cpu=many"}, {"job_id": 8}, MULTINODE]
    odd, whole = parse_squeue(json.dumps({"jobs": entries}), EARLY)
    assert (odd.job_id, odd.state, odd.user, odd.cpus, whole) == ("7", "RUNNING", "bob", None, parse())
    assert "tres_req_str='cpu=many'" in odd.notes[0]
    assert "Left out 1 of squeue's entries" in caplog.text


def test_an_error_in_the_json_is_not_taken_for_an_empty_queue():
    error = {"description": "Unable to query JobId=7", "error": "Invalid job id specified"}
    with pytest.raises(SlurmError, match="controller: Unable to query JobId=7: Invalid job id specified"):
        parse_squeue(json.dumps({"errors": [error], "jobs": []}), EARLY)


@pytest.mark.parametrize(
    "text",
    ["", "JOBID PARTITION", "[]", "{}", '{"jobs": [{}]}', '{"jobs": [{"job_state": []}]}', "[" * 100_000],
    ids=lambda text: text[:30],
)
def test_anything_but_a_list_of_jobs_is_refused(text):
    with pytest.raises(ValueError, match="JSON"):
        parse_squeue(text, EARLY)


@pytest.mark.parametrize(
    ("name", "expected", "places"),
    [
        ("squeue-21.08-running", ("26515966", "RUNNING", 1, 1, 64000 * MIB, 0, 1814400), [(1, ())]),
        ("slurmrestd-23.02-job-running", ("310", "RUNNING", 32, 16, None, 0, 3600), [(2, ())] * 16),
        ("scontrol-23.11-running", ("2710594", "RUNNING", 1, 1, 8 * GIB, 0, 1814400), [(1, ())]),
        ("slurmrestd-24.05-job-gpu-pending", ("2", "PENDING", 1, 1, 512 * MIB, 4, 60), []),
        ("slurmrestd-25.11-job-gpu-running", ("4716", "RUNNING", 1, 1, 512 * MIB, 1, 60), [(1, (0,))]),
    ],
)
def test_other_sites_json_gives_its_true_values(shared, name, expected, places):
    (job,) = parse_squeue((shared / "public" / "json" / f"{name}.json").read_text(), EARLY)
    *values, _elapsed, limit = summary(job)
    assert (*values, limit) == expected
    assert [(place.cpus, place.gpu_indices) for place in job.placements] == places
