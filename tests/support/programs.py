"""Find the programs that tests need, or install them from conda-forge."""

import asyncio
import os
import pwd
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
from filelock import FileLock

AS_ROOT = os.geteuid() == 0


def unprivileged():
    """Popen arguments that drop root, which Postgres refuses to run as."""
    if not AS_ROOT:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def version_text(program, **popen):
    """What `program --version` prints, or "" when the program is missing or broken."""
    try:
        return subprocess.check_output(
            [program, "--version"], text=True, stderr=subprocess.DEVNULL, cwd="/", timeout=60, **popen
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def cache_folder():
    # Root's home is closed to the user that Postgres runs as.
    default = platformdirs.site_cache_dir if AS_ROOT else platformdirs.user_cache_dir
    return Path(os.environ.get("EARLYVOTE_TEST_CACHE") or default("earlyvote-tests")).absolute()


def from_conda_forge(package, version):
    """The bin folder of a conda-forge package, which is installed on first use."""
    prefix = cache_folder() / f"{package}-{version}"
    finished = prefix / ".installed"
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not finished.exists():
                print(f"Installing {package} {version} from conda-forge into {prefix}", file=sys.stderr)
                with ThreadPoolExecutor() as thread:  # The caller may be inside an event loop.
                    thread.submit(asyncio.run, _install(f"{package} {version}.*", prefix)).result()
                finished.touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _install(spec, prefix):
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
