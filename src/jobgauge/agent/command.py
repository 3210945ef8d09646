"""`jobgauge agent`."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import threading

from jobgauge.agent.frugal import live_frugally
from jobgauge.agent.log import start_log
from jobgauge.agent.one_sample import print_one_sample
from jobgauge.agent.options import node_parser, read_token, sampler_for
from jobgauge.agent.program import exit_status_of
from jobgauge.agent.sampler import Sampler
from jobgauge.agent.schedule import DEFAULT_INTERVAL_S, check_interval, take_samples
from jobgauge.agent.sender import Sender
from jobgauge.agent.spool import Spool
from jobgauge.agent.uplink import Uplink
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable

log = logging.getLogger(__name__)

_LAST_SEND_S = 3
_MOST_PROBLEMS_LOGGED = 200


def parser() -> argparse.ArgumentParser:
    parser = node_parser("jobgauge agent", "Measure each Slurm job on this node.")
    add = parser.add_argument
    add(
        "--interval",
        metavar="S",
        type=float,
        default=os.environ.get("JOBGAUGE_INTERVAL") or DEFAULT_INTERVAL_S,
        help="seconds between samples; default: $JOBGAUGE_INTERVAL or 30",
    )
    add("--spool", metavar="DIR", help="where samples wait while the server is away")
    add("--once", action="store_true", help="print one sample, taken over a second, and send nothing")
    add("--json", action="store_true", help="with --once: print JSON")
    return parser


def main(arguments: list[str]) -> int:
    start_log("jobgauge agent", logging.INFO)
    return exit_status_of(lambda: _start(parser().parse_args(arguments)))


def _start(options: argparse.Namespace) -> int:
    check_interval(options.interval)
    if options.json and not options.once:
        raise BadInputError("--json goes with --once")
    if options.once:
        print_one_sample(sampler_for(options), as_json=options.json)
    else:
        _run(sampler_for(options, listens=True), options)
    return 0


def _run(sampler: Sampler, options: argparse.Namespace) -> None:
    if not options.server:
        raise BadInputError("no server: pass --server URL or set JOBGAUGE_SERVER")
    if not (token := read_token(options.token_file)):
        raise BadInputError(
            "no token: make one with `jobgauge token create --role agent`, "
            "then pass --token-file FILE or set JOBGAUGE_TOKEN"
        )
    uplink = Uplink(options.server, token)
    # A folder per node, because homes and testbeds are shared between nodes.
    spool = Spool(os.path.join(options.spool or _default_spool(), sampler.node))
    stop_sampling, stop_sending = threading.Event(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the handler may interrupt the holder of the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop_sampling.set).start())
    sender = Sender(spool, uplink, sampler, options.cluster)
    live_frugally()
    sending = threading.Thread(target=sender.run, args=(options.interval, stop_sending), daemon=True)
    sending.start()
    log.info("sampling %s every %g s for %s", sampler.node, options.interval, options.server)
    logged: set[str] = set()
    for sample in take_samples(sampler, options.interval, stop_sampling):
        spool.add(*sample.pack())
        del sample  # so that two are not in memory at once
        _log_new_problems(sampler, logged)
    stop_sending.set()
    sending.join(_LAST_SEND_S)


def _log_new_problems(sampler: Sampler, logged: set[str]) -> None:
    for source, readings in sampler.readings.items():
        for problem in readings.problems:
            if not problem.is_absent and problem.cause not in logged and len(logged) < _MOST_PROBLEMS_LOGGED:
                logged.add(problem.cause)
                log.warning("%s: %s. %s", source.name, printable(problem.cause), problem.remedy)


def _default_spool() -> str:
    if os.geteuid() == 0:
        return "/var/spool/jobgauge"
    return f"{os.environ.get('XDG_STATE_HOME') or os.path.expanduser('~/.local/state')}/jobgauge/spool"
