"""An OpenAI-compatible server on loopback, which sells scripted samples and keeps the books.

with ModelServer() as server:   # "q7 => 12" is answered 12; "q8 => 1,2,?" gets 1, 2, no answer, 1, ...
    run(base_url=server.url)
    assert server.samples_sold == 3
"""

import asyncio
import inspect
import json
import re
import secrets
import threading
from collections import Counter
from dataclasses import dataclass

from aiohttp import web

_OPENINGS = ("Let me think.", "Working through it.", "Here is my reasoning.", "Step by step.", "I checked.")


@dataclass(slots=True)
class Call:
    body: dict
    headers: object
    path: str
    model: str
    prompt: str
    n: int
    """How many samples to deal: 1 on a server that does not honour n, whatever the body says."""
    number: int
    dealt: int


def error(status, message, headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def completion(call, texts):
    """The body for these samples. Each is a text, or a whole choice as a dict."""
    choices = [
        {"index": index, **text}
        if isinstance(text, dict)
        else {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        for index, text in enumerate(texts)
    ]
    prompt = sum(_tokens(message["content"]) for message in call.body["messages"])
    output = sum(_tokens(choice["message"].get("content")) for choice in choices)
    usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    return {"object": "chat.completion", "model": call.model, "choices": choices, "usage": usage}


def answer_after_arrow(call):
    """The default script."""
    found = re.search(r"=>(.*)", call.prompt)
    answers = [answer.strip() for answer in found[1].split(",")] if found else ["42"]
    texts = []
    for turn in range(call.dealt, call.dealt + call.n):
        opening = _OPENINGS[turn % len(_OPENINGS)] + " Indeed." * (turn // len(_OPENINGS) % 20)
        answer = answers[turn % len(answers)]
        texts.append(f"{opening}\nI cannot answer that." if answer == "?" else f"{opening}\nAnswer: {answer}")
    return texts


def _random_text(call):
    return [secrets.token_hex(8) for _ in range(call.n)]


def _tokens(text):
    return len(text or "") // 4 + 1


class ModelServer:
    """`script(call)`, sync or async, returns a list of samples, a whole JSON body or an aiohttp response.

    A call is sold before the delay, as a real one is billed even if its caller dies while waiting.
    """

    def __init__(self, script=None, *, honours_n=True, delay=0.0, script_probes=False):
        self.script, self.honours_n, self.delay, self.script_probes = script, honours_n, delay, script_probes
        self.calls = []
        self.probes = 0
        self.sold = Counter()
        self.samples_sold = self.in_flight = self.peak_in_flight = 0
        self._dealt = Counter()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _stop(self):
        await self._runner.cleanup()
        unanswered = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unanswered:
            task.cancel()
        await asyncio.gather(*unanswered, return_exceptions=True)

    async def _handle(self, request):
        if not request.path.endswith("/chat/completions"):
            return error(404, "Unknown path")
        try:
            body = json.loads(await request.content.read())
        except ConnectionError:
            return error(400, "The caller left")
        prompt = next((m["content"] for m in reversed(body["messages"]) if m["role"] == "user"), "")
        n = body.get("n", 1) if self.honours_n else 1
        dealt = self._dealt[body["model"], prompt]
        call = Call(body, request.headers, request.raw_path, body["model"], prompt, n, len(self.calls), dealt)
        if re.search(r"\brandom\b", prompt):
            self.probes += 1
            return _response(await _play((self.script_probes and self.script) or _random_text, call))
        self.calls.append(call)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            return _response(await self._sell(call))
        finally:
            self.in_flight -= 1

    async def _sell(self, call):
        # Turns are taken before the script runs, so that calls which overlap in it deal different samples.
        key, count = (call.model, call.prompt), 0
        self._dealt[key] += call.n
        try:
            reply = await _play(self.script or answer_after_arrow, call)
            count = len(reply.get("choices") or ()) if isinstance(reply, dict) else 0
        finally:
            self._dealt[key] += count - call.n
        if count:
            self.sold[key] += count
            self.samples_sold += count
            if self.delay:
                await asyncio.sleep(self.delay)
        return reply


async def _play(script, call):
    reply = script(call)
    if inspect.isawaitable(reply):
        reply = await reply
    return completion(call, reply) if isinstance(reply, list) else reply


def _response(reply):
    return web.json_response(reply) if isinstance(reply, dict) else reply
