"""The kinds of senders whose samples are compacted, thinned and deleted."""

from jobgauge.store.samples.collected_chunks import COLLECTORS
from jobgauge.store.samples.reading import AGENTS

SOURCES = (AGENTS, COLLECTORS)
