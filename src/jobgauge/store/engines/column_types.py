"""Types of columns that hold, compare and sort the same on SQLite and PostgreSQL."""

import hashlib
import math
import re

import sqlalchemy as sa

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL, and UTF-8 no lone surrogate."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


class Text(sa.TypeDecorator[str]):
    """In the order of its bytes, whatever the server's locale."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[str]:
        return sa.Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return storable(value) if isinstance(value, str) else value


class Name(Text):
    """Text in an index, whose entries PostgreSQL limits to 2,700 bytes.

    What is too long keeps its beginning and ends in a digest, so that it still equals only itself.
    """

    cache_ok = True

    def __init__(self, most_bytes: int = 512) -> None:
        super().__init__()
        self.most_bytes = most_bytes

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if not isinstance(value, str):
            return value
        name = storable(value)
        if len(name) * 4 <= self.most_bytes or len(encoded := name.encode()) <= self.most_bytes:
            return name
        ending = f"...{hashlib.sha256(encoded).hexdigest()[:32]}"
        return encoded[: self.most_bytes - len(ending)].decode(errors="ignore") + ending


class Float(sa.TypeDecorator[float]):
    """NaN is NULL. PostgreSQL would keep it, sort it above all numbers and let it spoil sums."""

    impl = sa.Double
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: sa.Dialect) -> float | None:
        return None if value is None or math.isnan(value) else float(value)


# 64 bits on both. Only under the name INTEGER is a key the number of SQLite's own row.
Integer = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
