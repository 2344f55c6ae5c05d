import asyncio
import sys
from importlib.util import find_spec

import pytest

from earlyvote.models.catalog import Catalog
from earlyvote.workers.providers import open_provider
from earlyvote.workers.providers.base import BadQuestion, CannotContinue, Request


def ask(*requests):
    async def run():
        provider = open_provider(Catalog().resolve("local:google/flan-t5-small"))
        outcomes = await asyncio.gather(*map(provider.complete, requests), return_exceptions=True)
        await provider.close()
        return outcomes

    return asyncio.run(run())


def request(question, **settings):
    return Request([{"role": "user", "content": question}], **settings)


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the extra: pip install '.[local]'")
def test_a_local_model_samples_and_reports_how_each_sample_ended():
    story = "Write a long story about a dog."
    yes, german, too_long, varied, seeded, again = ask(
        request("Is the sky blue? Answer yes or no.", n=2, max_tokens=20, temperature=0),
        request("Translate to German: The house is small.", max_tokens=20, temperature=0),
        request("word " * 5000),
        request(story, n=8, max_tokens=4, temperature=1.0),
        *[request(story, n=2, max_tokens=6, seed=1)] * 2,
    )
    assert [choice.finish for choice in yes.choices + german.choices] == ["stop"] * 3
    assert "Haus" in german.choices[0].text and "Haus" not in yes.choices[0].text
    assert isinstance(too_long, BadQuestion)
    assert len({choice.text for choice in varied.choices}) > 1
    assert "length" in {choice.finish for choice in varied.choices}
    assert 8 < varied.usage.output_tokens <= 32
    assert seeded == again


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "earlyvote.workers.providers.local_model", None)
    (outcome,) = ask(request("q"))
    assert isinstance(outcome, CannotContinue) and "earlyvote[local]" in str(outcome)
