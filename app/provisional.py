"""The leading answers of a job that covers all, which records nothing until its last pass."""

from collections.abc import Mapping

from pydantic_core import to_json
from sqlalchemy import Connection

from earlyvote.coordinator.conclusions import answer_text
from earlyvote.coordinator.state import Series
from earlyvote.models import ledger, samples
from earlyvote.models.jobs import Job
from earlyvote.models.messages import Vote
from earlyvote.models.results import Shown
from earlyvote.models.rows import Row
from earlyvote.voting.outcome import conclude
from earlyvote.voting.tally import Poll


def so_far(connection: Connection, job: Job, rows: Mapping[int, Row]) -> dict[int, Shown]:
    """For those of these unfinished rows that have a sample. They keep an unfinished status."""
    if not (job.controls.covers_all and job.identities and rows):
        return {}
    plan, identities = job.plan, job.identities.split()
    prompts = {position: plan.prompt(row) for position, row in rows.items()}
    keys = {
        at: [plan.reuse_key(job.owner, each, prompt) for each in identities] for at, prompt in prompts.items()
    }
    series = samples.series_for(connection, [key for path in keys.values() for key in path], job)
    stored = samples.votes(connection, list(series.values()))
    found = {}
    for position, path in keys.items():
        for stage, key in zip(plan.stages, path, strict=True):
            if votes := Series(stored[series[key]]).prefix()[: stage.rule.n_max]:
                found[position] = _shown(job, position, stage.model, votes)
    return found


def _shown(job: Job, position: int, model: str, votes: list[Vote]) -> Shown:
    keys = [vote.vote for vote in votes]
    outcome = conclude(Poll(job.plan.fields, keys), keys, [vote.shown for vote in votes])
    return Shown(
        position=position,
        sequence=0,
        status="cancelled" if job.status == "cancelled" else "pending",
        answer=answer_text(outcome),
        votes=to_json(outcome.votes).decode(),
        samples=len(votes),
        vote_ratio=outcome.ratio,
        field_ratios=to_json(outcome.field_ratios).decode() if outcome.field_ratios else None,
        stop_reason=None,
        input_tokens=sum(vote.input_tokens for vote in votes),
        output_tokens=sum(vote.output_tokens for vote in votes),
        cost=ledger.total([vote.cost for vote in votes]),
        error=None,
        answered_by=model,
        correct=None,
        explanation=None,
    )
