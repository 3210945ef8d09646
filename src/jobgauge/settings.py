"""Settings, from a TOML file and from JOBGAUGE_* variables, which win."""

import os
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_origin

import msgspec

from jobgauge.analysis.limits import Limits
from jobgauge.clustercockpit.settings import CollectorSettings, NatsSettings
from jobgauge.identity.settings import LdapSettings, MungeSettings, OidcSettings, ProxySettings
from jobgauge.model.errors import BadInputError
from jobgauge.model.retention import RetentionSettings
from jobgauge.notify.settings import NotifySettings
from jobgauge.prometheus.settings import PrometheusSettings

_SITE_FILE = Path("/etc/jobgauge/config.toml")
_TABLES = {
    "notify": NotifySettings,
    "collectors": CollectorSettings,
    "nats": NatsSettings,
    "prometheus": PrometheusSettings,
    "ldap": LdapSettings,
    "oidc": OidcSettings,
    "proxy": ProxySettings,
    "munge": MungeSettings,
    "retention": RetentionSettings,
}


@dataclass(frozen=True)
class Settings(Limits):
    server: str = ""
    token: str = ""
    data: str = ""
    database: str = field(default="", repr=False)
    host: str = "127.0.0.1"
    port: int = 8642
    unix_socket: str = ""
    path_prefix: str = ""
    tls_certificate: str = ""
    tls_key: str = ""
    interval: float = 30.0
    poll_interval: float = 10.0
    slurm_timeout: float = 20.0
    jwt_public_key: str = ""
    notify: NotifySettings = field(default_factory=NotifySettings)
    collectors: CollectorSettings = field(default_factory=CollectorSettings)
    nats: NatsSettings = field(default_factory=NatsSettings)
    prometheus: PrometheusSettings = field(default_factory=PrometheusSettings)
    ldap: LdapSettings = field(default_factory=LdapSettings)
    oidc: OidcSettings = field(default_factory=OidcSettings)
    proxy: ProxySettings = field(default_factory=ProxySettings)
    munge: MungeSettings = field(default_factory=MungeSettings)
    retention: RetentionSettings = field(default_factory=RetentionSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("poll_interval", "slurm_timeout"):
            if not 0.1 <= getattr(self, name) <= 3600:
                raise ValueError(f"{name} must be from 0.1 to 3600 seconds")
        if self.database and not self.database.startswith(("postgresql://", "postgres://")):
            raise ValueError("database must be a URL such as postgresql://USER:PASSWORD@HOST/NAME")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*/?", self.path_prefix, re.ASCII):
            raise ValueError("path_prefix must be a path such as /jobgauge, of letters, digits and ._~-")
        if not re.fullmatch(r"([A-Za-z0-9+/]{43}=)?", self.jwt_public_key):
            raise ValueError(
                "jwt_public_key must be 32 bytes in base64, as ClusterCockpit's JWT_PUBLIC_KEY is"
            )

    @property
    def data_folder(self) -> Path:
        return Path(self.data).expanduser() if self.data else _user_folder("DATA", ".local/share")


def load_settings() -> Settings:
    names = [one.name for one in fields(Settings)]
    chosen = os.environ.get("JOBGAUGE_CONFIG")
    usual = (_SITE_FILE, _user_folder("CONFIG", ".config") / "config.toml")
    values: dict[str, Any] = {}
    for file in [Path(chosen)] if chosen else filter(os.path.exists, usual):
        values = _overlaid(values, _checked(_read(file, names), str(file)))
    for one in fields(Settings):
        if value := os.environ.get(variable := f"JOBGAUGE_{one.name.upper()}"):
            values |= _checked({one.name: _split(value, one.type)}, variable)
    for table, one in ((table, one) for table, kind in _TABLES.items() for one in fields(kind)):
        variable = f"JOBGAUGE_{table}_{one.name}".upper()
        if value := os.environ.get(variable):
            values = _overlaid(values, _checked({table: {one.name: _split(value, one.type)}}, variable))
    return msgspec.convert(values, Settings, strict=False)


def _overlaid(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Key by key within a table such as `[notify]`, so that its secrets can lie apart from the rest."""
    return earlier | later | {table: earlier.get(table, {}) | later.get(table, {}) for table in _TABLES}


def _split(text: str, kind: object) -> object:
    """A variable gives a list as `a,b`, and a table as `a=1,b=2`."""
    items = [item.strip() for item in text.split(",") if item.strip()]
    if get_origin(kind) is dict:
        return dict(item.partition("=")[::2] for item in items)
    return items if get_origin(kind) is tuple else text


def _read(file: Path, names: list[str]) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInputError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise BadInputError(f"{file}: {error}") from error
    inner = {
        f"{table}.{name}"
        for table, kind in _TABLES.items()
        if isinstance(values.get(table), dict)
        for name in values[table].keys() - {one.name for one in fields(kind)}
    }
    if unknown := values.keys() - set(names) | inner:
        raise BadInputError(f"{file}: there is no setting {min(unknown)!r}")
    return values


def _checked(values: dict[str, Any], place: str) -> dict[str, Any]:
    try:
        msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{place}: {error}") from error
    return values


def _user_folder(kind: str, below_home: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or os.path.expanduser(f"~/{below_home}")) / "jobgauge"
