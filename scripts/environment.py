"""The checkout's own virtual environment: made on first use, and kept in step with the lock file."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from layout import ROOT

PYPROJECT = ROOT / "pyproject.toml"
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


def run(program: str, *arguments: str | Path, cwd: Path = ROOT, quiet: bool = False) -> int:
    """Run one of the environment's programs as if it were activated, and return the exit status."""
    env = {**os.environ, "PATH": os.pathsep.join([str(BIN), *os.get_exec_path()])}
    output = subprocess.DEVNULL if quiet else None
    with subprocess.Popen([BIN / program, *arguments], cwd=cwd, env=env, stderr=output) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # The program got the same Ctrl-C, and ends in its own way.


def install(*extras: str) -> None:
    """Install the checkout with these extras, unless that is done and nothing has changed since."""
    wanted = hashlib.sha256(PYPROJECT.read_bytes() + LOCK.read_bytes()).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in extras]
    _create()
    if all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return
    target = f".[{','.join(extras)}]"
    print(f"Installing {target} into .venv. The first time takes a few minutes.", flush=True)
    if "local" in extras:
        _prefer_cpu_torch()
    _require("--constraint", LOCK.name, "--editable", target)
    for stamp in stamps:
        stamp.write_text(wanted)


def install_tool(name: str) -> None:
    _create()
    _require(name)


def _create() -> None:
    if shutil.which("pip", path=BIN) and shutil.which("python", path=BIN):
        return
    if subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Could not create .venv: see the message above.")


def _pip(*arguments: str, quiet: bool = False) -> bool:
    options = ["-qq", "--disable-pip-version-check"]
    return run("python", "-m", "pip", "install", *options, *arguments, quiet=quiet) == 0


def _require(*arguments: str) -> None:
    if not _pip(*arguments):
        sys.exit("pip failed: see the message above. To start afresh, delete .venv.")


def _prefer_cpu_torch() -> None:
    """On Linux, PyPI's torch brings gigabytes of CUDA libraries, which are of no use without a GPU."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    pin = re.findall(r"^torch==[\d.]+", LOCK.read_text(), re.MULTILINE)[0]
    cpu_build = ["--no-deps", "--retries=1", f"{pin}+cpu"]
    if not (_pip(*cpu_build, quiet=True) or _pip(*cpu_build, "--index-url", CPU_TORCH_INDEX, quiet=True)):
        print("No CPU build of torch is in reach, so pip takes the default one, of several GB.", flush=True)
