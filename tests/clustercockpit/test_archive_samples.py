"""Real archives import, and what is stored agrees with their meta.json."""

import json
import sqlite3
from contextlib import closing

import pytest

from jobgauge.cli.common import parallel
from jobgauge.cli.main import main

OUR_NAMES = {"rapl_power": "cpu_power", "ib_recv": "ic_read_bw", "ib_xmit": "ic_write_bw"}
OUR_NAMES |= {"ib_recv_pkts": "ic_rcv_packets", "ib_xmit_pkts": "ic_send_packets"}
SCALES = {"clock": 1e6, "cpu_user": 0.01, "vectorization_ratio": 0.01}
SCALES |= dict.fromkeys(("flops_any", "flops_dp", "flops_sp", "mem_bw", "mem_used"), 1e9)
SCALES |= dict.fromkeys(("nfs4_read", "nfs4_write", "nfs4_total"), 1e6)
ROUNDING = 0.0052  # series have two decimals, and float32 adds a little
# These are the inverses of statistics of cycles per instruction, and not statistics of the series.
INVERTED = {("emmy", "ipc", "avg"): 1 / 0.65, ("emmy", "ipc", "max"): 1 / 1.96}


@pytest.mark.parametrize(("version", "metrics"), [("v0", 9), ("v2", 19), ("v3", 28)])
def test_the_statistics_agree_with_meta_json(shared, tmp_path, monkeypatch, version, metrics):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)
    archive = shared / "clustercockpit" / f"archive-{version}"
    assert main(["import", str(archive), "--data", str(tmp_path)]) == 0
    with closing(sqlite3.connect(tmp_path / "jobgauge.db")) as database:
        query = "SELECT cluster, metric, avg, min, max FROM summary_metrics JOIN runs ON id = run_id"
        ours = {
            row[:2]: dict(zip(("avg", "min", "max"), row[2:], strict=True)) for row in database.execute(query)
        }
    assert len(ours) == metrics
    for meta in (json.loads(path.read_text()) for path in archive.rglob("meta.json")):
        for name, theirs in meta["statistics"].items():
            for figure, value in ours.pop((meta["cluster"], OUR_NAMES.get(name, name))).items():
                agrees = value / SCALES.get(name, 1) == pytest.approx(theirs[figure], abs=ROUNDING, rel=2e-7)
                if inverted := INVERTED.get((meta["cluster"], name, figure)):
                    assert (agrees, theirs[figure]) == (False, pytest.approx(inverted))
                else:
                    assert agrees, (name, figure, value, theirs)
    assert ours == {}
