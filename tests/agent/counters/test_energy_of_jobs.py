"""From made-up RAPL counters and cgroups, through the agent and the store, to each job's energy."""

from contextlib import closing

import pytest

from jobgauge.agent.sampler import Sampler
from jobgauge.agent.sources.rapl import Rapl
from jobgauge.model.batch import Batch
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.agent.counters.machine import Machine
from tests.agent.counters.test_rapl import Zones
from tests.analysis.builders import report_of
from tests.support.jobs import START, make_job

# Job 1 idles on a socket and a half. Jobs 2 and 3 take turns on the last CPU.
CPUS, BUSY = {1: "0-2", 2: "3", 3: "3"}, {1: 0, 2: 0.75, 3: 0.25}


@pytest.mark.usefixtures("rapl_poller")
def test_three_jobs_share_two_sockets_to_the_last_joule(node, tmp_path):
    machine = Machine(node)
    zones = Zones(machine, {"intel-rapl:0": ("package-0", 100), "intel-rapl:1": ("package-1", 160)})
    zones.probe.sampler.finish()
    sampler = Sampler("node1", node.root, [Rapl()])
    with closing(Store(tmp_path)) as store:
        for seconds in range(0, 301, 30):
            for job, cpus in CPUS.items():
                node.set_job(job, BUSY[job] * seconds, cpus)
            look = sampler.sample if seconds else sampler.glance
            for layout, frame in (sample.pack() for sample in look((START + seconds) * 1000)):
                store.add_samples([Batch("node1", (frame,), None, (layout,), sampler.topology())])
            zones.draw(30)
        sampler.finish()
        store.runs.record(make_job(job_id=str(job), elapsed_s=300) for job in CPUS)
        runs = [store.runs.find(Identity("admin"), str(job))[0] for job in CPUS]
        joules = [report_of(run.job, store.series_of(run)).usage.energy_joules for run in runs]
    assert joules == pytest.approx([180 * 300, 60 * 300, 20 * 300])
