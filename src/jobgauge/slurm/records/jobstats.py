"""The `JS1:` summaries that jobstats leaves in a job's AdminComment: base64 of gzipped JSON."""

import base64
import re
import zlib
from dataclasses import replace
from typing import Annotated

import msgspec

from jobgauge.model.job import UNDATED, UNKNOWN_STATE, UNNAMED_JOB, GpuUsage, Job, Jobstats, NodeUsage
from jobgauge.slurm.saved.sections import Mark, Section
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.spelling.values import LATEST_TIME

MAX_SUMMARY_BYTES = 16 << 20
_MAX_CPUS = 2**31
SUMMARY = re.compile(r"JS1:(H4sI[A-Za-z0-9+/]*+=*)")  # not JS1:Short and JS1:None, which hold no figures
BARE_SUMMARY = re.compile(
    r"""^[ \t"']*+(?:AdminComment=)?JS1:H4sI[A-Za-z0-9+/]*+=*+[ \t"',|]*+$""", re.MULTILINE
)
_Amount = Annotated[float, msgspec.Meta(ge=-(2.0**61), le=2.0**61)] | None


class _Node(msgspec.Struct):
    cpus: _Amount = None
    total_time: _Amount = None
    used_memory: _Amount = None
    total_memory: _Amount = None
    gpu_utilization: dict[str, _Amount] = {}
    gpu_used_memory: dict[str, _Amount] = {}
    gpu_total_memory: dict[str, _Amount] = {}


class _Summary(msgspec.Struct):
    nodes: dict[str, _Node]
    total_time: _Amount = None


def parse_jobstats(comment: str) -> Jobstats | None:
    """Raises ValueError for a summary that is damaged or too large."""
    found = SUMMARY.search(comment)
    if found is None:
        return None
    unzip = zlib.decompressobj(wbits=31)
    try:
        content = unzip.decompress(base64.b64decode(found.group(1) + "=="), MAX_SUMMARY_BYTES)
        summary = msgspec.json.decode(content, type=_Summary) if unzip.eof else None
    except (ValueError, zlib.error, msgspec.DecodeError, RecursionError) as error:
        raise ValueError("holds a damaged JS1: summary") from error
    if summary is None:
        too_large = f"unpacks to more than {MAX_SUMMARY_BYTES >> 20} MiB"
        raise ValueError(f"holds a JS1: summary that {too_large if unzip.unconsumed_tail else 'is cut off'}")
    span = _whole(summary.total_time)
    nodes = tuple(_node(*entry) for entry in summary.nodes.items())
    return Jobstats(span if span and span < LATEST_TIME else None, nodes)


def with_jobstats(job: Job, admin_comment: str | None) -> Job:
    """A damaged summary costs the job only that summary."""
    try:
        jobstats = parse_jobstats(admin_comment) if admin_comment else None
    except ValueError as error:
        return replace(job, notes=(*job.notes, f"The job's AdminComment {error}."))
    return replace(job, jobstats=jobstats) if jobstats else job


def read_bare_summary(mark: Mark) -> Section:
    """A line that holds a summary and nothing that names its job."""
    line_end = mark.text.find("\n", mark.start)
    end = len(mark.text) if line_end < 0 else line_end
    try:
        jobstats = parse_jobstats(mark.text[mark.start : end])
    except ValueError as error:
        return Section(end, [Skipped(f"line {mark.line}", f"it {error}")])
    return Section(end, [_unnamed_job(jobstats, mark.line)] if jobstats else [])


def _unnamed_job(jobstats: Jobstats, line: int) -> Job:
    nodes = jobstats.nodes
    return Job(
        UNNAMED_JOB,
        UNKNOWN_STATE,
        UNDATED,
        elapsed_s=jobstats.span_s,
        nodes=len(nodes) or None,
        cpus=_total([node.cpus for node in nodes], below=_MAX_CPUS),
        memory_bytes=_total([node.memory_bytes for node in nodes], below=2**62),
        gpus=sum(len(node.gpus) for node in nodes) or None,
        node_list=",".join(node.node for node in nodes) or None,
        node_names=tuple(node.node for node in nodes),
        jobstats=jobstats,
        notes=(f"The JS1: summary in line {line} does not say which job it describes.",),
    )


def _total(amounts: list[int | None], below: int) -> int | None:
    total = sum(amount or 0 for amount in amounts)
    return total if all(amounts) and 0 < total < below else None


def _node(name: str, node: _Node) -> NodeUsage:
    indices = dict.fromkeys((*node.gpu_total_memory, *node.gpu_used_memory, *node.gpu_utilization))
    return NodeUsage(
        name,
        cpus=_total([_whole(node.cpus)], below=_MAX_CPUS),
        cpu_seconds=_known(node.total_time),
        memory_peak_bytes=_whole(node.used_memory) or None,
        memory_bytes=_whole(node.total_memory) or None,
        gpus=tuple(_gpu(index, node) for index in indices),
    )


def _gpu(index: str, node: _Node) -> GpuUsage:
    percent = _known(node.gpu_utilization.get(index))
    return GpuUsage(
        index,
        busy=None if percent is None else percent / 100,
        memory_peak_bytes=_whole(node.gpu_used_memory.get(index)),
        memory_bytes=_whole(node.gpu_total_memory.get(index)) or None,
    )


def _known(amount: float | None) -> float | None:
    return None if amount is None or amount < 0 else amount


def _whole(amount: float | None) -> int | None:
    return None if amount is None or amount < 0 else round(amount)
