"""The script that earlyvote replaces: asyncio on the openai SDK, the same rule, keeping nothing."""

import asyncio
import json
import sys
import time
from collections import Counter

from openai import AsyncOpenAI

INSTRUCTION = 'Think step by step. End with one line that starts with "Answer:" and gives your final answer.'


def samples_wanted(votes):
    """`lead` 3 with `n_max` 20."""
    top, second = [*sorted(votes.values(), reverse=True), 0, 0][:2]
    left = 20 - votes.total()
    return max(0, min(3 - (top - second), (left - (top - second)) // 2 + 1, left))


async def main(file, honours_n, concurrency):
    client, room = AsyncOpenAI(), asyncio.Semaphore(concurrency)

    async def call(question, n):
        messages = [{"role": "user", "content": f"{INSTRUCTION}\n\n{question}"}]
        async with room:
            reply = await client.chat.completions.create(model="m", messages=messages, temperature=0.7, n=n)
        return [choice.message.content.rpartition("Answer:")[2].strip() for choice in reply.choices]

    async def work(questions):
        for question in questions:
            votes = Counter()
            while more := samples_wanted(votes):
                calls = [call(question, more)] if honours_n else [call(question, 1) for _ in range(more)]
                for answers in await asyncio.gather(*calls):
                    votes.update(answers)

    with open(file) as lines:
        questions = (json.loads(line)["question"] for line in lines)
        await call("Warm up.", 1)
        began = time.process_time()
        await asyncio.gather(*(work(questions) for _ in range(concurrency)))
    print(time.process_time() - began)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2] == "True", int(sys.argv[3])))
