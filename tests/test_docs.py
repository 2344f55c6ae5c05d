"""The README and the docs agree with the repository and the program."""

import re
from pathlib import Path

import pytest

from earlyvote.cli import earlyvote

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [code for kind, code in FENCED.findall(page.read_text(encoding="utf-8")) if kind == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def flags_of(command):
    """A group has those of all its commands."""
    own = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return own.union({"--help"}, *map(flags_of, getattr(command, "commands", {}).values()))


def command_in(arguments):
    command = earlyvote
    for word in arguments.split():
        if not hasattr(command, "commands") or not word.isalpha():
            break
        assert word in command.commands, f"earlyvote {arguments}"
        command = command.commands[word]
    return command


@every_page
def test_every_relative_link_and_anchor_resolves(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@every_page
def test_every_command_exists_and_takes_its_flags(page):
    lines = [line for code in blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()]
    for line in (*lines, *re.findall(r"`([^`]+)`", prose(page))):
        if found := re.search(r"(?:^|exec server )earlyvote (.*)", line):
            assert flags_in(found[1]) <= flags_of(command_in(found[1])), line


@every_page
def test_every_flag_that_stands_alone_belongs_to_some_command(page):
    alone = [span for span in re.findall(r"`([^`]+)`", prose(page)) if span.startswith("--")]
    of_other_programs = {"--upgrade-package", "--formats", "--rows"}
    assert flags_in(" ".join(alone)) - of_other_programs <= flags_of(earlyvote)


def test_the_readmes_python_example_runs():
    (example,) = blocks(ROOT / "README.md", "python")
    names = {}
    exec(example, names)
    assert (names["answer"], names["samples"]) == ("42", 3)
