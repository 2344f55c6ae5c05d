"""One question, and what a reviewer does with it."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from earlyvote.api.errors import AsciiJson, as_refusal
from earlyvote.backend import Backend
from earlyvote.models.jobs import Job
from earlyvote.models.settings import validated
from earlyvote.pages import ballots
from earlyvote.pages.formats import clip
from earlyvote.pages.queue import Place, ThePlace
from earlyvote.pages.responses import redirect, render
from earlyvote.pages.routing import TheBackend, TheJob, router
from earlyvote.review import decisions, feedback, queue
from earlyvote.review.feedback import Verdict
from earlyvote.review.story import NoSuchQuestion, Story, story
from earlyvote.voting.errors import InputError

routes = router()
_QUESTION = "/jobs/{job_id}/questions/{position}"
_UP_NEXT = 5


class Filled(BaseModel):
    verdict: Literal["right", "wrong"]
    correction: str = ""
    comment: str = ""
    seen: list[str] = []
    """The open reasons that the page showed."""


@routes.get(_QUESTION)
def show_question(
    request: Request, backend: TheBackend, job: TheJob, position: int, place: ThePlace
) -> Response:
    return _page(request, backend, job, position, place)


@routes.get(f"{_QUESTION}/story.json")
def export_story(backend: TheBackend, job: TheJob, position: int) -> Response:
    return AsciiJson(_story(backend, job, position).model_dump())


@routes.get(f"{_QUESTION}/stages/{{stage}}/samples/{{slot}}")
def whole_sample(backend: TheBackend, job: TheJob, position: int, stage: int, slot: int) -> Response:
    stages = enumerate(_story(backend, job, position).stages)
    texts = {(index, sample.slot): sample.text for index, each in stages for sample in each.samples}
    if (stage, slot) not in texts:
        raise NoSuchQuestion("The question has no such sample.")
    return PlainTextResponse(texts[stage, slot])


@routes.post(f"{_QUESTION}/verdict")
def give_verdict(
    request: Request,
    backend: TheBackend,
    job: TheJob,
    position: int,
    place: ThePlace,
    form: Annotated[Filled, Form()],
) -> Response:
    question, name = str(_story(backend, job, position).id), request.state.token.name
    correction = form.correction.strip() if form.verdict == "wrong" else ""
    said = {"correction": correction} if correction else {"correct": form.verdict == "right"}
    try:
        verdict = validated(Verdict, {"id": question, "comment": form.comment, **said})
        if form.seen:
            decisions.decide(backend.database, job, verdict, name, form.seen)
        else:
            feedback.give(backend.database, job, [verdict], name)
    except InputError as error:
        return _page(request, backend, job, position, place, form, error)
    stored = _story(backend, job, position).feedback[0]
    done = "confirmed" if stored.correct else "corrected" if stored.correction else "marked wrong"
    target = place.url("review", "next") if place.after else place.url("jobs", job.id, "questions", position)
    return redirect(request, target, f"Question {clip(question, 40)} {done}.")


@routes.post(f"{_QUESTION}/buy")
def buy_the_rest(
    request: Request, backend: TheBackend, job: TheJob, position: int, place: ThePlace
) -> Response:
    purchase = decisions.buy_remaining(backend.database, job, _story(backend, job, position).position)
    if purchase.buying:
        backend.wake()
    return redirect(request, place.url("jobs", job.id, "questions", position), purchase.message)


def _story(backend: Backend, job: Job, position: int) -> Story:
    with backend.database.read() as connection:
        return story(connection, job, position)


def _page(
    request: Request,
    backend: Backend,
    job: Job,
    position: int,
    place: Place,
    filled: Filled | None = None,
    problem: InputError | None = None,
) -> Response:
    """With `problem`, the form comes back as it was filled in."""
    told = _story(backend, job, position)
    with backend.database.read() as connection:
        up_next = queue.page(connection, place.wanted, place.after, _UP_NEXT).items if place.after else []
    return render(
        request,
        "question",
        as_refusal(problem).status_code if problem else 200,
        job=job,
        story=told,
        stages=ballots.of_story(told, job.plan.fields),
        excerpt=ballots.excerpt,
        place=place,
        up_next=up_next,
        filled=filled,
        problem=problem,
    )
