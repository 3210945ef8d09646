"""A request without the GPUs that did no work, where one is safe."""

import re
from dataclasses import replace

from jobgauge.analysis.findings.finding import Evidence
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import gpus_on_each_node, request_of
from jobgauge.analysis.suggestions.resized import Resized
from jobgauge.analysis.usage.steps import highest_sum, launched_steps
from jobgauge.model.job import Job
from jobgauge.model.request import Request

_NAME = re.compile(r"[\w.:+-]+", re.ASCII)  # saved text can hold anything


def fewer_gpus(measured: MeasuredJob, evidence: Evidence, ran_on: int | None) -> Resized | None:
    """As many as worked on the busiest node. `ran_on` is the number of nodes that the evidence is of."""
    job, request = measured.job, request_of(measured.job)
    had, models = gpus_on_each_node(job), _models(job.allocated_tres)
    # Accounting's sum cannot tell one busy GPU from several that were a little busy.
    if had is None or not job.nodes or not job.cpus or evidence.source == "accounting" or len(models) > 1:
        return None
    idle = int(evidence.figures.get("idle_gpus", 0)) if ran_on == 1 else _idle_on_each_node(job, evidence)
    kept = had - idle
    # Ranks that crowd one GPU need a better binding, and a rank whose GPU is gone fails.
    ranks = highest_sum((step, step.tasks or 1) for step in launched_steps(job)) / job.nodes
    if not 0 < kept < had or ranks > kept or request.tasks_per_gpu or request.gpus_per_socket:
        return None
    options = _gpu_options(job, had, kept, job.nodes)
    if options is None:
        return None
    gpus, cpus_per_gpu = kept * job.nodes, request.cpus_per_gpu
    if cpus_per_gpu:
        cpus_per_gpu, lost = divmod(cpus_per_gpu * had, kept)
        if lost:
            return None
        options["cpus-per-gpu"] = cpus_per_gpu
    elif job.tasks is None:  # the controller was not asked, so the CPUs may have come with the GPUs
        options["mincpus"] = job.cpus // job.nodes
    resized = replace(request, gpus_per_node=kept, cpus_per_gpu=cpus_per_gpu)
    return Resized.of(measured, options, gpus=gpus, request=resized)


def _idle_on_each_node(job: Job, evidence: Evidence) -> int:
    idle = dict.fromkeys(job.node_names, 0)
    for place in evidence.places:
        if place.node in idle and place.scope == "accelerator":
            idle[place.node] += len(place.ids)
    return min(idle.values(), default=0)


def _gpu_options(job: Job, had: int, kept: int, nodes: int) -> dict[str, object] | None:
    request = request_of(job)
    if not (request.gpus_per_job or request.gpus_per_node or request.gpus_per_task):
        request = _request_in_tres(job, had)
    typed = f"{request.gpu_type}:" if request.gpu_type else ""
    options: dict[str, object] = {}
    if request.gpus_per_task:
        # Of several tasks on a node, it is not known whose GPUs idled.
        if request.gpus_per_task != had:
            return None
        options["gpus-per-task"] = f"{typed}{kept}"
    if request.gpus_per_job:
        options["gpus"] = f"{typed}{kept * nodes}"
    if request.gpus_per_node:
        if request.gpus_per_node != had:  # it is given more than it asks for
            return None
        if request.uses_gpus_per_node:
            options["gpus-per-node"] = f"{typed}{kept}"
        else:
            options["gres"] = ",".join((f"gpu:{typed}{kept}", *request.other_gres))
    return options


def _request_in_tres(job: Job, gpus: int) -> Request:
    """For a job on one node, of which only accounting tells. --gres is the most common option."""
    asked = {
        name.removeprefix("gres/"): n for name, n in job.requested_tres.items() if name.startswith("gres/")
    }
    others = [name for name, count in asked.items() if count and not name.startswith("gpu")]
    # A typed count is also listed without its type.
    plain = [name for name in others if not any(other.startswith(f"{name}:") for other in others)]
    return Request(
        gpus_per_node=gpus,
        gpu_type=next(filter(_NAME.fullmatch, _models(job.requested_tres)), None),
        other_gres=tuple(f"{name}:{asked[name]}" for name in plain if _NAME.fullmatch(name)),
    )


def _models(tres: dict[str, int]) -> list[str]:
    return [name.removeprefix("gres/gpu:") for name, n in tres.items() if n and name.startswith("gres/gpu:")]
