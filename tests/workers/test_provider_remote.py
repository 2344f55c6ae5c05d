import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from earlyvote.models.catalog import Model
from earlyvote.workers.providers import open_provider, remote
from earlyvote.workers.providers.base import (
    Adapted,
    BadQuestion,
    CannotContinue,
    Forbidden,
    PassingFault,
    Request,
    SlowDown,
    TimedOut,
)
from tests.support.model_server import ModelServer, completion, error

KEY = "tok_4f9a8b7c6d5e4f3a2b1c0d9e"
MESSAGES = [{"role": "user", "content": "q => 1"}]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ModelServer() as server:
        yield server


def ask(server, script=None, *, rounds=1, together=1, model=None, **request):
    """Every outcome in order, and the provider's max_n at the end."""

    async def run():
        fields = {"base_url": server.url, "api_key_env": "TEST_KEY", **(model or {})}
        provider, outcomes = open_provider(Model(alias="m", name="m", **fields)), []
        for _ in range(rounds):
            calls = [provider.complete(Request(MESSAGES, **request)) for _ in range(together)]
            outcomes += await asyncio.gather(*calls, return_exceptions=True)
        await provider.close()
        return outcomes, provider.max_n

    server.script = script
    return asyncio.run(run())


def once(server, script=None, **settings):
    return ask(server, script, **settings)[0][0]


def refusing(when, *complaint, **fields):
    return lambda call: error(*complaint, **fields) if when(call.body) else ["ok"] * call.n


def test_a_plain_call_sends_no_n_seed_or_limit(server):
    once(server)
    assert server.calls[0].body == {"model": "m", "messages": MESSAGES, "temperature": 0.7}
    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"


def test_settings_pass_through_and_the_seed_moves_with_the_slot(server):
    model = {"params": {"seed": 10, "top_p": 0.9, "max_tokens": 99}}
    reply = once(server, model=model, n=3, first_slot=4, temperature=0, max_tokens=5, service_tier="flex")
    sent = {"n": 3, "seed": 14, "top_p": 0.9, "temperature": 0, "max_tokens": 5, "service_tier": "flex"}
    assert server.calls[0].body == {"model": "m", "messages": MESSAGES, **sent}
    assert len(reply.choices) == 3


def test_a_server_that_ignores_n_is_remembered(server):
    server.honours_n = False
    assert ask(server, rounds=2, n=3)[1] == 1
    assert "n" not in server.calls[1].body


def test_no_more_choices_are_given_than_were_asked_for(server):
    assert len(once(server, lambda call: ["a", "b", "c"], n=2).choices) == 2


@pytest.mark.parametrize(
    ("status", "message", "cap"),
    [
        (400, "Invalid n value (currently only n = 1 is supported)", 1),
        (400, "'n' : number must be at most 1", 1),
        (400, "Unsupported parameter: 'n' is not supported with this model.", 1),
        (400, "Multiple candidates is not enabled for this model", 1),
        (400, "candidateCount is 20 but the supported range is from 1 (inclusive) to 9 (exclusive)", 8),
        (400, "n_cmpl cannot be greater than the number of slots, please increase -np", 10),
        (500, "Only one completion choice is allowed", 1),
        (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 50000.", 10),
    ],
)
def test_calls_refused_for_their_n_all_adapt(server, status, message, cap):
    script = refusing(lambda body: body.get("n", 1) > cap, status, message, param=None)
    outcomes, max_n = ask(server, script, rounds=2, together=3, n=20)
    assert [type(outcome) for outcome in outcomes[:3]] == [Adapted] * 3
    assert max_n == len(outcomes[-1].choices) == cap


def test_a_question_too_large_even_alone_fails_and_leaves_n_to_the_others(server):
    outcomes, max_n = ask(server, lambda call: error(429, "Request too large"), rounds=3, n=4)
    assert [type(outcome) for outcome in outcomes] == [Adapted, Adapted, BadQuestion]
    assert max_n >= 4


def test_the_token_limit_is_renamed_once_and_never_dropped(server):
    complaint = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    outcomes, _ = ask(server, lambda call: error(400, complaint), rounds=2, max_tokens=7)
    assert [type(outcome) for outcome in outcomes] == [Adapted, CannotContinue]
    assert server.calls[1].body["max_completion_tokens"] == 7
    assert "max_tokens" not in server.calls[1].body


def test_only_the_default_temperature_is_dropped(server):
    script = refusing(
        lambda body: "temperature" in body, 400, "No", param="temperature", code="unsupported_value"
    )
    (first, second), _ = ask(server, script, rounds=2)
    assert isinstance(first, Adapted) and second.choices
    for chosen in ({"temperature": 0.7}, {"model": {"params": {"temperature": 0.7}}}):
        refusal = once(server, script, **chosen)
        assert isinstance(refusal, CannotContinue) and "temperature" in str(refusal)


def test_a_schema_is_asked_for_as_strictly_as_the_server_allows(server):
    script = refusing(lambda body: "response_format" in body, 400, "This response_format type is unavailable")
    outcomes, _ = ask(server, script, rounds=3, schema={"type": "object"})
    shapes = [call.body.get("response_format", {}).get("type") for call in server.calls]
    assert shapes == ["json_schema", "json_object", None]
    assert outcomes[-1].choices


def test_azure_gets_its_header_and_keeps_its_query(server):
    once(server, model={"base_url": f"{server.url}/deployments/d?api-version=2024-10-21"})
    call = server.calls[0]
    assert call.path == "/v1/deployments/d/chat/completions?api-version=2024-10-21"
    assert call.headers["api-key"] == KEY and "Authorization" not in call.headers


def test_the_proxy_variables_are_honoured(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "example.invalid")
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        once(server)
    assert (len(proxy.calls), len(server.calls)) == (1, 0)


@pytest.mark.parametrize(
    ("message", "reason", "expected"),
    [
        ({"content": "a"}, None, ("a", "", "stop")),
        ({"content": None, "refusal": "No."}, "stop", ("No.", "", "refused")),
        ({"content": None, "reasoning": "r"}, "length", ("", "r", "length")),
        ({"content": "a", "reasoning_content": "r"}, "stop", ("a", "r", "stop")),
        ({"content": "<think>r</think>\na"}, "stop", ("a", "r", "stop")),
        ({"content": "<think>Answer: 1"}, "stop", ("", "Answer: 1", "stop")),
        ({"content": "a"}, "content_filter", ("a", "", "filtered")),
        ({"content": None}, "tool_calls", ("", "", "other")),
        ({"content": "a\x00\ud83d"}, "stop", ("a\ufffd\ufffd", "", "stop")),
    ],
)
def test_choices_are_read_and_aborted_ones_left_out(server, message, reason, expected):
    choices = [{"message": message, "finish_reason": finish} for finish in ("abort", reason)]
    (reply,), max_n = ask(server, lambda call: choices, n=2)
    assert reply.choices == [expected] and max_n > 1


def test_invalid_utf8_does_not_lose_a_sample(server):
    body = b'\n\n{"choices": [{"message": {"content": "a\xff"}}]}'
    assert once(server, lambda call: web.Response(body=body)).choices[0].text == "a\ufffd"


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, (2, 0, 3)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}, (9, 0, 2)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 30}, (9, 0, 21)),
        (
            {"prompt_tokens": 9, "total_tokens": 11, "prompt_tokens_details": {"cached_tokens": 4}},
            (9, 4, 2),
        ),
    ],
)
def test_usage_is_billed_in_full_or_estimated(server, usage, expected):
    assert once(server, lambda call: completion(call, ["twelve bytes"]) | {"usage": usage}).usage == expected


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        *[(error(status, "busy"), SlowDown) for status in (429, 498, 503, 529)],
        (error(429, "Quota exceeded for requests per minute"), SlowDown),
        (error(402, "In flight", {"Retry-After": "1"}), SlowDown),
        (error(200, "Rate limited", code=429), SlowDown),
        (error(429, "Pay", type="insufficient_quota"), CannotContinue),
        (error(429, "Pay", code="insufficient_quota"), CannotContinue),
        (error(400, "Pay", code="enforced_spend_limit_reached"), CannotContinue),
        *[(error(status, "No"), CannotContinue) for status in (401, 402, 404)],
        (error(403, "No"), Forbidden),
        (web.json_response([{"error": {"message": "API key not valid"}}], status=400), CannotContinue),
        (error(307, "Moved", {"Location": "/v2/chat/completions"}), CannotContinue),
        (error(403, "Your input was flagged by moderation"), BadQuestion),
        (error(400, "The maximum context length is 8 tokens; lower n or the temperature"), BadQuestion),
        (error(400, "No", code="content_filter"), BadQuestion),
        *[(error(status, "Odd"), BadQuestion) for status in (400, 413)],
        *[(error(status, "Oops"), PassingFault) for status in (408, 409, 500, 502)],
    ],
)
def test_errors_are_told_apart(server, reply, kind):
    outcome = once(server, lambda call: reply, n=2)
    assert (type(outcome), outcome.maybe_billed, len(server.calls)) == (kind, False, 1)


@pytest.mark.parametrize(
    "body",
    ["", "\n\n", "<html>", '{"choices": [', '{"choices": [1]}', '{"choices": [{"finish_reason": "error"}]}'],
)
def test_a_reply_without_a_sample_is_a_passing_fault_that_may_be_billed(server, body):
    outcome = once(server, lambda call: web.Response(text=body))
    assert isinstance(outcome, PassingFault) and outcome.maybe_billed


def test_hints_to_wait_are_read_in_order(server):
    def wait(headers):
        return once(server, lambda call: error(429, "busy", headers)).wait

    assert wait({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert wait({"retry-after": "1.5"}) == 1.5
    assert 500 < wait({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert wait({"retry-after": "nan"}) is None


def test_blank_lines_do_not_put_off_the_deadline(server):
    async def blank_lines():
        while True:
            yield b"\n"
            await asyncio.sleep(0.01)

    outcome = once(server, lambda call: web.Response(body=blank_lines()), model={"timeout_seconds": 0.1})
    assert isinstance(outcome, TimedOut) and outcome.maybe_billed


def test_a_broken_connection_may_be_billed_and_a_refused_one_is_not(server):
    async def cut_short():
        yield b"{"
        raise ConnectionResetError

    broken = once(server, lambda call: web.Response(body=cut_short()), model={"timeout_seconds": 5})
    with ModelServer() as stopped:
        pass
    outcomes = [(type(outcome), outcome.maybe_billed) for outcome in (broken, once(stopped))]
    assert outcomes == [(PassingFault, True), (PassingFault, False)]


def test_a_reply_past_the_size_limit_is_refused(server, monkeypatch):
    monkeypatch.setattr(remote, "LARGEST_REPLY_BYTES", 1000)
    assert isinstance(once(server, lambda call: ["a" * 2000]), BadQuestion)


def test_no_credential_is_repeated(server):
    echo = f"Bad {KEY}, {KEY[:12]}..., tok****0d9e, hunter2 and querysecret. " + "x" * 10**5
    url = server.url.replace("//", "//me:hunter2@") + "?key=querysecret"
    message = str(once(server, lambda call: error(401, echo), model={"base_url": url}))
    assert message.count("[hidden]") == 5 and "TEST_KEY" in message and len(message) < 700
    assert once(server, lambda call: [KEY]).choices[0].text == "[hidden]"


def test_a_missing_key_is_named_before_any_call(server, monkeypatch):
    monkeypatch.delenv("TEST_KEY")
    outcome = once(server)
    assert isinstance(outcome, CannotContinue) and "Set TEST_KEY" in str(outcome) and not server.calls
