"""Where results go: checked before a job starts, and replaced whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from earlyvote.files.formats import is_device, is_standard_stream, output_format
from earlyvote.files.streams import stream_table
from earlyvote.voting.errors import InputError


def check_output(out: Path | str, inputs: Iterable[Path | str] = (), *, format: str | None = None) -> None:
    """Raise now whatever would keep the results from being written later."""
    with _explained(out):
        if not is_standard_stream(out) and Path(out).is_dir():
            raise InputError(f"{out} is a folder. Name a file, such as {Path(out) / 'answers.jsonl'}.")
        if not is_standard_stream(out) and any(_same_file(Path(out), source) for source in inputs):
            raise InputError(f"{out} is also an input file, and would be overwritten. Choose another name.")
        output_format(out, format)
        if is_standard_stream(out) or is_device(out):
            return
        target = Path(os.path.realpath(out))
        if not target.parent.is_dir():
            raise InputError(
                f"Cannot write {out}: the folder {target.parent} does not exist. Create it first."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {out}: the file is read-only. Choose another name.")
        probe = _scratch_beside(target)
        probe.touch(exist_ok=False)
        probe.unlink()


def write_table(
    out: Path | str,
    columns: Sequence[str],
    records: Iterable[Mapping[str, Any]],
    *,
    format: str | None = None,
) -> int:
    """Write `columns` of each record to a file, or to standard output for "-". Returns the number of rows."""
    format = output_format(out, format)
    count = 0

    def counted() -> Iterator[Mapping[str, Any]]:
        nonlocal count
        for record in records:
            count += 1
            yield record

    with _explained(out), _destination(out) as file:
        if format == "xlsx":
            from earlyvote.files.xlsx import write_sheet

            write_sheet(file, columns, counted())
        elif format == "parquet":
            from earlyvote.files.parquet import write_parquet

            write_parquet(file, columns, counted())
        else:
            file.writelines(stream_table(columns, counted(), format))
    return count


def passthrough_names(input_columns: Iterable[str], result_columns: Iterable[str]) -> dict[str, str]:
    """The output name of every input column: its own, or with `input_` in front where a result has that."""
    names = {column: column for column in input_columns}
    reserved = {column.strip().casefold() for column in result_columns}
    taken = reserved | {column.strip().casefold() for column in names}
    for column in names:
        if column.strip().casefold() in reserved:
            name = f"input_{column.strip()}"
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
            names[column] = name
    return names


@contextmanager
def _destination(out: Path | str) -> Iterator[IO[bytes]]:
    if is_standard_stream(out):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_device(out):
        with open(out, "wb") as file:
            yield file
    else:
        with _replacing(Path(os.path.realpath(out))) as replacement:
            yield replacement


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    scratch = _scratch_beside(target)
    try:
        with scratch.open("xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _explained(out: Path | str) -> Iterator[None]:
    try:
        yield
    except ConnectionError:  # a closed pipe, or the source of the records: not the file's fault
        raise
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror or error}.") from error


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


def _same_file(out: Path, source: Path | str) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if is_standard_stream(source) else os.stat(source)
        return out.is_file() and os.path.samestat(out.stat(), status)
    except (OSError, ValueError):
        return False
