"""Whether the server can listen to NATS. It finds out before it says that it is serving."""

import os
from importlib.util import find_spec

from jobgauge.clustercockpit.settings import NatsSettings
from jobgauge.model.errors import BadInputError
from jobgauge.server.background.turns import Task


def nats_task(settings: NatsSettings) -> Task:
    if find_spec("nats") is None:
        raise BadInputError("nats.url is set, but nats-py is not installed: pip install 'jobgauge[nats]'")
    if not settings.metric_subjects and not settings.event_subjects:
        raise BadInputError("nats.url is set, but neither nats.metric_subjects nor nats.event_subjects")
    if settings.credentials_file and not os.access(settings.credentials_file, os.R_OK):
        raise BadInputError(f"nats.credentials_file: cannot read {settings.credentials_file}")
    from jobgauge.server.collecting.subscriber import listen

    return lambda site, stop: listen(site, settings, stop)
