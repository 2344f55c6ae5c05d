"""The formats, and how a file's name selects one."""

from pathlib import Path

from earlyvote.voting.errors import InputError

MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
FORMATS = tuple(MEDIA_TYPES)
INPUT_FORMATS = (*FORMATS, "txt")

_ALIASES = {"ndjson": "jsonl", "tab": "tsv", "pq": "parquet", "text": "txt"}


def is_standard_stream(path: Path | str) -> bool:
    return str(path) == "-"


def is_device(path: Path | str) -> bool:
    """True for pipes and devices, such as /dev/stdout, which can be neither read twice nor replaced."""
    return Path(path).is_fifo() or Path(path).is_char_device()


def format_name(path: Path | str, format: str | None) -> str:
    name = (format or Path(path).suffix).lower().removeprefix(".")
    return _ALIASES.get(name, name)


def output_format(out: Path | str, format: str | None = None) -> str:
    name = format_name(out, format)
    if not name and (is_standard_stream(out) or is_device(out)):
        return "jsonl"
    if name not in FORMATS:
        endings = ", ".join(f".{each}" for each in FORMATS)
        raise InputError(f"Cannot write {out} as {name or 'a file with no extension'}. Use one of {endings}.")
    return name


def is_flat(out: Path | str, format: str | None = None) -> bool:
    """True where a cell cannot hold an object, so that an object's fields are better given a column each."""
    return output_format(out, format) not in ("jsonl", "json")
