"""The site's seals. Their keys are in the database, so each server opens what another has closed."""

import secrets

from jobgauge.identity import munge
from jobgauge.identity.seals import Seal
from jobgauge.identity.throttle import Limit
from jobgauge.server.signing_in import throttle
from jobgauge.store.database import Database
from jobgauge.store.shared_state import signing_key


def for_flows(database: Database) -> Seal:
    return Seal(signing_key(database, "flows"), 15 * 60)


def for_known_browsers(database: Database) -> Seal:
    return Seal(signing_key(database, "known browsers"), 90 * 24 * 3600)


def issue_nonce(database: Database) -> str:
    return _for_nonces(database).close({"id": secrets.token_hex(16)})


def use_nonce(database: Database, nonce: str) -> bool:
    """Only those that were used are remembered, and for longer than they hold, as servers' clocks differ."""
    values = _for_nonces(database).open(nonce)
    if values is None:
        return False
    return not throttle.take(database, [Limit(("nonce", values["id"]), 1, 10 * munge.LIFETIME_S)])


def _for_nonces(database: Database) -> Seal:
    return Seal(signing_key(database, "nonces"), munge.LIFETIME_S)
