"""The rows that a finished question or audit leaves in Postgres."""

import time
from typing import Any

from pydantic_core import to_json

from earlyvote.coordinator.active import Active
from earlyvote.coordinator.state import Walk
from earlyvote.models.ledger import total
from earlyvote.models.messages import Vote
from earlyvote.models.prices import Price
from earlyvote.models.results import Finished
from earlyvote.voting.outcome import Outcome, conclude, matches
from earlyvote.voting.suspicion import LONG_TEXT, suspicions
from earlyvote.voting.tally import Poll
from earlyvote.voting.text import clean

_BY_TOKEN = Price(1, 1, 1)
_NO_SAMPLE = "The job was cut short before this question had a sample."


def answered(active: Active, walk: Walk, poll: Poll, votes: list[Vote], reason: str) -> Finished:
    """`votes` are those that `poll` counted, in the walk's present stage."""
    outcome = _outcome(active, walk, poll, votes)
    copied = any(vote.finish == "copy" for vote in votes)
    status = "unsettled" if copied and outcome.status == "answered" else outcome.status
    winner, fields = poll.winner, bool(active.plan.fields)
    gold = active.plan.reader(walk.prompt.choices).read_value(walk.gold) if walk.gold else None
    row = _row(active, walk, votes) | {
        "status": status,
        "answer": answer_text(outcome),
        "vote": winner,
        "votes": to_json(outcome.votes).decode(),
        "vote_ratio": outcome.ratio,
        "field_ratios": outcome.field_ratios and to_json(outcome.field_ratios).decode(),
        "stop_reason": "copies" if copied else reason,
        "error": None if votes else _NO_SAMPLE,
        "best_slot": outcome.best_slot,
        "gold": gold and clean(gold.shown),
        "correct": None if walk.gold is None else bool(gold and matches(winner, gold.key, fields)),
    }
    identical = copied or (
        len(votes) > 1 and votes[0].length >= LONG_TEXT and len({v.digest for v in votes}) == 1
    )
    finished = Finished(row, walk.audited, suspicions(poll.weakest, status == "unsettled", reason, identical))
    if votes:
        finished.renews = walk.renews[: walk.stage + 1]
        finished.changed_by_vote = winner is not None and not poll.agrees(votes[0].vote)
        finished.correct_single = bool(gold and matches(votes[0].vote, gold.key, fields))
        _compare_costs(finished, active, walk, votes)
    return finished


def failed(active: Active, walk: Walk, votes: list[Vote], error: str) -> Finished:
    return Finished(_row(active, walk, votes) | {"error": clean(error)}, walk.audited)


def audit_end(active: Active, walk: Walk, poll: Poll, votes: list[Vote], error: str | None) -> dict[str, Any]:
    full_vote = None if error else poll.winner
    return {
        "state": "failed" if error else "done",
        "series": walk.path[walk.stage],
        "samples": len(votes),
        "vote": full_vote,
        "answer": None if error else answer_text(_outcome(active, walk, poll, votes)),
        "changed": None if error else full_vote != walk.early_vote,
        "error": error and clean(error),
        "finished_at": time.time(),
    }


def _outcome(active: Active, walk: Walk, poll: Poll, votes: list[Vote]) -> Outcome:
    accepts = active.plan.reader(walk.prompt.choices).accepts if poll.fields else None
    return conclude(poll, [vote.vote for vote in votes], [vote.shown for vote in votes], accepts)


def answer_text(outcome: Outcome) -> str | None:
    answer = outcome.answer
    return answer if answer is None or isinstance(answer, str) else to_json(answer).decode()


def _row(active: Active, walk: Walk, votes: list[Vote]) -> dict[str, Any]:
    paid = walk.passed + votes
    return {
        "job": walk.job,
        "position": walk.position,
        "status": "failed",
        "answer": None,
        "vote": None,
        "votes": "{}",
        "samples": len(paid),
        "vote_ratio": None,
        "field_ratios": None,
        "stop_reason": None,
        "input_tokens": sum(vote.input_tokens for vote in paid),
        "output_tokens": sum(vote.output_tokens for vote in paid),
        "cost": total([vote.cost for vote in paid]),
        "error": None,
        "answered_by": active.plan.stages[walk.stage].model,
        "series": walk.path[walk.stage],
        "counted": len(votes),
        "passed_series": walk.path[0] if walk.stage else None,
        "best_slot": None,
        "gold": None,
        "correct": None,
        "finished_at": time.time(),
    }


def _compare_costs(finished: Finished, active: Active, walk: Walk, votes: list[Vote]) -> None:
    """What the main model alone would have cost, judging by this question's own samples."""
    row, first, settings = finished.row, votes[0], active.plan.settings
    price = active.models[-1].price(settings.service_tier)
    finished.priced = price is not None and row["cost"] is not None
    finished.cost = row["cost"] if finished.priced else row["input_tokens"] + row["output_tokens"]
    rate = price if price and finished.priced else _BY_TOKEN
    prompt = first.prompt_tokens * rate.input
    sample = rate.output * sum(vote.output_tokens for vote in votes) / len(votes)
    prompt_is_shared = any(vote.input_tokens < vote.prompt_tokens for vote in votes)
    finished.cost_single = prompt + sample
    finished.cost_fixed = prompt * (1 if prompt_is_shared else settings.n_max) + sample * settings.n_max
    finished.reused = [vote.bought_at for vote in walk.passed + votes if vote.job != walk.job]
