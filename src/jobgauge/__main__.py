"""The `jobgauge` program."""

import sys
from importlib.util import find_spec


def main() -> int:
    # These two run beside users' jobs, so they start before any third-party library loads.
    if sys.argv[1:2] == ["agent"]:
        from jobgauge.agent.command import main as agent

        return agent(sys.argv[2:])
    if sys.argv[1:2] == ["run"]:
        from jobgauge.agent.run.command import main as run

        return run(sys.argv[2:], _print_final_report)
    if not _is_all_installed():
        from jobgauge.agent.standalone import main as standalone

        return standalone(sys.argv[1:])
    from jobgauge.cli.main import main as cli

    return cli(sys.argv[1:])


def _is_all_installed() -> bool:
    return sys.version_info >= (3, 11) and bool(find_spec("jobgauge.cli") and find_spec("typer"))


def _print_final_report(paths: "list[str]") -> bool:
    if not _is_all_installed():
        return False
    from jobgauge.cli.sources.recorded import print_final_report

    print_final_report(paths)
    return True


if __name__ == "__main__":
    sys.exit(main())
