"""The loopback model of the speed benchmarks. It runs in a process of its own, whose CPU is left out.

Completions are 2 KB. The path says how it behaves: /{n|single}/{seconds}/{spread}/v1/chat/completions.
"""

import asyncio
import json
import random
import re
import sys
import time
from collections import Counter

from aiohttp import web

WORDS = [
    "so",
    "we",
    "add",
    "the",
    "first",
    "term",
    "to",
    "next",
    "and",
    "carry",
    "then",
    "check",
    "each",
    "step",
    "against",
    "what",
    "was",
    "given",
    "before",
]
PROSE = [" ".join(random.Random(seed).choices(WORDS, k=520))[:2000] for seed in range(997)]
SHARES = (1,) * 13 + (0.9,) * 3 + (0.75,) * 2 + (0.6, 0.45)
"""How often each kind of question is answered right: about 4 samples a question under the default rule."""
NUMBER = re.compile(r"(Hard )?[Qq]uestion (\d+)")


class Books:
    def __init__(self):
        self.dealt = Counter()
        self.calls = self.samples = 0
        self.spans = []
        self.occupancy = []


books = Books()
in_flight = 0


def answer(question, slot, hard):
    rng = random.Random(question * 1000 + slot)
    share = 0.55 if hard else SHARES[question % len(SHARES)]
    value = question if rng.random() < share else question + rng.randint(1, 2)
    return f"{PROSE[rng.randrange(len(PROSE))]} ({slot})\nAnswer: {value}"


async def handle(request):
    global books, in_flight
    if request.path == "/books":
        found, books = books, Books()
        return web.json_response({name: value for name, value in vars(found).items() if name != "dealt"})
    _, mode, seconds, spread, *_ = request.path.split("/")
    mine, began = books, time.time()
    body = json.loads(await request.content.read())
    if not body.get("messages"):
        return web.json_response({"error": {"message": "There are no messages."}}, status=400)
    found = NUMBER.search(body["messages"][-1]["content"])
    question, n = int(found[2]) if found else random.getrandbits(30), body.get("n", 1) if mode == "n" else 1
    first = body.get("seed", mine.dealt[question])
    mine.dealt[question] += n
    mine.calls, mine.samples, in_flight = mine.calls + 1, mine.samples + n, in_flight + 1
    if float(seconds):
        times = [random.lognormvariate(0, float(spread)) for _ in range(n)]
        await asyncio.sleep(float(seconds) * max(times))
    in_flight -= 1
    texts = [answer(question, first + index, found and found[1]) for index in range(n)]
    if len(mine.spans) < 20_000:
        mine.spans.append((question, began, time.time()))
    choices = [
        {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        for index, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": 60, "completion_tokens": 500 * n, "total_tokens": 60 + 500 * n}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": body["model"]}
    return web.json_response(reply | {"choices": choices, "usage": usage})


async def serve(host):
    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, host, 0, backlog=8192).start()
    print(runner.addresses[0][1], flush=True)
    while True:
        await asyncio.sleep(0.25)
        books.occupancy.append(in_flight)


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    asyncio.run(serve(sys.argv[1]))
