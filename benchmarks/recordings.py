"""The public recordings in ../shared, read in place, for benchmarks and tests."""

from functools import cache
from pathlib import Path
from typing import Any

from earlyvote.models.prices import Price
from earlyvote.review.recordings import Recording, read_recordings
from earlyvote.review.tuning import Candidate, ModelRecordings, Setting
from earlyvote.voting.rules import OPTION_NAMES, Rule

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "recordings"
ABSENT = f"the public recordings are not in {FOLDER}"
TASKS = {"aime2024": "AIME 2024", "aime2025": "AIME 2025", "gpqa_diamond": "GPQA", "math500": "MATH-500"}
CHEAP, STRONG = "nvidia-nemotron-nano-9b-v2", "metastone-s1-32b"


def models(task: str) -> list[str]:
    if not FOLDER.is_dir():
        raise SystemExit(f"Skipped: {ABSENT}.")
    return sorted(path.name.split(".")[1] for path in FOLDER.glob(f"{task}.*.jsonl.gz"))


@cache
def load(task: str, model: str) -> list[Recording]:
    if model not in models(task):
        raise SystemExit(f"There is no recording of {model} on {task}.")
    return read_recordings(FOLDER / f"{task}.{model}.jsonl.gz")


def priced(task: str, model: str, usd_per_million: float) -> ModelRecordings:
    return ModelRecordings(
        model, load(task, model), Price.per_million(usd_per_million, None, usd_per_million)
    )


def pair(task: str) -> tuple[ModelRecordings, list[ModelRecordings]]:
    """A strong and a cheap model, priced by their sizes."""
    return priced(task, STRONG, 32), [priced(task, CHEAP, 9)]


def pooled(task: str) -> ModelRecordings:
    """Every model's recordings of a task, as if each were a question of its own."""
    return ModelRecordings(task, renumbered([row for model in models(task) for row in load(task, model)]))


def renumbered(rows: list[Recording]) -> list[Recording]:
    return [row.model_copy(update={"id": str(number)}) for number, row in enumerate(rows)]


def setting_of(candidate: Candidate) -> Setting:
    options: dict[str, Any] = candidate.settings
    rule = Rule(options["rule"], options["n_max"], **{name: options.get(name) for name in OPTION_NAMES})
    return Setting(rule, options.get("first"), options.get("first_agree", 3))
