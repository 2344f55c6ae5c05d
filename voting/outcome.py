"""Turning a finished poll into the answer that a person sees."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from earlyvote.voting.tally import Poll, Verdict


class Outcome(NamedTuple):
    status: Verdict
    answer: Any
    votes: dict[Any, Any]
    """Counts by answer, commonest first; with fields, one such table a field."""
    ratio: float
    field_ratios: dict[str, float] | None
    best_slot: int | None
    """The first of the samples that agree most with the answer."""


def conclude(
    poll: Poll, keys: Sequence[Any], shown: Sequence[Any], accepts: Callable[[object], bool] | None = None
) -> Outcome:
    """`keys` are the votes in `poll`, and `shown` the same votes as their samples spelled them."""
    if poll.weakest.verdict == "no_answer":
        return Outcome("no_answer", None, {}, 0.0, None, None)
    if poll.fields:
        return _conclude_fields(poll, keys, shown, accepts)
    tally = poll.tallies[0]

    def commonest_spelling(vote: Any) -> Any:
        spellings = [spelling for key, spelling in zip(keys, shown, strict=True) if key == vote]
        return max(spellings, key=spellings.count)

    votes = _count_spellings(tally.counts, commonest_spelling)
    answer = commonest_spelling(tally.leader)
    best = list(zip(keys, shown, strict=True)).index((tally.leader, answer))
    return Outcome(tally.verdict, answer, votes, tally.ratio, None, best)


def _conclude_fields(
    poll: Poll, keys: Sequence[Any], shown: Sequence[Any], accepts: Callable[[object], bool] | None
) -> Outcome:
    parts = [poll.split(key) for key in keys]
    objects: list[dict[str, Any]] = [json.loads(text) if text else {} for text in shown]
    leaders = [tally.leader for tally in poll.tallies]
    agreement = [sum(a == b for a, b in zip(part, leaders, strict=True)) for part in parts]
    best = agreement.index(max(agreement))
    answer = dict(objects[best])
    votes = {}
    for index, (field, tally) in enumerate(zip(poll.fields, poll.tallies, strict=True)):
        holders = {part[index]: sample for part, sample in reversed(list(zip(parts, objects, strict=True)))}
        if field in holders[tally.leader]:
            answer[field] = holders[tally.leader][field]
        else:
            answer.pop(field, None)
        spellings = {key: _spell(sample.get(field, "")) for key, sample in holders.items()}
        votes[field] = _count_spellings(tally.counts, spellings.__getitem__)
    settled = all(tally.verdict == "answered" for tally in poll.tallies) and (not accepts or accepts(answer))
    ratios = {field: tally.ratio for field, tally in zip(poll.fields, poll.tallies, strict=True)}
    return Outcome("answered" if settled else "unsettled", answer, votes, min(ratios.values()), ratios, best)


def _count_spellings(counts: dict[Any, int], spell: Callable[[Any], Any]) -> dict[Any, int]:
    votes: dict[Any, int] = {}
    for key, count in sorted(counts.items(), key=lambda item: -item[1]):
        spelling = spell(key)
        votes[spelling] = votes.get(spelling, 0) + count
    return votes


def _spell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def matches(vote: str | None, gold: str, by_field: bool) -> bool:
    """Whether a vote equals a gold vote. An object is judged on the fields that both name."""
    if vote is None or not by_field:
        return vote == gold
    given, wanted = json.loads(vote), json.loads(gold)
    return all(given[field] == wanted[field] for field in given.keys() & wanted.keys())
