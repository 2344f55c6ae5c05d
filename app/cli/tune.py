"""`earlyvote tune`."""

from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earlyvote.cli import options
from earlyvote.voting.errors import InputError

if TYPE_CHECKING:
    from earlyvote.models.prices import Price
    from earlyvote.review.recordings import Recording
    from earlyvote.review.tuning import ModelRecordings, Tuning


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--job", "job_id", metavar="JOB", help="Tune on this job's audits, or all of it if its rule is fixed."
)
@click.option("--profile", metavar="NAME[@VERSION]", help="Tune on this profile's audits.")
@click.option(
    "--apply", "apply_to", metavar="PROFILE", help="Save the recommendation as this profile's next version."
)
@options.author
@click.option(
    "--max-changed",
    default=0.01,
    show_default=True,
    metavar="SHARE",
    help="The most answers that may differ from the full vote.",
)
@click.option(
    "--n-max",
    type=click.IntRange(min=2),
    metavar="N",
    help="Samples in the full vote.  [default: 20, or what the recordings hold if fewer]",
)
@click.option("--model", metavar="NAME", help="With several models, the strong one.  [default: the dearest]")
@click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="NAME=[IN,]OUT",
    help="A model's USD for a million tokens. One number prices both input and output.",
)
@click.option(
    "--prompt-per-sample", is_flag=True, help="The server bills the prompt for each sample, not each batch."
)
@click.option("--seed", default=0, show_default=True, help="Sets the order in which samples are replayed.")
@click.option(
    "--all", "every_setting", is_flag=True, help="List every setting, not only the best at each cost."
)
@options.as_json
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a self-contained report."
)
def tune(
    files: tuple[Path, ...],
    job_id: str | None,
    profile: str | None,
    apply_to: str | None,
    author: str,
    max_changed: float,
    n_max: int | None,
    model: str | None,
    prices: tuple[str, ...],
    prompt_per_sample: bool,
    seed: int,
    every_setting: bool,
    as_json: bool,
    html: Path | None,
) -> None:
    """Find the cheapest setting that is safe on your questions.

    Replays every rule over recordings made by `earlyvote record`, or over the audits of a job or a
    profile, and buys nothing. With recordings of several models, it also tries asking a cheap one first.
    """
    if sum(map(bool, (files, job_id, profile))) != 1:
        raise InputError(
            "Give recordings made by `earlyvote record`, or --job, or --profile: one of the three."
        )
    if html and html.resolve() in [path.resolve() for path in files]:
        raise InputError(f"--html would overwrite the recordings in {html}.")
    if not files and (n_max or model):
        raise InputError("--n-max and --model are for files. Audits keep their own model and full vote.")
    replaying = {"max_changed": max_changed, "seed": seed, "prompt_per_sample": prompt_per_sample}
    if files:
        found, asked_with = _tune_files(files, prices, model, n_max, replaying)
    else:
        found, asked_with = _tune_stored(job_id, profile, prices, replaying)
    _show(found, as_json=as_json, html=html, every_setting=every_setting)
    if apply_to:
        from earlyvote.backend import open_backend
        from earlyvote.cli.profile_text import saved_text
        from earlyvote.review import profiles

        click.echo(
            saved_text(profiles.apply(open_backend().database, apply_to, found, author, asked_with)),
            err=as_json,
        )


def _tune_files(
    files: tuple[Path, ...],
    prices: tuple[str, ...],
    model: str | None,
    n_max: int | None,
    replaying: dict[str, Any],
) -> tuple["Tuning", dict[str, Any]]:
    """The tuning, and what is known of how its questions were asked."""
    from earlyvote.review import tuning

    strong, *cheap = _priced_models(_load_files(files), prices, model)
    named = model or cheap or strong.recordings[0].model
    return tuning.tune(strong, cheap, reference=n_max, **replaying), {"model": strong.name} if named else {}


def _tune_stored(
    job_id: str | None, profile: str | None, prices: tuple[str, ...], replaying: dict[str, Any]
) -> tuple["Tuning", dict[str, Any]]:
    from earlyvote.backend import open_backend
    from earlyvote.models import jobs
    from earlyvote.review import evidence

    with open_backend().database.read() as connection:
        if job_id:
            stored = evidence.of_job(connection, jobs.find(connection, job_id))
        else:
            stored = evidence.of_profile(connection, profile or "")
    price_of = {model.name: model.price for model in _priced_models(stored.by_model, prices, None)}
    return stored.tune(price_of.get, **replaying), stored.asked_with


def _load_files(files: tuple[Path, ...]) -> dict[str, list["Recording"]]:
    """Each model's recordings. One that names no model takes it from the file name, TASK.MODEL.jsonl.gz."""
    from earlyvote.review.recordings import read_recordings

    by_model: dict[str, list[Recording]] = {}
    for path in files:
        stem = Path(path.name.removesuffix(".gz")).stem
        for recording in read_recordings(path):
            by_model.setdefault(recording.model or stem.partition(".")[2] or stem, []).append(recording)
    return by_model


def _priced_models(
    by_model: dict[str, list["Recording"]], prices: tuple[str, ...], strong: str | None
) -> list["ModelRecordings"]:
    """The models with their prices, the strong one first."""
    from earlyvote.models.catalog import Catalog
    from earlyvote.review.tuning import ModelRecordings

    if strong and len(by_model) == 1:
        by_model = {strong: next(iter(by_model.values()))}
    given = dict(map(_parse_price, prices))
    for name in [*given, *([strong] if strong else [])]:
        if name not in by_model:
            raise InputError(f"The recordings hold no model {name!r}. They hold {', '.join(by_model)}.")
    catalog = Catalog.load()
    models = [
        ModelRecordings(name, recordings, given.get(name) or catalog.resolve(name).price())
        for name, recordings in by_model.items()
    ]

    def strength(model: ModelRecordings) -> tuple[bool, float, float]:
        tokens = [count for recording in model.recordings for count in recording.tokens]
        return (
            model.name == strong,
            model.price.output if model.price else 0,
            sum(tokens) / (len(tokens) or 1),
        )

    return sorted(models, key=strength, reverse=True)


def _show(found: "Tuning", *, as_json: bool, html: Path | None, every_setting: bool) -> None:
    from rich.console import Console

    from earlyvote.tuning_report import html_report
    from earlyvote.tuning_terminal import print_tuning

    if html:
        try:
            html.write_text(html_report(found), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {html}: {error.strerror}.") from error
        click.echo(f"Wrote {html}.", err=True)
    if as_json:
        click.echo(found.model_dump_json(indent=2))
    else:
        print_tuning(found, Console(), every_setting=every_setting)


def _parse_price(text: str) -> tuple[str, "Price"]:
    from earlyvote.models.prices import Price

    name, _, numbers = text.rpartition("=")
    try:
        usd = [float(number) for number in numbers.split(",")]
    except ValueError:
        usd = []
    if not name or len(usd) not in (1, 2) or not all(0 <= number < inf for number in usd):
        raise InputError(f"--price takes NAME=OUT or NAME=IN,OUT in USD for a million tokens, not {text!r}.")
    return name, Price.per_million(usd[0], None, usd[-1])
