"""Runs one benchmark: `python -m benchmarks NAME [ARGUMENT...]`, or `make bench-NAME`. No name lists them."""

import ast
import runpy
import sys
from pathlib import Path

MODULES = {
    "targets": "targets.table",
    "requests": "server.request_cost",
    "draining": "server.draining",
    "lines": "server.line_protocol",
    "databases": "server.databases",
    "background": "server.background_work",
    "large-page": "pages.large_job_page",
    "nodes": "pages.node_grid",
    "dashboards": "pages.dashboards",
    "history": "history.million_jobs",
    "lists": "history.asked",
    "report": "commands.report_start",
    "import": "commands.sacct_import",
    "archive": "commands.archive_import",
    "jobs": "commands.jobs_list",
    "array": "commands.array_report",
    "top": "commands.top_ranking",
    "analysis": "commands.analysis_speed",
    "resubmit": "commands.resubmit",
    "agent-cost": "agent.agent_cost",
    "agent-peer": "agent.agent_peer",
    "counters": "agent.counters",
    "run": "agent.run_overhead",
}


def purpose_of(module: str) -> str:
    source = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_text()
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


def main() -> None:
    if len(sys.argv) == 1:
        print(*(f"{name:11} {purpose_of(module)}" for name, module in MODULES.items()), sep="\n")
    elif (name := sys.argv.pop(1)) in MODULES:
        runpy.run_module(f"benchmarks.{MODULES[name]}", run_name="__main__", alter_sys=True)
    else:
        print(f"there is no benchmark {name!r}: choose from {', '.join(MODULES)}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
