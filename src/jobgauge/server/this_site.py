"""The site, as a route's parameter. Apart from `Site`, so that background work loads no web framework."""

from typing import Annotated

from fastapi import Depends, Request

from jobgauge.server.site import Site


def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site_of)]
