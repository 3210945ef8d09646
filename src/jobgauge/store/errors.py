"""What the store raises."""

from jobgauge.model.errors import JobgaugeError


class StoreError(JobgaugeError):
    """The database cannot be read or written."""
