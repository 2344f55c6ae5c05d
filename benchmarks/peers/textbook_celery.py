"""Textbook Celery: a task a sample, a chord a batch, prefork, the openai SDK, and a row a sample."""

import json
import os
import sys
from collections import Counter
from functools import cache

import psycopg
from celery import Celery, chord
from openai import OpenAI
from plain_script import INSTRUCTION, samples_wanted

app = Celery("textbook", broker=os.environ["EARLYVOTE_REDIS_URL"], backend=os.environ["EARLYVOTE_REDIS_URL"])
client = cache(OpenAI)


@cache
def database():
    return psycopg.connect(os.environ["EARLYVOTE_DATABASE_URL"], autocommit=True)


@app.task(name="sample")
def sample(question):
    messages = [{"role": "user", "content": f"{INSTRUCTION}\n\n{question}"}]
    text = (
        client()
        .chat.completions.create(model="m", messages=messages, temperature=0.7)
        .choices[0]
        .message.content
    )
    database().execute("INSERT INTO textbook_samples VALUES (%s, %s)", (question, text))
    return text.rpartition("Answer:")[2].strip()


@app.task(name="decide", ignore_result=True)
def decide(answers, question, earlier):
    votes = Counter(earlier + answers)
    if more := samples_wanted(votes):
        chord(sample.s(question) for _ in range(more))(decide.s(question, earlier + answers))
    else:
        database().execute(
            "INSERT INTO textbook_results VALUES (%s, %s)", (question, votes.most_common(1)[0][0])
        )


if __name__ == "__main__":
    with open(sys.argv[1]) as lines:
        for line in lines:
            decide.delay([], json.loads(line)["question"], [])
