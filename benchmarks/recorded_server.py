"""A loopback model server that deals out the public recordings, and `earlyvote run` beside it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import recordings
from earlyvote.review.recordings import Recording
from tests.support.model_server import Call, ModelServer, completion
from tests.support.site import Site

Row = dict[str, Any]


def questions(task: str, order: int, model: str | None = None) -> list[Row]:
    """Each `order` is another shuffle. With `model`, its recording is dealt whoever is asked."""
    return [
        {
            "id": f"{row.id}/{model}/{order}",
            "question": f"Recorded: {task} {row.id} {order} {model or ''}".strip(),
            "gold": row.gold,
            "task": task,
        }
        for row in recordings.load(task, model or recordings.STRONG)
    ]


def deal(call: Call) -> dict[str, Any]:
    task, question, order, *pinned = call.prompt.rpartition("Recorded: ")[2].split()
    model = pinned[0] if pinned else call.model
    recording = _by_id(task, model)[question]
    deck = list(range(len(recording.answers)))
    random.Random(f"{model} {question} {order}").shuffle(deck)
    hand = deck[call.dealt : call.dealt + call.n]
    body = completion(call, [_text(card, recording.answers[card]) for card in hand])
    output = sum(recording.tokens[card] for card in hand)
    body["usage"] |= {"completion_tokens": output, "total_tokens": body["usage"]["prompt_tokens"] + output}
    return body


@contextmanager
def recorded_site(honours_n: bool = True) -> Iterator[tuple[Site, ModelServer]]:
    """An empty home, with the two models of the cascade priced by their sizes."""
    with (
        TemporaryDirectory() as folder,
        ModelServer(deal, honours_n=honours_n) as server,
        Site(folder, server.url) as site,
    ):
        entry = 'name = "{0}"\nusd_per_million_input = {1}\nusd_per_million_output = {1}'.format
        site.configure(cheap=entry(recordings.CHEAP, 0.9), strong=entry(recordings.STRONG, 3.2))
        yield site, server


@cache
def _by_id(task: str, model: str) -> dict[str, Recording]:
    return {row.id: row for row in recordings.load(task, model)}


def _text(card: int, answer: str | None) -> str:
    ending = "I could not finish this one." if answer is None else f"Answer: {answer}"
    return f"Attempt number {card} at the problem follows.\n{ending}"
