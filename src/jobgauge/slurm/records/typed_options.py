"""A job's request, from the options that its user typed."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from jobgauge.model.request import Request
from jobgauge.slurm.spelling.gres import parse_gres

_LONGEST_LINE = 4096
_MOST_LINES = 500
_COMMAND = re.compile(r"(?:\S*/)?(?:sbatch|salloc|srun)")
_MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
_READ = (
    "mem",
    "gres",
    "gpus",
    "cpus-per-gpu",
    "ntasks-per",
    "tasks-per",
    "exclusive",
    "nodelist",
    "nodefile",
)
_LONG_NAMES = {"G": "gpus", "w": "nodelist", "F": "nodefile"}
# Every other option takes the next word, unless its value is attached.
_SHORT_FLAGS = "EHIKOQVWXZhklsuv"
_LONG_FLAGS = frozenset(
    {"contiguous", "exact", "exclusive", "get-user-env", "hold", "ignore-pbs", "immediate", "label", "nice"}
    | {"kill-on-bad-exit", "no-kill", "no-requeue", "no-shell", "overcommit", "overlap", "oversubscribe"}
    | {"parsable", "preserve-env", "propagate", "pty", "quiet", "reboot", "requeue", "spread-job", "x11"}
    | {"unbuffered", "use-min-nodes", "verbose", "wait"}
)


def request_in_command(line: str | None) -> Request | None:
    """From SubmitLine, which has lost its quotes, and lacks the options in the script."""
    command, *words = (line or "")[:_LONGEST_LINE].split() or [""]
    if line and (line.endswith("+") or len(line) > _LONGEST_LINE):  # the last word is cut
        words = words[:-1]
    return _request(dict(_options(words))) if _COMMAND.fullmatch(command) else None


def request_in_script(text: str) -> Request | None:
    """From the #SBATCH lines, as `sacct --batch-script` prints them under a title."""
    options: dict[str, str] = {}
    for line in text.partition("\n#!")[2].split("\n", _MOST_LINES)[1:_MOST_LINES]:
        if line.startswith("#SBATCH"):
            with suppress(ValueError):
                options.update(
                    _options(shlex.split(line.removeprefix("#SBATCH")[:_LONGEST_LINE], comments=True))
                )
        elif line.strip() and not line.lstrip().startswith("#"):
            break  # as sbatch does at the first command
    return _request(options)


def with_typed_options(recorded: Request, line: str | None) -> Request:
    """The controller's record lacks only the name of the option for GPUs."""
    typed = request_in_command(line)
    return replace(recorded, uses_gpus_per_node=typed.uses_gpus_per_node) if typed else recorded


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Up to the program, whose own arguments may look the same."""
    rest = iter(words)
    for word in rest:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            if name in ("", "wrap"):
                return
            yield name, value if has_value or name in _LONG_FLAGS else next(rest, "")
        elif word.startswith("-"):
            if letters := word[1:].lstrip(_SHORT_FLAGS):
                yield _LONG_NAMES.get(letters[0], letters[0]), letters[1:] or next(rest, "")
        else:
            return


def _request(options: dict[str, str]) -> Request | None:
    if not any(name.startswith(_READ) for name in options):  # as in most lines of a long history
        return None

    def count(name: str) -> int | None:
        text = options.get(name, "")
        return int(text) or None if text.isdecimal() and len(text) < 8 else None

    gres = parse_gres(options.get("gres"))
    per_job, per_node, per_socket, per_task = (
        parse_gres(f"gpu:{options[name]}" if name in options else None)
        for name in ("gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task")
    )
    memory_option = next((name for name in _MEMORY_OPTIONS if name in options), None)
    types = (one.gpu_type for one in (gres, per_job, per_node, per_socket, per_task))
    request = Request(
        sets_memory=True if memory_option else None,
        memory_option=memory_option,
        is_exclusive=True if options.get("exclusive") == "" else None,
        tasks_per_node=count("ntasks-per-node") or count("tasks-per-node"),
        tasks_per_gpu=count("ntasks-per-gpu"),
        cpus_per_gpu=count("cpus-per-gpu"),
        names_nodes=True if options.keys() & {"nodelist", "nodefile"} else None,
        gpu_type=next(filter(None, types), None),
        gpus_per_job=per_job.gpus,
        gpus_per_node=per_node.gpus or gres.gpus,
        gpus_per_socket=per_socket.gpus,
        gpus_per_task=per_task.gpus,
        uses_gpus_per_node=True if per_node.gpus else None,
        other_gres=gres.others,
    )
    return None if request == Request() else request
