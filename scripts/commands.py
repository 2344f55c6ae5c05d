"""usage: python scripts/dev.py COMMAND [ARGUMENTS]

  demo    answer the example tickets with a local model; arguments go to `earlyvote run`
  test    run the tests on real Redis and Postgres; arguments go to pytest
  check   lint, check the formatting and the types, and check the imports between rooms
  lock    update requirements.lock from pyproject.toml; arguments go to `uv pip compile`

Each command installs what it needs into .venv.
"""

import shlex
import sys
import tempfile
from pathlib import Path

from environment import BIN, LOCK, PYPROJECT, install, install_tool, run
from layout import ROOT, lay_out

DEMO = (
    "run examples/tickets.csv -o answers.csv --model local:google/flan-t5-base"
    " --choices billing,shipping,technical,account --no-reasoning"
)


def demo(*arguments: str) -> int:
    install("local")
    command = [*shlex.split(DEMO), *arguments]
    program = (BIN / "earlyvote").relative_to(ROOT)
    print(f"$ {program} {shlex.join(command)}", flush=True)
    status = run("earlyvote", *command)
    print(f"\nTo go on with your own files, in {ROOT}:\n  {program} run --help")
    return status


def test(*arguments: str) -> int:
    install("dev", "local")
    # Downloads happen here, so that they do not count against a test's time limit.
    status = run("python", "-m", "tests.support.prepare")
    # More processes than cores: most tests wait on subprocesses.
    return status or run("python", "-m", "pytest", "-n", "4", "--dist", "worksteal", *arguments)


def check(*arguments: str) -> int:
    if arguments:
        sys.exit("check takes no arguments.")
    install("dev", "local")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        lay_out(tree)
        statuses = {
            "ruff check": run("ruff", "check"),
            "ruff format": run("ruff", "format", "--check"),
            "mypy": run("mypy", "--cache-dir", ROOT / ".mypy_cache", cwd=tree),
            "import-linter": run("lint-imports", "--no-cache", cwd=tree),
        }
    failed = [name for name, status in statuses.items() if status]
    print(f"Failed: {', '.join(failed)}." if failed else "All four checks passed.")
    return 1 if failed else 0


def lock(*arguments: str) -> int:
    install_tool("uv")
    scope = ["--universal", "--all-extras", "--python-version=3.11"]
    output = ["--quiet", "--no-annotate", "--custom-compile-command=python scripts/dev.py lock"]
    return run("uv", "pip", "compile", PYPROJECT.name, "-o", LOCK.name, *scope, *output, *arguments)


def main(arguments: list[str]) -> int:
    commands = {command.__name__: command for command in (demo, test, check, lock)}
    if arguments and arguments[0] in commands:
        return commands[arguments[0]](*arguments[1:])
    print(__doc__, end="")
    return 0 if arguments in (["-h"], ["--help"]) else 2
