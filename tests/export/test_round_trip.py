"""Import, export and import again keeps every value."""

import gzip
import json
import random
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.clustercockpit.export.decimals import as_decimals
from jobgauge.store.queries.every_run import ids_by_start, whole_runs
from jobgauge.store.store import Store
from tests.support.archives import CLUSTER, GPUS, START, cluster_json, write_archive
from tests.support.exported import cluster_in, jobs_in, loaded_as_upstream

_PLAIN_FACTS = (
    "jobId user project cluster partition jobState startTime duration numNodes numAcc smt walltime "
    "arrayJobId submitTime requestedMemory resources metaData shared subCluster"
)
_METRICS = {
    "cpu_user": ({"base": "%"}, ["node", "core", "hwthread"]),
    "cpu_load": ("load 1m", ["node"]),
    "load_one": ({"base": ""}, ["node"]),
    "mem_used": ({"base": "B", "prefix": "G"}, ["node"]),
    "flops_any": ("GF/s", ["node", "socket", "core"]),
    "mem_bw": ({"base": "B/s", "prefix": "M"}, ["socket", "memoryDomain"]),
    "rapl_power": ("W", ["node", "socket"]),
    "ib_recv": ({"base": "B/s"}, ["node"]),
    "lustre_read_bytes": ({"base": "B/s", "prefix": "K"}, ["node"]),
    "nv_util": ({"base": ""}, ["accelerator"]),
    "acc_mem_used": ({"base": "B", "prefix": "G"}, ["node", "accelerator"]),
    "größe": ({"base": "packets/s", "prefix": "T"}, ["node", "hwthread"]),
}
_IDS = {"node": [None], "socket": "01", "memoryDomain": "01", "accelerator": GPUS}


def write_random_job(root, number, chance):
    hosts = [f"n{node:03}" for node in chance.sample(range(1, 201), chance.randint(1, 3))]
    length, start = chance.randint(1, 9), START + chance.randrange(3)

    def value():
        return chance.choice([0, round(chance.uniform(0, 10 ** chance.randint(0, 4)), 2)])

    def scoped(unit, scope):
        series = [
            {"hostname": host, **({} if part is None else {"id": part})}
            | {"data": [None if chance.random() < 0.2 else value() for _ in range(chance.randint(1, length))]}
            for host in hosts
            for part in _IDS.get(scope, "0123")
        ]
        return {"unit": unit, "timestep": chance.choice([10, 60, 60, 60, 300]), "series": series}

    chosen = chance.sample(sorted(_METRICS), chance.randint(0, 5))
    data = {
        name: {scope: scoped(unit, scope) for scope in chance.sample(scopes, chance.randint(1, len(scopes)))}
        for name, (unit, scopes) in _METRICS.items()
        if name in chosen
    }
    optional = {
        "partition": "work",
        "arrayJobId": number - 1,
        "smt": 1,
        "walltime": chance.choice([10, 86400]),
        "submitTime": start - 500,
        "requestedMemory": 1234,
        "numAcc": 4 * len(hosts),
        "metaData": {"jobName": '<b>"größe"\n', "jobScript": "#!/bin/sh\nsrun ./a.out\n"},
        "tags": [
            {"type": "app", "name": "vasp", "scope": "global"},
            {"type": "b", "name": "c", "scope": "ada"},
        ],
    }
    meta = {
        "jobId": number,
        "user": "ada",
        "project": "optics",
        "cluster": CLUSTER,
        "subCluster": "main",
        "numNodes": len(hosts),
        "startTime": start,
        "duration": chance.randint(1, 9000),
        "shared": chance.choice(["none", "single_user", "multi_user"]),
        "jobState": chance.choice(["completed", "timeout", "node_fail", "preempted", "out_of_memory"]),
        "resources": [{"hostname": host, "hwthreads": [0, 1, 2, 3]} for host in hosts],
        "statistics": {
            name: {"unit": _METRICS[name][0], "avg": round(chance.uniform(1, 2), 12), "min": 0, "max": 3.5}
            for name in {*chosen, "ib_recv"}
        },
        **{key: fact for key, fact in optional.items() if chance.random() < 0.5},
    }
    folder = root / f"{CLUSTER}/{number // 1000}/{number % 1000:03}/{start}"
    folder.mkdir(parents=True)
    (folder / "meta.json").write_text(json.dumps(meta))
    (folder / "data.json.gz").write_bytes(gzip.compress(json.dumps(data).encode()))


def known_points(job):
    """By metric, scope, host, id and the seconds since the start."""
    return {
        (name, scope, series["hostname"], "" if scope == "node" else str(series["id"]), place * step): point
        for name, scopes in job.data.items()
        for scope, scoped in scopes.items()
        for step in [scoped["timestep"]]
        for series in scoped["series"]
        for place, point in enumerate(series["data"])
        if point is not None
    }


def figures(job):
    return {name: [own[key] for key in ("avg", "min", "max")] for name, own in job.meta["statistics"].items()}


def contents(folder):
    with closing(Store(folder)) as store:
        runs = list(whole_runs(store, ids_by_start(store)))
    return {
        (whole.run.job.cluster, whole.run.job.raw_id, whole.run.job.start_time): (
            replace(whole.run.job, cockpit=replace(whole.run.job.cockpit, metrics=())),
            {(one.name, one.base, one.prefix, one.factor) for one in whole.run.job.cockpit.metrics},
            {b.key: (b.ids, b.times_ms.tobytes(), b.values.tobytes()) for b in whole.series.blocks},
            (whole.series.topologies, whole.tags, whole.metadata),
        )
        for whole in runs
    }


def check_round_trip(jobgauge, archive, tmp_path):
    """Gives each job as it came and as it left."""
    assert jobgauge("import", archive, "--data", "data").status == 0
    assert jobgauge("export", "out", "--data", "data").status == 0
    assert jobgauge("import", "out", "--data", "again").status == 0
    pairs = list(zip(jobs_in(archive), loaded_as_upstream(tmp_path / "out"), strict=True))
    for came, left in pairs:
        facts = {key: came.meta[key] for key in _PLAIN_FACTS.split() if came.meta.get(key)}
        assert {key: left.meta.get(key) for key in facts} == facts
        assert left.meta.get("tags", []) == came.meta.get("tags", [])
        assert figures(left) == figures(came)
    first = contents(tmp_path / "data")
    assert len(first) == len(pairs)
    again = contents(tmp_path / "again")
    assert again.keys() == first.keys()
    for run, parts in first.items():
        for before, after in zip(parts, again[run], strict=True):
            assert after == before
    return pairs


def test_random_jobs(jobgauge, tmp_path):
    chance, archive = random.Random(6), tmp_path / "archive"
    write_archive(archive, [], cluster_json(cores=4))
    for number in range(980, 1040):
        write_random_job(archive, number, chance)
    pairs = check_round_trip(jobgauge, archive, tmp_path)
    assert sum(len(known_points(came)) for came, _ in pairs) > 1500
    for came, left in pairs:
        assert known_points(left) == known_points(came)


@pytest.mark.parametrize("version", ["v0", "v2", "v3"])
def test_the_sample_archives(jobgauge, samples, tmp_path, version):
    archive = samples / f"archive-{version}"
    for came, left in check_round_trip(jobgauge, archive, tmp_path):
        assert left.data.keys() == came.data.keys()
        for name, scopes in came.data.items():
            assert left.data[name].keys() == scopes.keys()
            for scope, scoped in scopes.items():
                before, after = (table_of(one) for one in (scoped, left.data[name][scope]))
                np.testing.assert_allclose(after, before, rtol=2**-23)  # float32's last digit
    for cluster in archive.glob("*/cluster.json") if version != "v0" else ():
        site, written = (
            cluster_in(archive, cluster.parent.name),
            cluster_in(tmp_path / "out", cluster.parent.name),
        )
        assert written["subClusters"] == site["subClusters"]
        assert written["metricConfig"][: len(site["metricConfig"])] == site["metricConfig"]


def table_of(scoped):
    """Without the ids, which the import mends, and without the gaps at the end."""
    ordered = sorted(scoped["series"], key=lambda series: (series["hostname"], int(series.get("id") or 0)))
    rows = [np.array(series["data"], float) for series in ordered]
    return np.concatenate([row[: np.flatnonzero(~np.isnan(row))[-1] + 1] for row in rows])


@given(
    st.lists(st.floats(width=32, allow_infinity=False), min_size=1),
    st.sampled_from([1.0, 0.01, 1e-3, 1e6, 1e9, 1e18, 1024.0**3]),
)
def test_any_value_reads_back_as_it_was(values, factor):
    ours = np.array(values, np.float32)
    written = json.loads(json.dumps(as_decimals(ours, factor).tolist()))
    np.testing.assert_array_equal((np.array(written) * factor).astype(np.float32), ours)


def test_values_have_no_more_digits_than_they_had():
    assert as_decimals(np.array([0.9987, 0.07, 0], np.float32), 0.01).tolist() == [99.87, 7, 0]
