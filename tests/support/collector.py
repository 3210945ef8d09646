"""What cc-metric-collector sends: one line for each metric and part, with its tags in order."""

import json

from tests.support.jobs import START

STEP_S = 60


def line(name, value, at=START + STEP_S, host="n001", cluster="alder", **tags):
    """A keyword such as `type_id` is the tag `type-id`."""
    tags = {"cluster": cluster, "hostname": host, "type": "node"} | tags
    text = ",".join(
        sorted(f"{key.replace('_id', '-id')}={tag}" for key, tag in tags.items() if tag is not None)
    )
    return f"{name},{text} value={value} {at}\n"


def parts(name, scope, values, **more):
    """`values` is a list, or a dict by id."""
    pairs = values.items() if isinstance(values, dict) else enumerate(values)
    return "".join(line(name, value, type=scope, type_id=part, **more) for part, value in pairs)


def ticks(lines_at, count=30, start=START):
    return "".join(lines_at(start + STEP_S * tick) for tick in range(1, count + 1))


def usual_tick(at, host="n001", busy=(99.0,) * 16, **more):
    """Of a site that leaves the router as it comes, and passes units on as tags."""
    place = {"at": at, "host": host, **more}
    ports = [{"device": device, "lid": "0x1c", "port": 1, **place} for device in ("mlx5_0", "mlx5_1")]
    return "".join(
        [
            line("cpu_user", sum(busy), unit="Percent", **place),
            parts("cpu_user", "hwthread", busy, unit="Percent", **place),
            parts("cpu_steal", "hwthread", [0] * len(busy), unit="Percent", **place),
            line("num_cpus", f"{len(busy)}i", **place),
            line("load_one", round(sum(busy) / 100, 2), **place),
            line("mem_used", "8.388608e+06", unit="kB", **place),
            *(line("ib_recv", f"{at * 1000}i", unit="bytes", **port) for port in ports),
            *(line("ib_recv_bw", "1.5e+08", unit="bytes/sec", **port) for port in ports),
            line("disk_free", "120u", stype="filesystem", stype_id=r"/mnt/old\ disk", unit="GBytes", **place),
            line("topproc1", '"solve --fast"', **place),
        ]
    )


def event(name, body, **tags):
    """As cc-slurm-adapter publishes it."""
    head = ",".join([name, *(f"{key}={value}" for key, value in tags.items())])
    text = json.dumps(body).replace("\\", "\\\\").replace('"', '\\"')
    return f'{head},hostname=slurmctld,type=node,type-id=0 event="{text}" {START}000000000\n'


def samples_in(nodes):
    """The values of these NodeTicks, by cluster, node, series and time."""
    return {
        (node.cluster, node.node, node.series[number], tick.time_ms): value
        for node in nodes
        for tick in node.ticks
        for number, value in zip(tick.ids.tolist(), tick.values.tolist(), strict=True)
    }
