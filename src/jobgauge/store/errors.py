"""What the store raises."""

from jobgauge.model.errors import JobgaugeError


class StoreError(JobgaugeError):
    """The database cannot be read or written."""


class ShardError(StoreError):
    """A shard failed, while the database itself answers. Work on other nodes can go on."""

    def __init__(self, suspects: list[int], cause: str) -> None:
        self.shard, self.cause = "shard " + " or ".join(map(str, suspects)), cause
        super().__init__(f"cannot use {self.shard}: {cause}")


class InUseError(StoreError):
    """Another process stands in the way of work that needs a data folder to itself."""
