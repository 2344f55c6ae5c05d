"""Voting by field against voting on the whole object, on simulated invoices, through `earlyvote run`."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from tests.support.model_server import Call, ModelServer
from tests.support.site import Ran, Site

SCHEMA = Path(__file__).resolve().parents[1] / "examples" / "invoice.schema.json"
BY_FIELD, WHOLE = ("--schema", str(SCHEMA)), ("--kind", "json")
RIGHT, TARGET = 0.85, 0.95


def invoice(number: int, slip: int = 0) -> dict[str, Any]:
    """Each `slip` above 0 is another wrong reading of every field."""
    return {
        "number": f"{number + slip:05}",
        "vendor": f"Vendor {number + slip}",
        "date": f"2026-03-{(number + slip) % 28 + 1:02}",
        "currency": ["USD", "EUR", "GBP", "CNY"][(number + slip) % 4],
        "total": number + slip + 0.5,
    }


def invoices(count: int) -> list[dict[str, Any]]:
    return [{"question": f"Invoice {number}", "gold": invoice(number)} for number in range(count)]


def extractor(right: float, slips: int = 1) -> Callable[[Call], list[str]]:
    """A model that reads each field right with this chance, and else makes one of `slips` mistakes."""

    def sample(number: int, turn: int) -> str:
        dice = random.Random(f"{number} {turn}")
        slipped = {field: 0 if dice.random() < right else dice.randint(1, slips) for field in invoice(0)}
        return json.dumps({field: invoice(number, slip)[field] for field, slip in slipped.items()})

    return lambda call: [sample(int(call.prompt.split()[-1]), call.dealt + turn) for turn in range(call.n)]


def run(count: int, slips: int, flags: tuple[str, ...]) -> Ran:
    with (
        TemporaryDirectory() as folder,
        ModelServer(extractor(RIGHT, slips)) as server,
        Site(folder, server.url) as site,
    ):
        return site.run(invoices(count), "--audit", "0", *flags)


def wholly_right(ran: Ran) -> float:
    """Judged here, apart from the product's own `correct`."""
    answers = (json.loads(answer) if isinstance(answer, str) else answer for answer in ran.answers)
    return fmean(answer == invoice(number) for number, answer in enumerate(answers))


def main() -> None:
    print("| wrong values a field | vote | wholly right | samples |\n|---|---|---|---|")
    votes = {"one sample": (*BY_FIELD, "--rule", "fixed", "--n-max", "1"), "whole": WHOLE, "field": BY_FIELD}
    shares = {}
    for slips in (1, 3):
        for name, flags in votes.items():
            ran = run(1000, slips, flags)
            shares[slips, name], samples = wholly_right(ran), fmean(row["samples"] for row in ran.rows)
            print(f"| {slips} | {name} | {shares[slips, name]:.1%} | {samples:.1f} |")
    if min(shares[1, "field"], shares[3, "field"]) < TARGET:
        sys.exit(f"Voting by field missed the target of {TARGET:.0%}.")


if __name__ == "__main__":
    main()
