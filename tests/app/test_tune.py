import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from benchmarks import recordings
from earlyvote import charts
from earlyvote.cli.tune import tune
from earlyvote.review.recordings import Recording, write_recordings
from earlyvote.voting.errors import InputError


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EARLYVOTE_CONFIG", raising=False)


def recorded(name, questions=30, **extras):
    rows = [Recording(id=str(at), answers=["a"] * 6, tokens=[10] * 6, **extras) for at in range(questions)]
    write_recordings(name, rows)
    return name


def run(*arguments):
    return CliRunner().invoke(tune, list(map(str, arguments)), catch_exceptions=False).stdout


def as_json(*arguments):
    return json.loads(run(*arguments, "--json"))


def test_the_terminal_shows_the_conclusion_first_then_the_command_table_and_curve():
    shown = run(recorded("dev.gpt-4.1.jsonl.gz", gold="a"), "--max-changed", 0.1)
    parts = ["Use lead 1", "--model gpt-4.1 --rule lead --lead 1 --n-max 6", "not pay", "Batches", "└──"]
    assert shown.startswith(parts[0])
    assert sorted(parts, key=shown.index) == parts


def test_with_too_few_questions_the_json_recommends_nothing_and_says_how_many_more():
    found = as_json(recorded("dev.jsonl"))
    assert (found["recommended"], found["more_questions_needed"], found["reference"]) == (None, 269, 6)
    assert found["best_estimate"]["certified"] is False


def test_the_dearest_model_is_the_strong_one_unless_another_is_named(tmp_path):
    entry = "[models.{}]\nusd_per_million_input = 1\nusd_per_million_output = {}\n"
    (tmp_path / "earlyvote.toml").write_text(entry.format("small", 1) + entry.format("big", 5))
    files = recorded("dev.small.jsonl"), recorded("other.jsonl", model="big")
    assert as_json(*files)["model"] == "big"
    assert as_json(*files, "--model", "small")["model"] == "small"
    assert as_json(*files, "--price", "small=1,9")["full_vote"]["usd_per_question"] == pytest.approx(540e-6)


def test_the_report_is_self_contained_and_keeps_a_model_name_as_text(tmp_path):
    name = '<script src="x">[/bold]'
    files = recorded("a.jsonl", model="big", gold="a"), recorded("b.jsonl", model=name)
    shown = run(*files, "--price", "big=9", "--price", f"{name}=1", "--max-changed", 0.1, "--html", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert name in shown
    assert not re.search(r"<script|<link|<img|url\(|@import", page)
    drawings = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.DOTALL)]
    assert len(drawings) == 2
    assert all(
        word in "".join(svg.itertext()) for svg in drawings for word in ("recommended", "current", name)
    )


@pytest.mark.parametrize("shares", [[0.0], [1.0], [0.5, 0.5], [0.0, 1.0], [0.9791, 0.9825]])
def test_an_axis_holds_every_value_within_0_to_100_percent(shares):
    axis = charts.share_axis("Share", shares)
    assert all(-1e-9 <= axis.place(share) <= 1 + 1e-9 for share in shares)
    assert 0 <= axis.ticks[0] < axis.ticks[-1] <= 1 + 1e-9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--price", "dev"], "--price takes NAME=OUT"),
        (["--price", "dev=nan"], "--price takes NAME=OUT"),
        (["--price", "deb=1"], "no model 'deb'. They hold dev"),
        (["--n-max", "20"], "the most is 6"),
        (["--html", "dev.jsonl"], "would overwrite"),
        (["--html", "nowhere/r.html"], "Cannot write"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run(recorded("dev.jsonl", 2), *arguments)


def test_the_command_is_light_to_import():
    program = "import sys, earlyvote.cli.tune; print({'numpy', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.skipif(not recordings.FOLDER.is_dir(), reason=recordings.ABSENT)
@pytest.mark.parametrize(("task", "limit", "pays"), [("math500", 0.01, True), ("gpqa_diamond", 0.02, False)])
def test_a_cascade_is_recommended_on_math500_and_not_on_gpqa(task, limit, pays):
    files = [
        recordings.FOLDER / f"{task}.{model}.jsonl.gz" for model in (recordings.CHEAP, recordings.STRONG)
    ]
    prices = ["--price", f"{recordings.CHEAP}=9", "--price", f"{recordings.STRONG}=32"]
    found = as_json(*files, *prices, "--max-changed", limit)
    assert ("--first" in found["recommended"]["flags"]) is pays
    assert ("No cascade pays" in " ".join(found["conclusions"])) is not pays
