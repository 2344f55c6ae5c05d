"""OpenAI's chat endpoint: a changed base URL is all it takes to vote."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from earlyvote import actions
from earlyvote.api import intake
from earlyvote.api.bodies import Options
from earlyvote.api.chat_request import ChatRequest
from earlyvote.api.errors import NO_RETRY, AsciiJson, Refusal, as_refusal
from earlyvote.api.results import read_page
from earlyvote.api.routing import Caller, Service, TheService, router
from earlyvote.backend import Backend
from earlyvote.models import ledger
from earlyvote.models.jobs import Conflict, Job
from earlyvote.models.settings import Settings, validated
from earlyvote.models.tokens import Token

routes = router("OpenAI")
GIVE_UP_AFTER = 6
# OpenAI's clients send a request again after 408, 409, 429 and 5xx, and each try would be paid for.
_UPSTREAM_FAILED, _UNREADABLE = 424, 422
_SHOWN = ("status", "answer", "votes", "vote_ratio", "field_ratios", "samples", "stop_reason", "answered_by")


@routes.get("/v1/models")
def list_models(service: TheService) -> dict[str, Any]:
    """The models that a request may name."""
    return {"object": "list", "data": [_model(alias) for alias in service.offered()]}


@routes.get("/v1/models/{model:path}")
def get_model(model: str, service: TheService) -> dict[str, Any]:
    service.check_offered(model, "model", status=404)
    return _model(model)


def _model(alias: str) -> dict[str, Any]:
    return {"id": alias, "object": "model", "created": 0, "owned_by": "earlyvote"}


@routes.post("/v1/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def create_chat_completion(
    body: ChatRequest, request: Request, service: TheService, caller: Caller
) -> Response:
    """The reply is a winning sample's text, `usage` counts every sample, and `earlyvote` holds the vote."""
    job = await run_in_threadpool(_submit, service, caller, body)
    waits = [
        asyncio.create_task(service.watch.wait(job, 0, None)),
        asyncio.ensure_future(request.receive()),  # Once the body is read, only a disconnection comes.
    ]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
    try:
        completion = await run_in_threadpool(_completion, service.backend, job)
    except Exception as error:
        refusal = as_refusal(error)
        refusal.headers = NO_RETRY | {"x-request-id": job.id}
        raise refusal from None
    headers = {"x-request-id": job.id}
    if not body.stream:
        return AsciiJson(completion, headers=headers)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    return Response(_events(completion, with_usage), headers=headers, media_type="text/event-stream")


def _submit(service: Service, caller: Token, body: ChatRequest) -> Job:
    options = body.earlyvote or Options()
    wanted = intake.prepare(service, caller, options, body.values(), fresh=True)
    settings = wanted.settings
    if (
        settings.give_up_after is None
        and "give_up_after" not in options.given()
        and settings.n_max > GIVE_UP_AFTER
    ):
        wanted = replace(
            wanted, settings=validated(Settings, settings.model_dump() | {"give_up_after": GIVE_UP_AFTER})
        )
    return intake.submit_alone(service.backend, wanted, {"messages": body.messages})


def _completion(backend: Backend, job: Job) -> dict[str, Any]:
    result = _winner(backend, job)
    with backend.database.read() as connection:
        bought = [
            line for line in ledger.spent(connection, job.number) if line.purpose not in ("audit", "warmup")
        ]
    prompt, output = sum(line.input_tokens for line in bought), sum(line.output_tokens for line in bought)
    message = {"role": "assistant", "content": result["explanation"], "refusal": None}
    return {
        "id": f"chatcmpl-{job.id}",
        "object": "chat.completion",
        "created": int(job.created_at),
        "model": job.plan.settings.model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": {"cached_tokens": sum(line.cached_tokens for line in bought)},
        },
        "earlyvote": {
            "job": job.id,
            "id": result["id"],
            **{name: result[name] for name in _SHOWN if name in result},
            "cost": ledger.total([line.cost for line in bought]),
        },
    }


def _winner(backend: Backend, job: Job) -> dict[str, Any]:
    page = read_page(backend, job, 0, 1, explain=True)
    if not page["results"]:
        # Nobody will come back for this job, so it must not go on spending.
        with suppress(Conflict):
            actions.cancel(backend, job)
        if page["status"] == "paused":
            raise Refusal(_UPSTREAM_FAILED, f"The vote could not go on. {page['pause_cause']}", "paused")
        why = "was cancelled" if page["status"] == "cancelled" else "was given up, as the server is stopping"
        raise Refusal(_UPSTREAM_FAILED, f"The vote {why}.", "cancelled")
    result: dict[str, Any] = page["results"][0]
    if result["status"] == "failed":
        raise Refusal(_UPSTREAM_FAILED, f"The model failed. {result['error']}", "failed")
    if result["status"] == "no_answer":
        why = result["error"] or (
            f"None of {result['samples']} samples had an answer that could be read. Ask for a last line such "
            "as 'Answer: ...', set kind or choices under earlyvote, or raise the token limit."
        )
        raise Refusal(_UNREADABLE, why, "no_answer")
    return result


def _events(completion: dict[str, Any], with_usage: bool) -> str:
    """No sample is known to win until the vote has ended, so the whole text comes in one chunk."""
    shared = {name: completion[name] for name in ("id", "created", "model")}
    shared |= {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})
    text = completion["choices"][0]["message"]["content"]
    chunks = [
        {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": None}]},
        {
            "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}],
            "earlyvote": completion["earlyvote"],
        },
        *([{"choices": [], "usage": completion["usage"]}] if with_usage else []),
    ]
    return "".join(f"data: {json.dumps(shared | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
