"""Keeps what this release stores and offers: `python -m tests.released.record tests/fixtures/released/N`."""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jobgauge.agent.spool import Spool
from jobgauge.clustercockpit.line_protocol import LineReader
from jobgauge.identity.passwords import hash_password
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.recordings.folder import read_recordings
from jobgauge.store.database import FILE_NAME
from jobgauge.store.jobs.notes import add_note
from jobgauge.store.people import audit
from jobgauge.store.people.shares import add_share
from jobgauge.store.people.users import User
from jobgauge.store.retention.node_samples import age_samples
from jobgauge.store.samples.compaction import compact
from jobgauge.store.upkeep.backup import back_up
from jobgauge.store.upkeep.move import move_to_postgresql
from tests.released.contents import PASSWORD, contents_of_spool, contents_of_store
from tests.released.surface import surface_of
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import make_job
from tests.support.postgresql import program, shared_server
from tests.support.two_users import two_users

_RUN_FOLDER = Path(__file__).parents[1] / "fixtures/run/job-3.0-1f8606c0"
_CENTURY_S, _DAY_S = 3_155_760_000, 86_400


def fill(server):
    """Samples of agents and collectors, raw, compacted and thinned, beside all that people add."""
    store, database, start = server.store, server.store.database, server.start
    # A running job would be read up to the present.
    store.runs.record(
        [make_job(job_id="220", user="bob", start_time=start, elapsed_s=1200, observed_at=start + 4000)]
    )
    store.runs.record(
        [make_job(job_id="300", node_list="c1", node_names=("c1",), start_time=start, elapsed_s=1200)]
    )
    for job, series in read_recordings(map(str, sorted(_RUN_FOLDER.glob("*.jgr")))):
        store.add_recording(job, series)
    every_metric = make_every_metric(("node9",), cores=2, gpus=1, samples=12)
    for first in (start - 30 * _DAY_S, start):
        late_ms = 1000 * first - int(every_metric.blocks[0].times_ms[0])
        blocks = tuple(replace(block, times_ms=block.times_ms + late_ms) for block in every_metric.blocks)
        assert not any(store.add_samples(list(as_batches(replace(every_metric, blocks=blocks), None))))
        lines = "".join(
            f"cpu_load,hostname=c1,cluster=testbed,type=node value={tick % 7}.25 {first + 30 * tick}\n"
            for tick in range(40)
        )
        store.collected.add([LineReader({}).read(lines.encode(), "", {}).nodes])
    compact(database, 1000 * (start + 200))
    server.settle()
    list(age_samples(database, start - 14 * _DAY_S, 0))
    store.users.set(User("alice", "manager", ("physics",), password_hash=hash_password(PASSWORD)))
    audit.record(database, "erin", "set a user", "alice: manager")
    with database.write() as connection:
        connection.exec_driver_sql("DELETE FROM shares")
        _, share = add_share(connection, 2, "bob", _CENTURY_S)
        add_note(connection, 2, "bob", "Ünïcode, and\na second line")
        run_ids = connection.exec_driver_sql("SELECT id FROM runs ORDER BY id").scalars().all()
    return {
        "tokens": {name: one for name, one in server.tokens.items() if one},
        "share": share,
        "run_ids": run_ids,
    }


def write_spool(folder):
    """It is too small for all frames, so it also holds a gap."""
    with closing(Spool(folder, max_bytes=7 * 4096)) as spool:
        for tick in range(8):
            values = {SeriesKey("cpu_load"): tick + 0.5, SeriesKey("mem_used", job=7 + tick // 6): 1 << 30}
            spool.add(*Sample(1_790_000_000_000 + 30_000 * tick, values).pack())


def record(target, scratch):
    target.mkdir()
    with two_users(scratch / "data") as server:
        secrets, surface = fill(server), surface_of(server.client.app)
        contents = contents_of_store(server.store, secrets)
    back_up(scratch / "data", "", scratch / "backup", False, lambda *_: None)
    move_to_postgresql(scratch / "data", url := shared_server().empty_database(), lambda *_: None)
    dump = subprocess.check_output([program("pg_dump"), "--no-owner", url])
    write_spool(target / "spool")
    files = {
        FILE_NAME: (scratch / "data" / FILE_NAME).read_bytes(),
        "backup": (scratch / "backup").read_bytes(),
        "postgresql.sql": re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump),  # which an older psql would refuse
        "contents.json": json.dumps(
            {"secrets": secrets, "store": contents, "spool": contents_of_spool(target / "spool")}
        ).encode(),
    }
    for name, data in files.items():
        (target / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))
    lines = (f"{json.dumps(place)}: {json.dumps(sorted(names))}" for place, names in sorted(surface.items()))
    (target / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(sys.argv[1]), Path(folder))
