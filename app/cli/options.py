"""The flags that several commands share. A flag that is not given is None, so that a profile can set it."""

import getpass
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
_KINDS = ["auto", "number", "choice", "boolean", "math", "text", "json"]
_CHECKS = ["unreadable", "disagreement", "failures", "copies", "cascade"]


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _flag(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, is_flag=True, default=None, help=help)


def _value(name: str, kind: Any, metavar: str | None, help: str, **more: Any) -> Callable[[F], F]:
    return click.option(*name.split(), type=kind, metavar=metavar, help=help, **more)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "command line"


model = together(
    _value("--model -m", str, "M", "A model in earlyvote.toml, one at OPENAI_BASE_URL, or local:ORG/NAME."),
    _value(
        "--first", str, "MODEL", "A cheaper model that votes first; its answer stands if it is unanimous."
    ),
    _value("--first-agree", int, "N", "How many of the cheap model's samples must agree.  [3]"),
)
asking = together(
    _value("--kind", click.Choice(_KINDS), None, "What kind of answer to read.  [auto]"),
    _value("--choices", str, "A,B,C", "The labels to choose from, or a file of them."),
    _value("--choices-file", click.Path(), "FILE", "The labels, with descriptions, from a file."),
    _value("--schema", click.Path(), "FILE", "A JSON Schema of the fields to extract."),
    _value("--vote-fields", str, "A,B", "Vote on only these fields of the schema."),
    _value("--system", str, "TEXT", "A system prompt."),
    _value("--system-file", click.Path(), "FILE", "The system prompt, from a file."),
    _value("--template", str, "TEXT", "The prompt, with {column} for a row's values."),
    _value("--template-file", click.Path(), "FILE", "The template, from a file."),
    _flag(
        "--reasoning/--no-reasoning", help="Ask for reasoning first, or for the answer alone.  [reasoning]"
    ),
    _flag("--instruction/--no-instruction", help="Add the default instruction, or nothing.  [instruction]"),
    _value("--temperature", float, "T", "The sampling temperature.  [0.7]"),
    _value("--max-tokens", int, "N", "The most tokens in one sample."),
    _value("--seed", int, "N", "A sampling seed; each slot adds its number."),
    _value("--service-tier", str, "TIER", "The provider's service tier, such as flex."),
)
rule = together(
    _value("--rule", click.Choice(["lead", "ratio", "flip", "beta", "fixed"]), None, "When to stop.  [lead]"),
    _value("--n-max", int, "N", "The most samples a question.  [20]"),
    _value("--n-min", int, "N", "The fewest samples a question.  [ratio: 3]"),
    _value("--batch-delta", int, "N", "The size of each batch after the first.  [ratio: 2]"),
    _value("--lead", int, "N", "lead: stop when the leader is this far ahead.  [3]"),
    _value("--tau", float, "X", "ratio: stop when the leader has this share.  [0.65]"),
    _value("--risk", float, "X", "flip: stop when the chance of being caught is under this.  [0.01]"),
    _value("--confidence", float, "X", "beta: stop when this sure of the leader.  [0.95]"),
    _value("--give-up-after", int, "N", "Stop at N samples if no vote has repeated."),
)
auditing = together(
    _value("--audit", float, "FRACTION", "The share sampled on to the full vote.  [0.01, at most 500]"),
    _value("--audit-samples", int, "N", "The size of an audit's full vote.  [--n-max]"),
    _value("--max-changed", float, "X", "Pause if --first changes more of the answers than this.  [0.01]"),
)
settings = together(model, asking, rule, auditing)
profile = _value("--profile", str, "NAME", "Start from this profile's settings.")
concurrency = _value("--concurrency", int, "N", "The most calls in flight.  [found by itself]")
ignore = _value("--ignore", click.Choice(_CHECKS), None, "Go on past this check's pause.", multiple=True)
controls = together(
    _value("--budget", float, "USD", "The most that the job may spend."),
    _flag("--cover-all", help="Within the budget, buy every row one sample before any gets a second."),
    _value("--deadline", str, "WHEN", "Cover all rows, and finish by then: 90m, 8h, 07:00 or an ISO time."),
    _value("--priority", int, "N", "Higher goes first, from -100 to 100.  [0]"),
    concurrency,
    _value("--ahead", int, "N", "Keep up to N further samples in flight: sooner, but dearer.  [0]"),
    ignore,
)
reading = together(
    _value("--format", str, "NAME", "The input's format, if its extension does not say."),
    _value("--encoding", str, "NAME", "The input's encoding.  [utf-8]", default="utf-8"),
    _value("--sheet", str, "NAME", "The workbook's sheet."),
)
columns = together(
    *(
        _value(f"--{role}-column", str, "NAME", f"The column to read as {role}.")
        for role in ("question", "id", "choices", "gold")
    )
)
fresh = click.option("--fresh", is_flag=True, help="Buy new samples, even where some are stored.")
writing = together(
    click.option(
        "--output",
        "-o",
        "out",
        metavar="OUT",
        help="The results file; its extension sets the format.  [standard output]",
    ),
    _value("--output-format", str, "NAME", "The format of OUT, if its extension does not say."),
    click.option("--explain", is_flag=True, help="Add a winning sample's text to each result."),
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
review_out = click.option(
    "--review-out", metavar="FILE", help="Also write the unsettled and suspicious rows, for people to judge."
)
author = click.option("--author", default=_user_name, metavar="NAME", help="Who says so.  [your user name]")
