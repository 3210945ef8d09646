"""Three people's tasks in Chromium, and every page under axe-core. One server serves them all."""

import json
import re
import subprocess
import time
from contextlib import closing
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect
from sqlalchemy import insert

from jobgauge.identity.passwords import hash_password
from jobgauge.server.pages.routes import router as page_routes
from jobgauge.store.access import Identity
from jobgauge.store.people.credentials import digest_of
from jobgauge.store.people.shares import add_share
from jobgauge.store.people.users import User
from jobgauge.store.schema.people_tables import notices
from jobgauge.store.store import Store
from tests.support import archives
from tests.support.accessibility import barriers
from tests.support.centre import centre_jobs, fill_centre
from tests.support.centre_nodes import FAILING, sample_nodes
from tests.support.serving import RemoteFollower, Server
from tests.support.visitor import WithKeyboard, WithMouse
from tests.support.waiting import wait_for

pytestmark = pytest.mark.browser
PASSWORD = "a few plain words"
JOB_LINKS = "a[href^='/jobs/']"
PEOPLE = (
    *(User(name) for name in ("ada", "alice", "user01")),
    User("leader", "manager", ("optics", "physics")),
    User("helpdesk", "support"),
    User("operator", "admin"),
)
# Each keeps one of 16 cores busy, for ten minutes less than the one before. The first is ada's.
SERIAL_IDS = tuple(map(str, range(5001, 5013)))


class Story(NamedTuple):
    """A wasteful job, and what is true of it."""

    cluster: str
    account: str
    user: str
    job_id: str
    name: str
    verdict: str
    finding: str
    lines: list[str]


class Centre(NamedTuple):
    server: Server
    tokens: dict[str, str]
    places: dict[str, object]

    def api(self, path):
        return self.server.get(f"/api/v1{path}", self.tokens["operator"]).json()

    def wait_until_counted(self, user, job_id, resource):
        def is_counted():
            found = self.api(f"/users/{user}?sort={resource}")
            return found.get("costliest") and not found["trend"]["is_catching_up"]

        self.server.wait_for_run(job_id, self.tokens["operator"], lambda run: run["suggestion"]["sbatch"])
        wait_for(f"the hours of {user}", is_counted)


def archived_jobs(now):
    yield archives.healthy_job(5000, startTime=now - 6 * 3600, metaData={"jobName": "tuned"})
    for place, job_id in enumerate(SERIAL_IDS):
        owner = {"user": f"guest{place}", "project": "lasers"} if place else {}
        meta = {"startTime": now - 4 * 3600, "walltime": 86400, "metaData": {"jobName": "trace"}, **owner}
        job = archives.MadeJob(int(job_id), points=180 - 10 * place, meta=meta)
        job.holding(range(16), numHwthreads=16, shared="multi_user")
        yield job.add("cpu_user", archives.each(99, *[0] * 15), "core").add("mem_used", 4)


@pytest.fixture(scope="module")
def centre(tmp_path_factory):
    data, archive, now = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("archive"), int(time.time())
    archives.write_archive(archive, archived_jobs(now))
    with Server(data, JOBGAUGE_MIN_RUNTIME="0") as server, closing(Store(data)) as store:
        fill_centre(store, jobs=40, now=now)
        sample_nodes(store, centre_jobs(40, 35, now), now)
        subprocess.run([server.program, "import", "--data", data, archive], check=True)
        hashed = hash_password(PASSWORD)
        for person in PEOPLE:
            store.users.set(User(person.name, person.role, person.accounts, password_hash=hashed))
        made = Centre(server, {one.name: store.credentials.create_token(one.identity) for one in PEOPLE}, {})
        made.tokens["follower"] = store.credentials.create_token(Identity("scheduler"))
        for job_id in ("711", "712"):
            made.places[f"run_{job_id}"] = made.api(f"/jobs/{job_id}")["jobs"][0]["run_id"]
        mail = {"channel": "mail", "name": "", "kind": "digest", "user": "ada", "state": "sent", "time": now}
        with store.database.write() as connection:
            _, made.places["share"] = add_share(connection, made.places["run_711"], "user01", 3600)
            connection.execute(insert(notices).values(refusals=0, link_digest=digest_of("ada"), **mail))
        yield made


@pytest.fixture(scope="module")
def from_archive(centre):
    centre.wait_until_counted("ada", SERIAL_IDS[0], "cpu")
    lines = ["#SBATCH --time=04:30:00"]  # an archive names no tasks, so there is no line for CPUs
    return Story(archives.CLUSTER, "optics", "ada", SERIAL_IDS[0], "trace", "one CPU", "serial-code", lines)


@pytest.fixture(scope="module")
def from_testbed(centre, testbed):
    no_history = ("--since", time.strftime("%Y-%m-%dT%H:%M"))
    with RemoteFollower(centre.server, centre.tokens["follower"], *no_history, JOBGAUGE_POLL_INTERVAL="1"):
        job_id = testbed.submit("alice", f"{testbed.work} hold=20 sleep=4", "--mem=900M", "--job-name=roomy")
        centre.wait_until_counted("alice", job_id, "memory")
    lines = ["#SBATCH --mem=150M"]
    return Story("testbed", "physics", "alice", job_id, "roomy", "more memory", "memory-overrequest", lines)


@pytest.fixture
def story(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since each new one costs Chromium much time."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield page, errors


@pytest.fixture
def errors(tab):
    _, found = tab
    found.clear()
    return found


@pytest.fixture
def page(tab, errors):
    """Signed out, wide and light. Its console must show no error."""
    page, _ = tab
    page.context.clear_cookies()
    page.set_extra_http_headers({})
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 900})
    yield page
    page.goto("about:blank")  # or it would go on refreshing
    assert not errors


@pytest.fixture
def visitor(request, page):
    return request.param(page)


both_ways = pytest.mark.parametrize(
    ("story", "visitor"),
    [("from_archive", WithKeyboard), pytest.param("from_testbed", WithMouse, marks=pytest.mark.slurm)],
    indirect=True,
)


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title))


@both_ways
def test_a_researcher_learns_what_is_wrong_with_a_job_and_copies_the_lines(centre, story, visitor, page):
    visitor.sign_in(centre.server.url, story.user, PASSWORD)
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=story.job_id, exact=True))
    expect(row).to_contain_text(story.verdict)
    visitor.open(story.job_id)
    expect(page.locator(".verdict")).to_contain_text(story.verdict)
    expect(page.locator(".verdict")).to_be_in_viewport()
    expect(card(page, "Findings")).to_contain_text(story.finding)
    visitor.use(page.get_by_role("button", name="Copy the lines"))
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == story.lines


def test_a_researcher_finds_a_healthy_job_by_its_name(centre, from_archive, page):
    visitor = WithMouse(page)
    visitor.sign_in(centre.server.url, "ada", PASSWORD)
    visitor.fill(page.get_by_role("searchbox"), "tuned")
    visitor.follow(page.get_by_role("button", name="Search"))
    expect(page.locator("tbody tr")).to_have_count(1)
    visitor.open("5000")
    expect(page.locator(".verdict")).to_contain_text("looks healthy")
    expect(page.get_by_role("button", name="Copy the lines")).to_have_count(0)


@both_ways
def test_a_group_leader_finds_where_the_allocation_went(centre, story, visitor, page):
    visitor.sign_in(centre.server.url, "leader", PASSWORD)
    visitor.go_to("Usage")
    expect(page.get_by_role("rowheader")).to_have_text(["physics", "optics"])
    visitor.open(story.account)
    member = page.get_by_role("row").filter(has=page.get_by_role("link", name=story.user))
    if story.cluster == archives.CLUSTER:
        # Two jobs, of 16 cores for 2 and 3 hours. One used all its cores, and the other one of them.
        expect(member.get_by_role("cell")).to_have_text(["2", "80", "100 %", "43 %", "45"])
    visitor.open(story.user, member)
    visitor.open("Memory" if "memory" in story.finding else "CPUs")
    opened = open_the_first_job(visitor, card(page, "Costliest jobs"))
    assert opened == {"Owner": story.user, "Cluster": story.cluster}


@both_ways
def test_support_finds_the_jobs_worth_an_e_mail_and_opens_one(centre, story, visitor, page):
    visitor.sign_in(centre.server.url, "helpdesk", PASSWORD)
    visitor.go_to("Cluster")
    visitor.open(story.cluster)
    worth = card(page, "Worth an e-mail today")
    if story.cluster == archives.CLUSTER:
        expect(worth.locator(JOB_LINKS)).to_have_text(SERIAL_IDS[:10])
    owner = worth.get_by_role("link").first.inner_text()
    assert open_the_first_job(visitor, worth) == {"Owner": owner, "Cluster": story.cluster}


def open_the_first_job(visitor, ranking):
    """Whose it is. On the testbed, a job of an earlier test may have wasted most."""
    page, first = visitor.page, ranking.locator("ol > li").first
    job_id, verdict = first.locator(JOB_LINKS).inner_text(), first.locator("p.muted").inner_text()
    visitor.follow(first.locator(JOB_LINKS))
    expect(page.get_by_role("heading", level=1)).to_contain_text(job_id)
    expect(page.locator(".verdict")).to_have_text(verdict)
    expect(card(page, "Findings")).to_contain_text("Cost")
    details = {name: page.locator(f"dt:text-is('{name}') + dd") for name in ("Owner", "Cluster")}
    return {name: detail.inner_text().split()[0] for name, detail in details.items()}  # a uid may follow


def test_the_first_press_of_tab_offers_to_skip_the_navigation(centre, page):
    page.set_extra_http_headers({"Authorization": f"Bearer {centre.tokens['operator']}"})
    page.goto(f"{centre.server.url}/admin")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Health")).to_be_focused()


# Each page's reader and address.
PAGES = {
    "/": ("user01", "/"),
    "/jobs": ("helpdesk", "/jobs?account=vision&where=cpus>1"),
    "/jobs/{job_id}": ("user01", "/jobs/711"),
    "/arrays/{array_id}": ("user01", "/arrays/900"),
    "/compare": ("helpdesk", "/compare?run={run_711}&run={run_712}"),
    "/runs/{run_id}/shares": ("user01", "/runs/{run_711}/shares"),
    "/shared/{secret}": (None, "/shared/{share}"),
    "/usage": ("leader", "/usage"),
    "/users/{name:path}": ("ada", "/users/ada"),
    "/accounts/{name:path}": ("leader", "/accounts/physics"),
    "/cluster": ("helpdesk", "/cluster"),
    "/nodes": ("helpdesk", "/nodes"),
    "/nodes/{name}": ("helpdesk", f"/nodes/{FAILING}?since=7d"),
    **{path: ("operator", path) for path in ("/admin", "/admin/users", "/admin/tokens", "/admin/audit")},
    "/login": (None, "/login"),
    "/mail/{secret}": (None, "/mail/ada"),
    "an archived job": ("ada", f"/jobs/{SERIAL_IDS[0]}"),
    "a refusal": ("ada", "/jobs/711"),
}


def test_no_page_is_left_out():
    routes = {one.path for one in iter_route_contexts(page_routes.routes) if "GET" in one.methods}
    assert "/cluster" in routes
    assert not routes - PAGES.keys()


@pytest.mark.parametrize("name", PAGES, ids=lambda name: re.sub(r"\W+", "-", name).strip("-") or "my-jobs")
def test_a_page_has_no_barrier_in_light_in_dark_or_on_a_phone(centre, from_archive, page, errors, name):
    reader, address = PAGES[name]
    page.set_extra_http_headers({"Authorization": f"Bearer {centre.tokens[reader]}"} if reader else {})
    answer = page.goto(centre.server.url + address.format(**centre.places))
    assert (answer.status, answer.request.redirected_from) == (404 if name == "a refusal" else 200, None)
    if name == "/compare":
        page.locator("#series").scroll_into_view_if_needed()
        page.locator(".overlays canvas").first.wait_for()
    assert not (found := barriers(page)), json.dumps(found, indent=1)
    if name == "a refusal":
        assert "404" in errors.pop()  # Chromium logs the page's own status


def test_barriers_are_noticed(page):
    page.set_content(
        "<html lang=en><title>Faults</title><button></button><p>faint in the dark</p><hr width=500>"
        "<style>@media (prefers-color-scheme: dark) { p { color: #333; background: #000 } }</style>"
    )
    found = {finding.partition(":")[0] for finding in barriers(page)}
    assert {"light 1280 button-name", "dark 390 color-contrast", "dark 390 sideways"} <= found
    assert not {"light 1280 color-contrast", "light 1280 sideways"} & found
