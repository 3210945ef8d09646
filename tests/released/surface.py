"""The names that programs may rely on."""

import dataclasses
import re
import typing

import typer

from jobgauge.agent import command as agent
from jobgauge.agent.doctor import command as doctor
from jobgauge.agent.run import command as run
from jobgauge.analysis.limits import FINDING_IDS
from jobgauge.cli.main import app
from jobgauge.model.catalogue import CATALOGUE
from jobgauge.server.api.openapi import document_of
from jobgauge.settings import Settings
from tests.support.two_users import routes_of


def surface_of(server_app):
    """Sets of names, by where they belong."""
    document = document_of(server_app)
    surface = {
        "routes": set(routes_of(server_app)),
        "settings": set(_settings_in(Settings)),
        "metrics": set(CATALOGUE),
        "findings": set(FINDING_IDS),
        **dict(_commands_in(typer.main.get_command(app), "jobgauge")),
    }
    for name, command in (("agent", agent), ("doctor", doctor), ("run", run)):
        surface[f"jobgauge {name}"] = set(re.findall(r"(?m)^  (--[\w-]+)", command.parser().format_help()))
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parameters = {
                f"?{one['name']}" for one in operation.get("parameters", ()) if one["in"] == "query"
            }
            surface[f"{method.upper()} {path}"] = parameters | _keys_in(operation, document, set())
    return surface


def _settings_in(kind, prefix=""):
    for name, inner in typing.get_type_hints(kind).items():
        yield from (
            _settings_in(inner, f"{prefix}{name}.") if dataclasses.is_dataclass(inner) else [prefix + name]
        )


def _commands_in(command, name):
    yield name, {option for one in command.params for option in one.opts if option.startswith("-")}
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands_in(inner, f"{name} {word}")


def _keys_in(part, document, followed):
    if isinstance(part, list):
        return {key for inner in part for key in _keys_in(inner, document, followed)}
    if not isinstance(part, dict):
        return set()
    if (name := part.get("$ref", "").rpartition("/")[2]) and name not in followed:
        followed.add(name)
        return _keys_in(document["components"]["schemas"][name], document, followed)
    return set(part.get("properties", ())) | _keys_in(list(part.values()), document, followed)
