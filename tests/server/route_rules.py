"""Who may use each route. `test_every_route.py` fails for a route that has no rule here.

A rule is tried on bob's things, which PLACES puts into the path. bob's job 200, of the account chemistry,
shared node1 with alice's job 100, of physics. Whoever a rule leaves out must be refused, and change nothing.
"""

from dataclasses import dataclass, field

from jobgauge.store.access import Identity

CALLERS = {
    "no one": None,
    "agent": Identity("agent"),
    "scheduler": Identity("scheduler"),
    "owner": Identity("user", "bob"),
    "other user": Identity("user", "alice"),
    "manager": Identity("manager", "carol", ("chemistry",)),
    "other manager": Identity("manager", "frank", ("physics",)),
    "support": Identity("support", "dave"),
    "admin": Identity("admin", "erin"),
}
ANYONE = frozenset(CALLERS)
READERS = ANYONE - {"no one", "agent", "scheduler"}
ADMIN = frozenset({"admin"})
STAFF = ADMIN | {"support"}
OWNER_AND_STAFF = STAFF | {"owner"}
SEE_THE_JOB = OWNER_AND_STAFF | {"manager"}

# What stands for each parameter of a path. The tests add `secret`, that of a link to the job.
PLACES = {
    "job_id": "200",
    "run_id": 2,
    "array_id": "210",
    "id": "210",
    "name": "bob",
    "cluster": "testbed",
    "host": "node1",
    "metric": "cpu_busy",
    "token_id": 1,
    "share_id": 1,
    "path": "icon.svg",
}


@dataclass(frozen=True)
class Rule:
    allowed: frozenset[str]
    query: str = ""
    form: dict | None = None
    json: object = None
    places: dict = field(default_factory=dict)  # in place of those above
    status: int | None = None  # what the allowed get, where that is an error


NODE = {"name": "node1"}
MAIL = {"secret": "of-a-mail"}
OF_CLUSTER = "cluster=testbed"

RULES = {
    "GET /healthz": Rule(ANYONE),
    "GET /static/{path}": Rule(ANYONE),
    "GET /metrics": Rule(READERS),
    "GET /mail/{secret}": Rule(ANYONE, places=MAIL),
    "POST /mail/{secret}": Rule(ANYONE, places=MAIL),
    # Signing in
    "GET /login": Rule(ANYONE),
    "POST /login": Rule(frozenset()),
    "GET /login/{secret}": Rule(frozenset()),
    "GET /login/oidc": Rule(frozenset()),  # these four are off here, and are tried in sign_in/
    "GET /login/oidc/callback": Rule(frozenset()),
    "GET /api/v1/munge": Rule(frozenset()),
    "POST /api/v1/munge": Rule(frozenset()),
    "POST /logout": Rule(ANYONE),
    # Lists
    "GET /": Rule(READERS),
    "GET /jobs": Rule(READERS),
    "GET /api/v1/my-jobs": Rule(READERS),
    "GET /api/v1/jobs": Rule(READERS),
    "GET /api/v1/jobs.csv": Rule(READERS),
    "GET /api/v1/jobs.json": Rule(READERS),
    "GET /api/v1/top": Rule(READERS, "since=2024-01-01"),
    # A job
    "GET /jobs/{job_id}": Rule(SEE_THE_JOB),
    "GET /api/v1/jobs/{job_id}": Rule(SEE_THE_JOB),
    **{
        f"GET /api/v1/runs/{{run_id}}/{part}": Rule(SEE_THE_JOB)
        for part in ("charts", "roofline", "snapshots", "neighbours", "others", "labels")
    },
    "GET /api/v1/runs/{run_id}/series.npy": Rule(SEE_THE_JOB, "metric=cpu_busy"),
    "GET /api/v1/runs/{run_id}/script": Rule(OWNER_AND_STAFF),
    "POST /api/v1/runs/{run_id}/tags": Rule(OWNER_AND_STAFF, json={"name": "good"}),
    "DELETE /api/v1/runs/{run_id}/tags": Rule(STAFF, "type=step&name=distil&scope=global"),
    "POST /api/v1/runs/{run_id}/notes": Rule(OWNER_AND_STAFF, json={"text": "good"}),
    "DELETE /api/v1/runs/{run_id}/notes/{note_id}": Rule(OWNER_AND_STAFF, places={"note_id": 1}),
    "POST /runs/{run_id}/tags": Rule(OWNER_AND_STAFF, form={"name": "good"}),
    "POST /runs/{run_id}/tags/remove": Rule(STAFF, "type=step&name=distil&scope=global"),
    "POST /runs/{run_id}/notes": Rule(OWNER_AND_STAFF, form={"text": "good"}),
    "POST /runs/{run_id}/notes/{note_id}/remove": Rule(OWNER_AND_STAFF, places={"note_id": 1}),
    "GET /api/v1/metrics": Rule(READERS),
    # Users, accounts and the cluster
    **{
        f"GET {prefix}/{path}": rule
        for prefix in ("", "/api/v1")
        for path, rule in (
            ("usage", Rule(READERS, "by=user")),
            ("users/{name:path}", Rule(SEE_THE_JOB)),
            ("accounts/{name:path}", Rule(SEE_THE_JOB, places={"name": "chemistry"})),
            ("cluster", Rule(STAFF)),
        )
    },
    # Nodes, arrays and comparisons
    "GET /nodes": Rule(STAFF),
    "GET /nodes/{name}": Rule(STAFF, places=NODE),
    "GET /api/v1/nodes": Rule(STAFF),
    "GET /api/v1/nodes/{name}": Rule(STAFF, places=NODE),
    "GET /api/v1/nodes/{name}/jobs": Rule(STAFF, places=NODE),
    "GET /arrays/{array_id}": Rule(SEE_THE_JOB),
    "GET /api/v1/arrays/{array_id}": Rule(SEE_THE_JOB),
    "GET /compare": Rule(SEE_THE_JOB, "run=2&run=3"),
    "GET /api/v1/compare": Rule(SEE_THE_JOB, "run=2&run=3"),
    "GET /api/v1/compare/chart": Rule(SEE_THE_JOB, "run=2&run=3&metric=cpu_busy"),
    # Administration and share links
    "GET /api/v1/openapi.json": Rule(READERS),
    **{f"GET /admin{part}": Rule(ADMIN) for part in ("", "/users", "/tokens", "/audit")},
    **{f"GET /api/v1/admin/{part}": Rule(ADMIN) for part in ("health", "users", "tokens", "audit")},
    "POST /admin/users": Rule(ADMIN, form={"name": "bob", "role": "admin"}),
    "POST /admin/users/remove": Rule(ADMIN, form={"name": "bob"}),
    "PUT /api/v1/admin/users/{name}": Rule(ADMIN, json={"role": "admin"}),
    "DELETE /api/v1/admin/users/{name}": Rule(ADMIN),
    "POST /admin/tokens": Rule(ADMIN, form={"role": "admin"}),
    "POST /admin/tokens/{token_id}/revoke": Rule(ADMIN),
    "POST /api/v1/admin/tokens": Rule(ADMIN, json={"role": "admin"}),
    "DELETE /api/v1/admin/tokens/{token_id}": Rule(ADMIN),
    "GET /shared/{secret}": Rule(ANYONE),
    **{
        f"GET /api/v1/shared/{{secret}}{part}": Rule(ANYONE)
        for part in ("", "/charts", "/roofline", "/snapshots")
    },
    "GET /runs/{run_id}/shares": Rule(ADMIN | {"owner"}),
    "POST /runs/{run_id}/shares": Rule(ADMIN | {"owner"}),
    "POST /runs/{run_id}/shares/{share_id}/revoke": Rule(ADMIN | {"owner"}),
    "GET /api/v1/runs/{run_id}/shares": Rule(ADMIN | {"owner"}),
    "POST /api/v1/runs/{run_id}/shares": Rule(ADMIN | {"owner"}, json={}),
    "DELETE /api/v1/runs/{run_id}/shares/{share_id}": Rule(ADMIN | {"owner"}),
    # Samples and jobs coming in
    "POST /api/v1/samples": Rule(frozenset({"agent"}), status=400),
    "GET /api/v1/following": Rule(frozenset({"scheduler"}), OF_CLUSTER),
    "POST /api/v1/following": Rule(frozenset({"scheduler"}), OF_CLUSTER, status=400),
    "POST /api/v1/cancelling": Rule(frozenset({"scheduler"}), OF_CLUSTER, status=400),
    # ClusterCockpit's metric store. Its other routes have their rules in cockpit/test_roles.py.
    **{
        f"{method} /api/{name}{slash}": rule
        for methods, name, rule in (
            ("POST", "write", Rule(frozenset({"agent"}), OF_CLUSTER)),
            ("GET POST", "query", Rule(STAFF, json={"cluster": "testbed", "from": 1, "to": 2})),
            ("GET", "healthcheck", Rule(STAFF, json={"cluster": "testbed"})),
            ("GET POST", "debug", Rule(STAFF, status=501)),
            ("POST", "free", Rule(STAFF, status=501)),
        )
        for method in methods.split()
        for slash in ("", "/")
    },
}
