"""The ways of signing in that a server offers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jobgauge.identity.settings import MungeSettings, ProxySettings
from jobgauge.settings import Settings

if TYPE_CHECKING:
    from jobgauge.identity.directory import Directory
    from jobgauge.identity.provider import Provider


@dataclass
class Ways:
    directory: "Directory | None" = None
    provider: "Provider | None" = None
    proxy: ProxySettings = field(default_factory=ProxySettings)
    munge: MungeSettings | None = None
    url: str = ""  # by which the commands know this server


def configured_ways(settings: Settings) -> Ways:
    ways = Ways(proxy=settings.proxy, url=settings.server.rstrip("/"))
    if settings.munge.enabled:
        ways.munge = settings.munge
    if settings.ldap.url:
        from jobgauge.identity.directory import Directory

        ways.directory = Directory(settings.ldap)
    if settings.oidc.issuer:
        from jobgauge.identity.provider import Provider

        ways.provider = Provider(settings.oidc)
    return ways
