"""The page behind the link in each mail. The link's secret is its credential, and opens nothing else."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from sqlalchemy import Connection

from jobgauge.notify.settings import OPT_OUT_PATH
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page
from jobgauge.store.people.notices import has_opted_out, set_opted_out, user_of_link

router = APIRouter(prefix=OPT_OUT_PATH, include_in_schema=False)


@router.get("/{secret}")
def show_choice(request: Request, site: ThisSite, secret: str) -> Response:
    """It changes nothing, because mail scanners open every link."""
    with site.store.database.read() as connection:
        user = _user(connection, secret)
        is_out = has_opted_out(connection, user)
    return page(request, "opt_out.html", user=user, is_out=is_out, settings=site.notify)


@router.post("/{secret}")
def choose(request: Request, site: ThisSite, secret: str, mail: Annotated[str, Form()] = "off") -> Response:
    """A mail program's own button posts here too, as RFC 8058 has it."""
    with site.store.database.read() as connection:
        user = _user(connection, secret)
    with site.store.database.write() as connection:
        set_opted_out(connection, user, is_out=mail != "on")
    return show_choice(request, site, secret)


def _user(connection: Connection, secret: str) -> str:
    user = user_of_link(connection, secret)
    if user is None:
        raise HTTPException(404, "this link is from no mail that this server has sent")
    return user
