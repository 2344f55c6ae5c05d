"""The unmodified openai client against the server."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from pydantic import BaseModel

from tests.support.model_server import answer_after_arrow, completion, error
from tests.support.serving import Serving, serving
from tests.support.site import wait_until

BILLED = []


async def script(call):
    if "hang" in call.prompt:
        await asyncio.sleep(100)
    if "too long" in call.prompt:
        return error(400, "This model's maximum context length is 8 tokens.", code="context_length_exceeded")
    if call.model == "broke":
        return error(429, "You exceeded your current quota.", code="insufficient_quota")
    if "response_format" in call.body:
        texts = [json.dumps({"total": 12.5}, indent=call.dealt + n) for n in range(call.n)]
    else:
        texts = answer_after_arrow(call)
    BILLED.append(reply := completion(call, texts))
    return reply


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(
        tmp_path_factory.mktemp("chat"), "--model", "org/cheap", script=script, m="", broke=""
    ) as made:
        made.key = made.token("chat")
        yield made


@pytest.fixture
def client(server):
    BILLED.clear()
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key) as made:
        yield made


def chat(client, text, model="m", vote=None, **options):
    messages = [{"role": "user", "content": text}]
    extra = {"earlyvote": {"audit": 0} | (vote or {})}
    return client.chat.completions.create(model=model, messages=messages, extra_body=extra, **options)


def jobs(server):
    return server.http(server.key).get("/v1/jobs?limit=200").json()["jobs"]


def test_the_reply_is_a_winning_sample_and_usage_is_the_true_total(client):
    reply = chat(client, "sum => 1,2,2,2,2")
    assert reply.choices[0].message.content == "Working through it.\nAnswer: 2"
    vote = reply.earlyvote
    assert (vote["answer"], vote["votes"], vote["vote_ratio"]) == ("2", {"2": 4, "1": 1}, 0.8)
    for count in ("prompt_tokens", "completion_tokens", "total_tokens"):
        assert getattr(reply.usage, count) == sum(bill["usage"][count] for bill in BILLED)
    verdict = {"job": vote["job"], "id": vote["id"], "correct": True}
    assert client.post("/feedback", body=verdict, cast_to=object) == {"stored": 1}


def test_the_same_request_again_buys_new_samples(server, client):
    chat(client, "again => 1"), chat(client, "again => 1")
    assert server.model.sold["m", "again => 1"] == 6


def test_a_stream_gives_the_text_the_vote_and_the_usage(client):
    chunks = list(chat(client, "stream => 7", stream=True, stream_options={"include_usage": True}))
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]) == "Let me think.\nAnswer: 7"
    )
    assert (chunks[-2].choices[0].finish_reason, chunks[-2].earlyvote["answer"]) == ("stop", "7")
    assert chunks[-1].usage.total_tokens == BILLED[0]["usage"]["total_tokens"]
    assert all(chunk.choices for chunk in chat(client, "stream => 7", stream=True))


def test_messages_and_sampling_parameters_are_sent_as_they_are(server, client):
    parts = [{"type": "text", "text": "parts"}, {"type": "text", "text": "=> 3"}]
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": parts}]
    harmless = {"n": 1, "tools": [], "logprobs": False, "user": "u", "stop": None}
    client.chat.completions.create(
        model="m", messages=messages, max_completion_tokens=77, top_p=0.5, **harmless
    )
    sent = next(call.body for call in server.model.calls if call.prompt == "parts\n=> 3")
    assert sent["messages"][:-1] == messages[:-1]
    assert (sent["max_tokens"], sent["top_p"], sent.keys() & harmless) == (77, 0.5, {"n"})


def test_params_under_earlyvote_add_to_the_requests_own(server, client):
    chat(client, "both => 3", vote={"params": {"top_k": 5}}, top_p=0.5)
    sent = next(call.body for call in server.model.calls if call.prompt == "both => 3")
    assert (sent["top_k"], sent["top_p"]) == (5, 0.5)


def test_another_of_openais_routes_points_to_the_chat_endpoint(client):
    with pytest.raises(openai.NotFoundError, match="/v1/chat/completions"):
        client.responses.create(model="m", input="a")


def test_a_caller_that_sets_temperature_0_still_gets_a_vote(server, client):
    chat(client, "greedy => 1", temperature=0), chat(client, "warm => 1", temperature=0.2)
    sent = {call.prompt: call.body["temperature"] for call in server.model.calls}
    assert (sent["greedy => 1"], sent["warm => 1"]) == (0.7, 0.2)


def test_structured_output_parses(client):
    class Invoice(BaseModel):
        total: float

    messages = [{"role": "user", "content": "Extract it."}]
    reply = client.chat.completions.parse(model="m", messages=messages, response_format=Invoice)
    assert (reply.choices[0].message.parsed, reply.earlyvote["samples"]) == (Invoice(total=12.5), 3)


def test_six_different_votes_end_it_as_unsettled(server, client):
    vote = chat(client, "poem => 1,2,3,4,5,6,7,8").earlyvote
    assert (vote["status"], vote["samples"]) == ("unsettled", 6)
    assert server.model.sold["m", "poem => 1,2,3,4,5,6,7,8"] == 6
    assert chat(client, "short => 1,2,3,4,5", vote={"n_max": 4}).earlyvote["samples"] <= 4


def test_the_earlyvote_object_sets_the_vote(client):
    vote = chat(
        client, "label => SPAM", vote={"choices": ["spam", "ham"], "first": "org/cheap", "first_agree": 2}
    )
    assert [vote.earlyvote[name] for name in ("answer", "samples", "answered_by")] == ["spam", 2, "org/cheap"]


def test_an_audit_goes_on_behind_the_reply_and_is_not_in_its_usage(server, client):
    reply = chat(client, "audited => 1", vote={"audit": 1})
    assert reply.usage.total_tokens == BILLED[0]["usage"]["total_tokens"]
    wait_until(lambda: server.model.sold["m", "audited => 1"] == 20)


@pytest.mark.parametrize(
    ("name", "value"),
    [("tools", [{"type": "function", "function": {"name": "f"}}]), ("n", 2), ("logprobs", True)],
)
def test_what_cannot_be_voted_on_is_refused_by_name(client, name, value):
    with pytest.raises(openai.BadRequestError, match=f"{name} cannot be voted on") as refused:
        chat(client, "a => 1", **{name: value})
    assert (refused.value.param, BILLED) == (name, [])


def test_an_image_is_refused(client):
    with pytest.raises(openai.BadRequestError, match="Images"):
        chat(client, [{"type": "image_url", "image_url": {"url": "data:,"}}])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("text", "model", "code", "ends"),
    [
        ("a => ?", "m", "no_answer", "done"),
        ("too long", "m", "failed", "done"),
        ("a", "broke", "paused", "cancelled"),
    ],
)
def test_a_failure_is_an_error_that_is_not_bought_again(server, client, stream, text, model, code, ends):
    before = len(jobs(server))
    with pytest.raises(openai.APIStatusError) as failure:
        chat(client, text, model, {"kind": "number"}, stream=stream)
    assert failure.value.code == code
    assert (len(jobs(server)), jobs(server)[0]["status"]) == (before + 1, ends)


def test_the_job_is_cancelled_when_its_caller_leaves(server, client):
    with pytest.raises(openai.APITimeoutError):
        chat(client.with_options(max_retries=0, timeout=1), "hang")
    wait_until(lambda: jobs(server)[0]["status"] == "cancelled")


def test_models_are_listed_and_a_wrong_key_or_model_is_the_usual_error(client):
    assert [model.id for model in client.models.list()] == ["m", "broke", "org/cheap"]
    assert client.models.retrieve("org/cheap").id == "org/cheap"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")
    with pytest.raises(openai.BadRequestError, match="not offered"):
        chat(client, "a", "other")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_a_server_that_is_told_to_stop_finishes_the_votes_under_way(site, model):
    model.delay = 0.7
    server = Serving(site, "--model", "m")
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.token("a"), max_retries=0)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(chat, client, "last => 9")
        wait_until(lambda: model.in_flight)
        assert site.stop(server.process, signal.SIGTERM).code == 0
    assert reply.result().earlyvote["answer"] == "9"
