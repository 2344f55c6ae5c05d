import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from scripts.layout import LITTER, ROOT, lay_out, package_folders

MAY_IMPORT = {
    "voting": [],
    "models": ["voting"],
    "migrations": ["models"],
    "coordinator": ["voting", "models"],
    "workers": ["voting", "models", "coordinator"],
    "review": ["voting", "models"],
}
HEAVY_LIBRARIES = ["celery", "pydantic", "redis", "sqlalchemy"]


def test_the_wheel_holds_every_source_file_and_nothing_else(tmp_path):
    checkout, expected = tmp_path / "checkout", tmp_path / "expected"
    for folder in package_folders().values():
        shutil.copytree(ROOT / folder, checkout / folder, ignore=LITTER)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    expected.mkdir()
    lay_out(expected)

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=checkout, check=True)

    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {str(path.relative_to(expected)) for path in expected.glob("earlyvote/**/*") if path.is_file()}
    assert shipped == sources, "See `packages` and `package-data` in pyproject.toml."


def test_the_import_contracts_refuse_exactly_what_the_rooms_may_not_import(tmp_path):
    """A skeleton package makes every possible import, each from a module of its own."""
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    package = tmp_path / "earlyvote"
    parts = [*MAY_IMPORT, "added_to_app"]
    for part in parts:
        (package / part).mkdir(parents=True)
        (package / part / "__init__.py").touch()
        (package / part / "inner.py").touch()
    (package / "__init__.py").touch()

    forbidden = set()
    for part in parts:
        targets = {f"earlyvote.{other}{tail}": other for other in parts for tail in ("", ".inner")}
        for target, owner in {**targets, "earlyvote": "app", **dict.fromkeys(HEAVY_LIBRARIES)}.items():
            module = f"imports_{target.replace('.', '_')}"
            (package / part / f"{module}.py").write_text(f"import {target}\n")
            if owner is None:
                refused = part == "voting"
            else:
                refused = part in MAY_IMPORT and owner not in [part, *MAY_IMPORT[part]]
            if refused:
                forbidden.add(f"earlyvote.{part}.{module}")

    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert set(re.findall(r"earlyvote\.\w+\.imports_\w+", done.stdout)) == forbidden
    assert done.returncode == 1
    assert "Contracts: 0 kept" in done.stdout
