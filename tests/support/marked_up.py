"""Jobs in which every text that people choose is markup."""

import time

from jobgauge.model.job import Step
from jobgauge.store.access import Identity
from jobgauge.store.jobs.labels import put_metadata
from jobgauge.store.jobs.node_states import NodeState, put_node_states
from jobgauge.store.jobs.notes import add_note
from jobgauge.store.people import audit
from jobgauge.store.people.shares import add_share
from jobgauge.store.people.users import User
from jobgauge.store.shared_state import Poll, write_poll
from tests.support.jobs import START
from tests.support.series import make_block

BREAKOUT = "\"'><xss>"


def markup(kind):
    """It breaks out of an attribute and of a script, and makes an element. A node's name has no slash."""
    return kind + BREAKOUT + ("" if kind in ("node", "cluster") else "</script></title><xss>")


def add_marked_up_jobs(server):
    """Gives what stands for the parameters of paths."""
    facts = {kind: markup(kind) for kind in ("name", "user", "account", "partition", "qos", "cluster")}
    facts |= {kind: markup(kind) for kind in ("reason", "command", "work_dir", "stdout_path")}
    node, seconds = markup("node"), [server.start - START + 30 * step for step in (1, 2, 3)]
    facts |= {"node_list": node, "node_names": (node,), "steps": (Step("0", markup("step"), "COMPLETED"),)}
    facts["blocks"] = [
        make_block(metric, [1, 2, 3], node=node, device=device, seconds=seconds)
        for metric, device in ((f"app.{markup('metric')}", ""), ("fs_read_bw", markup("mount")))
    ]
    facts |= {"script": markup("script"), "tags": [(markup("type"), markup("tag"), "global")]}
    run_id = server.add(job_id="500", **facts)
    for index, state in enumerate(("FAILED", "RUNNING")):
        server.add(job_id=f"510_{index}", raw_id=511 + index, state=state, **facts)
    store, user = server.store, markup("user")
    with store.database.write() as connection:
        put_metadata(connection, run_id, {"submitLine": markup("line"), "message": markup("message")})
        add_note(connection, run_id, user, markup("note"))
        put_node_states(
            connection, [NodeState(markup("cluster"), node, server.start, markup("state"), 1, 1, 0, 1)]
        )
        _, secret = add_share(connection, run_id, user, 3600)
    store.users.set(User(user, "manager", (markup("account"),)))
    server.tokens["marked up"] = store.credentials.create_token(Identity("admin", user))
    audit.record(store.database, user, markup("action"), markup("subject"))
    with store.database.write() as connection:
        write_poll(connection, markup("cluster"), Poll(int(time.time()), (markup("problem"),)))
    server.settle()
    return {"job_id": "500", "run_id": run_id, "array_id": "510", "id": "510", "name": user, "secret": secret}
