"""The manual names everything that is public."""

import dataclasses
import re
import typing
from pathlib import Path

import pytest
import typer
from fastapi.openapi.utils import get_openapi

from jobgauge.agent import command as agent
from jobgauge.agent.doctor import command as doctor
from jobgauge.agent.run import command as run
from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.comparison.compare import Comparison
from jobgauge.analysis.drawing.charts import Chart
from jobgauge.analysis.limits import FINDING_IDS
from jobgauge.analysis.report import Report
from jobgauge.cli.main import app
from jobgauge.model.catalogue import CATALOGUE
from jobgauge.model.job_row import JobRow
from jobgauge.server.api.routes import router
from jobgauge.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def missing(names, spelled="`{}`"):
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    return [name for name in names if spelled.format(name) not in text]


def keys_of(kind):
    own = typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    return {*own, *(key for inner in (*own.values(), *typing.get_args(kind)) for key in keys_of(inner))}


def options_of(command):
    own = [name for parameter in command.params for name in parameter.opts if name.startswith("--")]
    return own + [name for inner in getattr(command, "commands", {}).values() for name in options_of(inner)]


def test_every_setting():
    assert missing(keys_of(Settings)) == []


def test_every_key_of_the_json():
    assert "gpu_indices" in keys_of(Report)
    assert missing(keys_of(Report) | keys_of(Chart) | keys_of(JobRow)) == []
    assert missing(keys_of(ArraySummary) | keys_of(Comparison)) == []


def test_every_route():
    paths = list(get_openapi(title="jobgauge", version="1", routes=router.routes)["paths"])
    assert "/api/v1/jobs" in paths
    assert missing(paths, spelled="{}`") == []


def test_every_option():
    options = set(options_of(typer.main.get_command(app)))
    assert "--role" in options
    assert missing(options - {"--version"}, spelled="{}") == []


@pytest.mark.parametrize(
    ("command", "page"),
    [(agent, "agent.md"), (doctor, "agent.md"), (run, "run.md")],
    ids=["agent", "doctor", "run"],
)
def test_every_option_of_the_single_file_on_its_own_page(command, page):
    options = set(re.findall(r"(?m)^  (--[\w-]+)", command.parser().format_help()))
    assert len(options) >= 2
    assert options - set(re.findall(r"`(--[\w-]+)", (ROOT / "docs" / page).read_text())) == set()


def test_every_metric_as_the_catalogue_declares_it():
    scopes = {m.name: f"{m.scope}, shared" if m.shared else m.scope for m in CATALOGUE.values()}
    rows = [f"| `{m.name}` | {m.unit} | {scopes[m.name]} | {m.description} |" for m in CATALOGUE.values()]
    assert missing(rows, spelled="{}") == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]+)(?:#([^)]+))?\)", page.read_text()):
        assert (page.parent / path).exists()
        if anchor:
            assert f"## {anchor.replace('-', ' ')}\n" in (page.parent / path).read_text().lower()


def test_every_finding_has_an_entry():
    assert missing(FINDING_IDS, spelled="### {}\n") == []
