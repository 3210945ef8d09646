"""Values that the server hands out and later trusts. It stores none, so asking for many fills nothing."""

import time
from collections.abc import Mapping

import jwt


class Seal:
    def __init__(self, key: str, lifetime_s: int) -> None:
        self._key, self.lifetime_s = key, lifetime_s

    def close(self, values: Mapping[str, str]) -> str:
        return jwt.encode({"values": values, "until": time.time() + self.lifetime_s}, self._key, "HS256")

    def open(self, sealed: str) -> dict[str, str] | None:
        try:
            content = jwt.decode(sealed, self._key, ["HS256"])
        except jwt.PyJWTError:
            return None
        return content["values"] if content["until"] > time.time() else None
