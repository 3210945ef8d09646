"""What a store or a spool holds, as plain data that a later release must still give."""

import hashlib
from contextlib import closing

import msgspec
from fastapi.testclient import TestClient

from jobgauge.agent.spool import Spool
from jobgauge.analysis.limits import Limits
from jobgauge.identity.passwords import is_password
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity

PASSWORD = "a password of the first release"
_ALL_TIME_MS = (0, 2**43)


def contents_of_store(store, secrets):
    """Facts only. What is worked out from them may be corrected later."""
    admin = {"Authorization": f"Bearer {secrets['tokens']['admin']}"}
    with TestClient(create_app(Site(store, Limits()))) as client:

        def answer(path, headers=admin):
            return client.get(f"/api/v1{path}", headers=headers).raise_for_status().json()

        runs = [store.runs.get(Identity("admin"), run_id) for run_id in secrets["run_ids"]]
        contents = {
            "runs": runs,
            "series": [_blocks_of(store.series_of(run)) for run in runs],
            "labels": [answer(f"/runs/{run.run_id}/labels") for run in runs],
            "script": answer("/runs/2/script"),
            "shares": answer("/runs/2/shares"),
            "shared_job": answer(f"/shared/{secrets['share']}", {})["jobs"][0]["job_id"],
            "nodes": {
                node.name: _blocks_of(store.node_series(node.name, None, _ALL_TIME_MS))
                for node in store.all_nodes()
            },
            "roles": [store.credentials.identify("token", token) for token in secrets["tokens"].values()],
            "password_holds": is_password(PASSWORD, store.users.get("alice").password_hash),
            **{part: answer(f"/admin/{part}") for part in ("users", "tokens", "audit")},
        }
    return _plain(contents)


def contents_of_spool(folder):
    with closing(Spool(folder)) as spool:
        frames, layouts = spool.oldest(1 << 30)
        by_time = [[frame.time_ms, layouts[frame.layout_id].keys, frame.values] for frame in frames]
        return _plain({"frames": by_time, "gaps": spool.gaps()})


def lacking(now, then, place=""):
    """The places where `now` differs. It may have more keys than `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        absent = [f"{place}/{key}" for key in then if key not in now]
        return absent + [
            one for key in then if key in now for one in lacking(now[key], then[key], f"{place}/{key}")
        ]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return lacking(dict(enumerate(now)), dict(enumerate(then)), place)
    return [] if now == then else [place]


def _blocks_of(series):
    return {
        " ".join(block.key): hashlib.sha256(
            msgspec.json.encode([block.ids, block.times_ms.tolist(), block.values.tolist()])
        ).hexdigest()[:12]
        for block in series.blocks
    }


def _plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))
