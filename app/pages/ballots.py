"""A question's votes and texts, cut to what a page can hold."""

import json
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from earlyvote.review.story import Sample, StageStory, Story
from earlyvote.voting.tally import Poll

_TONES, _MOST_ROUNDS, _MOST_CHIPS, _MOST_FIELDS = 4, 24, 40, 40
_PAGE_OF_TEXT, _LONGEST_TEXT, _SHORTEST_TEXT = 80_000, 1_600, 120


class Vote(NamedTuple):
    label: str | None
    tone: str
    """One answer keeps one colour, through the whole page."""


class Round(NamedTuple):
    """A batch, or with no `number` the rest of the full vote."""

    number: int | None
    votes: list[Vote]
    size: int
    samples: int
    tally: list[tuple[Vote, int]]
    lead: int


class Track(NamedTuple):
    """One tally through time."""

    field: str | None
    votes: list[Vote]
    rounds: list[Round]


class Stage(NamedTuple):
    story: StageStory
    tracks: list[Track]
    room: int
    """Characters for each sample's text."""


class Excerpt(NamedTuple):
    head: str
    skipped: int
    before: str
    read: str
    after: str
    cut: bool


def of_story(story: Story, fields: Sequence[str]) -> list[Stage]:
    texts = sum(len(stage.samples) for stage in story.stages) or 1
    room = max(_SHORTEST_TEXT, min(_LONGEST_TEXT, _PAGE_OF_TEXT // texts))
    full = (story.audit and story.audit.state == "done" and story.audit.samples) or 0
    palettes: list[dict[object, str]] = [{} for _ in range(min(len(fields), _MOST_FIELDS) or 1)]
    stages: list[Stage] = []
    # The stage that answered chooses its colours first: the later one, unless only its audit got there.
    backwards = bool(story.stages and story.stages[-1].counted)
    for stage in story.stages[::-1] if backwards else story.stages:
        audited = full if stage is story.stages[-1] else 0
        tracks = [_track(stage, fields, index, palette, audited) for index, palette in enumerate(palettes)]
        stages.append(Stage(stage, tracks, room))
    return stages[::-1] if backwards else stages


def excerpt(text: str, room: int, start: int | None = None, end: int | None = None) -> Excerpt:
    """About `room` characters: the opening, and the span with what surrounds it. With no span, the ending."""
    if start is None or end is None:
        start = end = len(text)
    if len(text) <= room:
        return Excerpt("", 0, text[:start], text[start:end], text[end:], False)
    quarter = room // 4
    end, begin = min(end, start + room), max(0, start - 2 * quarter)
    head, begin = (text[:quarter], begin) if begin > quarter else ("", 0)
    after = text[end : end + quarter]
    return Excerpt(
        head, begin - len(head), text[begin:start], text[start:end], after, end + quarter < len(text)
    )


def _track(
    stage: StageStory, fields: Sequence[str], index: int, palette: dict[object, str], full: int
) -> Track:
    poll, field = Poll(tuple(fields)), fields[index] if fields else None
    tally, keys = poll.tallies[index], [poll.split(sample.vote)[index] for sample in stage.samples]
    early = keys[: stage.counted]
    for key in [*sorted(dict.fromkeys(early), key=early.count, reverse=True), *keys]:
        if key is not None:
            palette.setdefault(key, f"tone-{min(len(palette), _TONES)}")
    votes = [
        Vote(None, "unread") if key is None else Vote(_label(sample, field), palette[key])
        for key, sample in zip(keys, stage.samples, strict=True)
    ]
    first = dict(reversed(list(zip(keys, votes, strict=True))))
    ends: list[tuple[int | None, int]] = list(enumerate(accumulate(batch.size for batch in stage.batches), 1))
    if full > stage.counted:
        ends.append((None, full))
    rounds, start = [], 0
    for number, end in ends:
        for key in keys[start:end]:
            tally.add(key)
        counts = sorted(
            ((first[key], count) for key, count in tally.counts.items()), key=lambda pair: -pair[1]
        )
        chips = votes[start:end][:_MOST_CHIPS]
        rounds.append(Round(number, chips, end - start, end, counts[:_MOST_CHIPS], tally.top - tally.second))
        start = end
    return Track(field, votes, rounds[-_MOST_ROUNDS:])


def _label(sample: Sample, field: str | None) -> str:
    value = json.loads(sample.shown or "{}").get(field, "(left out)") if field else sample.shown
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
