"""Verdicts on answers."""

from pydantic import BaseModel, Field, JsonValue

from earlyvote.api.bodies import MAX_REQUEST_ROWS, Body
from earlyvote.api.routing import Caller, TheService, find_job, router
from earlyvote.models.settings import validated
from earlyvote.review.feedback import Verdict, give
from earlyvote.voting.errors import InputError

routes = router("Results")


class Feedback(Body):
    """One verdict beside `job`, or many under `feedback`."""

    job: str
    id: str | int | None = Field(None, description="The question's id.")
    correct: bool | None = None
    correction: JsonValue = Field(None, description="The right answer.")
    comment: str | None = None
    feedback: list[Verdict] | None = Field(None, max_length=MAX_REQUEST_ROWS)


class Stored(BaseModel):
    stored: int


@routes.post("/v1/feedback")
def give_feedback(body: Feedback, service: TheService, caller: Caller) -> Stored:
    """Say that answers are right or wrong. All are stored or none, and a question's latest verdict stands."""
    job = find_job(body.job, service, caller)
    lone = body.model_dump(exclude={"job", "feedback"}, exclude_none=True)
    if lone and body.feedback is not None:
        raise InputError("Give one verdict beside job, or a list under feedback, not both.")
    verdicts = [validated(Verdict, lone)] if body.feedback is None else body.feedback
    return Stored(stored=give(service.backend.database, job, verdicts, caller.name))
