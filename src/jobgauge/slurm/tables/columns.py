"""The columns of sacct and sstat: their names, usual widths and parsers."""

import re
from collections.abc import Callable
from datetime import tzinfo
from functools import cache, lru_cache, partial
from typing import Any

from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.slurm.spelling.tres import parse_tres
from jobgauge.slurm.spelling.values import parse_duration, parse_time, parse_user_text, parse_whole_seconds
from jobgauge.slurm.tables import cells

Parser = Callable[[str], Any]

_NAMES_BY_WIDTH = {
    6: "GID QOSRAW UID",
    7: "AssocID",
    8: "ExitCode MaxPages NNodes NTasks ReqCPUS ReqNodes ReservationId Restarts",
    9: "Group Layout User",
    10: "Account AllocCPUS AllocNodes AllocTRES AveCPU AveCPUFreq AvePages AveRSS AveVMSize Cluster CPUTime "
    "CPUTimeRAW DBIndex Elapsed ElapsedRaw JobName Licenses MaxRSS MaxRSSNode MaxRSSTask MaxVMSize MinCPU "
    "MinCPUNode MinCPUTask NCPUS Partition Planned PlannedCPU PlannedCPURAW Priority QOS ReqCPUFreq ReqMem "
    "ReqTRES Reserved ResvCPU ResvCPURAW State Suspended SystemCPU Timelimit TimelimitRaw TotalCPU UserCPU "
    "WCKey WCKeyID FailedNode",
    12: "AllocGRES JobID JobIDRaw MaxDiskRead MaxDiskWrite MaxPagesNode McsLabel ReqGRES",
    13: "ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin",
    14: "AveDiskRead AveDiskWrite Comment ConsumedEnergy Extra MaxPagesTask MaxVMSizeNode MaxVMSizeTask "
    "TRESUsageInAve TRESUsageInMax TRESUsageInMin TRESUsageInTot",
    15: "AdminComment DerivedExitCode MaxDiskReadNode MaxDiskReadTask NodeList SystemComment TRESUsageOutAve "
    "TRESUsageOutMax TRESUsageOutMin TRESUsageOutTot",
    16: "BlockID MaxDiskWriteNode MaxDiskWriteTask",
    17: "ConsumedEnergyRaw",
    18: "TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMinNode TRESUsageInMinTask",
    19: "Constraints Container Eligible End Flags Start Submit TRESUsageOutMaxNode TRESUsageOutMaxTask "
    "TRESUsageOutMinNode TRESUsageOutMinTask",
    20: "Pids Reservation StdErr StdIn StdOut SubmitLine WorkDir",
    22: "Reason",
}
WIDTHS = {name: width for width, names in _NAMES_BY_WIDTH.items() for name in names.split()}
# Users write these, and Slurm escapes nothing in them.
FREE_TEXT = frozenset(
    {"JobName", "Comment", "AdminComment", "SystemComment", "Extra", "WorkDir", "SubmitLine", "Constraints"}
    | {"Container", "StdErr", "StdIn", "StdOut", "WCKey", "McsLabel"}
)
_SSTAT_ONLY_HAS = re.compile(r"JobID$|(Ave|Max|Min|TRESUsage|ConsumedEnergy|ReqCPUFreq|NTasks|NodeList|Pids)")
# squeue's spellings.
_ALIASES = {"name": "JobName", "st": "State", "time": "Elapsed", "nodes": "NNodes", "cpus": "NCPUS"}
_ALIASES |= {"submittime": "Submit", "starttime": "Start", "endtime": "End"}
_BY_KEY = {name.lower(): name for name in WIDTHS} | _ALIASES
_CACHED_VALUES = 2048  # rows repeat their neighbours' values


def column_named(text: str, may_be_cut: bool = False) -> str | None:
    """In any letter case. A fixed-width header cuts names without a mark."""
    if text.upper() == "REQ_NODES":  # in squeue, their names and not their number
        return None
    key = text.lower().replace("_", "").replace(" ", "")
    if key in _BY_KEY or not may_be_cut or len(key) < 3:
        return _BY_KEY.get(key)
    names = [name for name in WIDTHS if name.lower().startswith(key)]
    return names[0] if len(names) == 1 else None


def could_be_sstat(names: tuple[str, ...]) -> bool:
    return all(_SSTAT_ONLY_HAS.match(name) for name in names if name)


def _parse_tres_cell(text: str) -> dict[str, int]:
    return parse_tres(text) if cells.split_tres_cell(text) else {}


def _parse_nodes(text: str) -> tuple[str, tuple[str, ...]]:
    return text, expand_hosts(text)


@cache
def parsers_in(zone: tzinfo | None) -> dict[str, Parser]:
    """For the columns that are read. No parser is given an empty cell."""
    names_by_parser: dict[Parser, str] = {
        cells.parse_word: "Cluster User Account QOS Partition AllocGRES ReqGRES",
        cells.parse_row_state: "State",
        cells.parse_exit_code: "ExitCode DerivedExitCode",
        cells.parse_number: "UID Restarts ElapsedRaw",
        cells.parse_resource_count: "NNodes AllocNodes ReqNodes NCPUS AllocCPUS ReqCPUS NTasks",
        cells.parse_limit_minutes: "TimelimitRaw",
        cells.parse_memory_request: "ReqMem",
        cells.parse_joules: "ConsumedEnergy ConsumedEnergyRaw",
        cells.parse_usage: "TRESUsageInTot TRESUsageInMax TRESUsageInAve TRESUsageOutTot TRESUsageOutAve",
        cells.parse_memory_usage: "TRESUsageInMin",
        partial(parse_time, zone=zone): "Submit Start End",
        parse_whole_seconds: "Elapsed Timelimit Suspended",
        parse_duration: "TotalCPU UserCPU SystemCPU AveCPU",
        cells.parse_amount: "MaxRSS AveRSS AveDiskRead AveDiskWrite MaxDiskRead MaxDiskWrite",
        _parse_tres_cell: "ReqTRES AllocTRES",
    }
    parsers: dict[str, Parser] = {"JobID": cells.parse_row_id, "JobIDRaw": cells.parse_row_id}
    for parse, names in names_by_parser.items():
        parsers |= dict.fromkeys(names.split(), lru_cache(_CACHED_VALUES)(parse))
    texts = ("JobName", "WorkDir", "StdOut", "StdErr", "AdminComment", "SubmitLine")
    return parsers | {"NodeList": _parse_nodes} | dict.fromkeys(texts, parse_user_text)
