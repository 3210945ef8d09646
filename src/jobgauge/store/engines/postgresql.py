"""The store on a PostgreSQL server, through psycopg."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import psycopg
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg
from sqlalchemy.pool import ConnectionPoolEntry

from jobgauge.model.errors import BadInputError
from jobgauge.store.errors import StoreError

_KEPT_CONNECTIONS = 8
_MOST_CONNECTIONS = 24
_WAIT_FOR_CONNECTION_S = 10
_SILENCE_S = 5.0
_T = TypeVar("_T")
# The URL may say otherwise. With these, a host that has vanished is given up after 30 s.
_CONNECTION_DEFAULTS = {
    "application_name": "jobgauge",
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# An agent forgets a sample once the server has answered, so a commit must be on the disk.
# The keepalives free the locks of a jobgauge whose host has vanished.
_SESSION = """
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET default_transaction_isolation = 'read committed';
SET lock_timeout = '30s';
SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SET jit = off;
SET extra_float_digits = 1;
"""


class _Compiler(PGCompiler_psycopg):
    def limit_clause(self, select: Any, **options: Any) -> str:
        """An offset has 64 bits, as in SQLite."""
        clause: str = super().limit_clause(select, **options)  # type: ignore[no-untyped-call]
        return clause.replace("::INTEGER", "::BIGINT")


class _NumberLoader(Loader):
    """Sums and means of integers come as int and float, as from SQLite, and not as Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that has frozen, whose kernel still answers the keepalives."""

    parameters: dict[str, Any]
    # For each shard of this transaction: is given a new connection, and tells whether that shard has frozen.
    shard_checks: dict[int, Callable[[psycopg.Connection[Any]], bool]]

    def wait(self, gen: PQGen[_T], *args: Any, **options: Any) -> _T:
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, steps: PQGen[_T]) -> PQGen[_T]:
        last_sign = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    last_sign = time.monotonic()
                elif time.monotonic() - last_sign > _SILENCE_S:
                    self._check_server()
                    last_sign = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            return cast(_T, end.value)

    def _check_server(self) -> None:
        """A long query is silent too, but its server still greets or refuses a newcomer."""
        with suppress(psycopg.OperationalError):
            try:
                with psycopg.connect(**self.parameters) as newcomer:
                    if any(has_frozen(newcomer) for has_frozen in self.shard_checks.values()):
                        self.pgconn.finish()
            except psycopg.errors.ConnectionTimeout:
                self.pgconn.finish()
        if self.closed:
            raise psycopg.OperationalError("the server has stopped answering")


class Postgresql:
    size_query = "SELECT pg_database_size(current_database())"

    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = (
            _CONNECTION_DEFAULTS | parameters_of(url) | {"client_encoding": "UTF8"}
        )
        self.name = name_of(url)
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self.connect,
            pool_size=_KEPT_CONNECTIONS,
            max_overflow=_MOST_CONNECTIONS - _KEPT_CONNECTIONS,
            pool_timeout=_WAIT_FOR_CONNECTION_S,
            pool_pre_ping=True,
            pool_reset_on_return=None,
            use_native_hstore=False,
        )
        self.engine.dialect.statement_compiler = _Compiler
        event.listen(self.engine, "checkout", lambda connection, *_: connection.shard_checks.clear())
        event.listen(self.engine, "reset", _roll_back_or_discard)

    def connect(self) -> psycopg.Connection[Any]:
        connection = _Connection.connect(autocommit=True, **self._parameters)
        connection.parameters, connection.shard_checks = self._parameters, {}
        connection.adapters.register_loader("numeric", _NumberLoader)
        connection.execute(_SESSION)
        connection.autocommit = False
        return connection

    def prepare(self, connection: Connection) -> None:
        if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise StoreError(
                f"{self.name} has the encoding {encoding}: make the database with --encoding=UTF8"
            )

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def begin_write(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_lock_key('write')})")

    def begin_write_samples(self, connection: Connection) -> None:
        """Samples are only inserted and deleted, so their writers need not take turns."""

    @contextmanager
    def lock(self, name: str) -> Iterator[Callable[[], bool]]:
        """It lasts as long as a connection of its own."""
        connection = self.connect()
        key = _lock_key(f"task {name}")

        def holds(query: str) -> bool:
            try:
                return connection.execute(query.encode()).fetchall() == [(True,)]
            except psycopg.OperationalError:
                return False

        try:
            connection.autocommit = True
            was_taken = holds(f"SELECT pg_try_advisory_lock({key})")
            yield lambda: was_taken and holds("SELECT true")
        finally:
            holds("SELECT pg_advisory_unlock_all()")  # closing frees it only some time after it returns
            connection.close()

    def close(self) -> None:
        self.engine.dispose()

    def free_bytes(self) -> int | None:
        """Unknown: the server tells no client."""
        return None

    def cause_of(self, error: BaseException) -> str:
        """The first line only, as the others quote statements and rows."""
        return " ".join(str(error).strip().partition("\n")[0].split())


def parameters_of(url: str) -> dict[str, Any]:
    # libpq's own complaints would quote the URL, password and all.
    refusal = BadInputError(
        "the database's URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME,"
        " with any @, / or % in the password written as %40, %2F or %25"
    )
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise refusal from None
    # A bare @ or / in a password would turn its rest into a name, which messages show.
    is_split = any("@" in str(parameters.get(name, "")) for name in ("host", "port", "dbname"))
    if is_split or not url.startswith(("postgresql://", "postgres://")):
        raise refusal
    return parameters


def name_of(url: str) -> str:
    """The URL without its user, password and options."""
    parameters = parameters_of(url)
    host, port, database = (parameters.get(name, "") for name in ("host", "port", "dbname"))
    host = "" if host.startswith("/") else f"[{host}]" if ":" in host else host
    return f"postgresql://{host}{f':{port}' if port else ''}/{database}"


def _roll_back_or_discard(connection: _Connection, entry: ConnectionPoolEntry, _state: object) -> None:
    """The pool's own rollback would log a traceback for a connection that is lost."""
    try:
        connection.rollback()
    except psycopg.Error as error:
        entry.invalidate(error)


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"jobgauge {name}".encode()).digest()[:7])
