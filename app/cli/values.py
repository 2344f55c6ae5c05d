"""From flags, and the files that they name, to settings and controls."""

import json
import re
import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from earlyvote.files import read_choices
from earlyvote.models.rows import split_choices
from earlyvote.models.settings import Controls, Settings
from earlyvote.voting.errors import InputError

_FILE_FLAGS = ("schema", "system_file", "template_file")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NAMES = {*Settings.model_fields, *Controls.model_fields, "schema"}
_LABEL_FILES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".xlsx")


def given_values(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings and controls that were given."""
    values = {name: value for name, value in flags.items() if name in _NAMES and value not in (None, ())}
    for name in ("system", "template", "choices"):
        if flags.get(f"{name}_file") and name in values:
            raise InputError(f"Give --{name} or --{name}-file, not both.")
    for name in ("system", "template"):
        if path := flags.get(f"{name}_file"):
            values[name] = _read(path).strip()
    if path := _labels_file(flags):
        labels = read_choices(path, "utf-8")
        values |= {
            "choices": list(labels),
            "descriptions": {label: text for label, text in labels.items() if text},
        }
    elif "choices" in values:
        values["choices"] = split_choices(values["choices"])
    if "vote_fields" in values:
        values["vote_fields"] = split_choices(values["vote_fields"])
    if "schema" in values:
        values["schema"] = _read_schema(values["schema"])
    if "deadline" in values:
        values["deadline"] = parse_deadline(values["deadline"])
    return values


def input_files(file: str, flags: Mapping[str, Any]) -> list[str]:
    """All that a command reads, which no output may overwrite."""
    return [file, *filter(None, [*map(flags.get, _FILE_FLAGS), _labels_file(flags)])]


def _labels_file(flags: Mapping[str, Any]) -> str | None:
    listed = flags.get("choices") or ""
    names_a_file = listed.lower().endswith(_LABEL_FILES) and "," not in listed
    return flags.get("choices_file") or (listed if names_a_file else None)


def parse_duration(text: str) -> float | None:
    parts = re.findall(r"(\d+(?:\.\d+)?)\s*(min|[smhd])\s*|(.)", text.strip().lower())
    if not parts or any(stray for _, _, stray in parts):
        return None
    return sum(float(amount) * _SECONDS[unit] for amount, unit, _ in parts)


def parse_deadline(text: str) -> float:
    """A time of day is the next one, and a time with no zone is local."""
    if seconds := parse_duration(text):
        return time.time() + seconds
    try:
        if clock := re.fullmatch(r"(\d\d?):(\d\d)", text.strip()):
            due = datetime.now().replace(hour=int(clock[1]), minute=int(clock[2]), second=0, microsecond=0)
            return (due if due > datetime.now() else due + timedelta(days=1)).timestamp()
        moment = datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise InputError(
            f"--deadline {text!r} is not a time. Write 90m, 8h, 07:00 or 2030-01-31T07:00."
        ) from None
    if moment <= time.time():
        raise InputError(f"--deadline {text} has already passed.")
    return moment


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None


def _read_schema(path: str) -> Any:
    try:
        return json.loads(_read(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
