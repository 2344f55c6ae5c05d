"""The source folders as the one package that they install as, for tools that do not run imports."""

import shutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LITTER = shutil.ignore_patterns("__pycache__", ".*", "*~")


def package_folders() -> dict[str, str]:
    with (ROOT / "pyproject.toml").open("rb") as file:
        return dict(tomllib.load(file)["tool"]["setuptools"]["package-dir"])


def lay_out(target: Path) -> None:
    """Copy the source to `target`/earlyvote, with the tools' settings beside it."""
    shutil.copy(ROOT / "pyproject.toml", target)
    for package, folder in package_folders().items():
        shutil.copytree(ROOT / folder, target.joinpath(*package.split(".")), ignore=LITTER)
