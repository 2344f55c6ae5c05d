"""What a file would cost, before it is run: from nothing (`--dry-run`), or from a pilot."""

import heapq
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import islice

from pydantic import BaseModel
from sqlalchemy import Connection, select

from earlyvote.backend import Backend
from earlyvote.coordinator.state import Series
from earlyvote.models import samples
from earlyvote.models.jobs import Job
from earlyvote.models.messages import Prompt
from earlyvote.models.plan import Plan, plan_for
from earlyvote.models.rows import Row
from earlyvote.models.submission import Submission
from earlyvote.models.tables import results
from earlyvote.voting.rules import PASSED_ON
from earlyvote.voting.tally import walk
from earlyvote.words import counted, duration, money

_NO_PRICE = "unknown, as the model has no price"
_PAGE = 1_000
_CHARS_A_TOKEN = 4
_SHORT_SAMPLE, _LONG_SAMPLE = 10, 2_000
_MOST_CALLS = 4_096
_UNSEEN_ROW = 6
"""A pilot may have missed a row this many times as dear as its dearest: more samples, and longer ones."""


class Preview(BaseModel):
    first_prompt: list[dict[str, str]]
    new: int
    reused: int
    samples: tuple[int, int]
    token_limit: int
    cost: tuple[float, float] | None

    def text(self) -> str:
        prompt = "\n".join(f"[{message['role']}]\n{message['content']}" for message in self.first_prompt)
        cost = _NO_PRICE
        if self.cost:
            cost = f"{' to '.join(map(money, self.cost))}, if no sample is over {self.token_limit:,} tokens"
        return (
            f"The first prompt:\n\n{prompt}\n\n"
            f"Rows     {self.new:,} new, {self.reused:,} reused\n"
            f"Samples  {self.samples[0]:,} to {self.samples[1]:,}, audits aside\n"
            f"Cost     {cost}\n"
            "Nothing was bought. --pilot 100 measures the cost."
        )


def dry_run(backend: Backend, wanted: Submission, rows: Iterable[Row]) -> Preview:
    plan, settings = plan_for(wanted.settings_json), wanted.settings
    models = [backend.catalog.resolve(stage.model) for stage in plan.stages]
    prices = [model.price(settings.service_tier) for model in models]
    limit = settings.max_tokens or models[-1].params_token_limit or _LONG_SAMPLE
    first_prompt: list[dict[str, str]] = []
    new = total = fewest = most = 0
    low = high = 0.0
    with backend.database.read() as connection:
        for prompt, lacking in _lacking(connection, wanted, [model.identity for model in models], rows):
            first_prompt = first_prompt or plan.messages(prompt)
            total, new = total + 1, new + any(longest for _, longest in lacking)
            prompt_tokens = (plan.shared_size + prompt.size) // _CHARS_A_TOKEN
            for price, (shortest, longest) in zip(prices, lacking, strict=True):
                fewest, most = fewest + shortest, most + longest
                if price:
                    low += price.cost(prompt_tokens * bool(shortest), 0, shortest * min(_SHORT_SAMPLE, limit))
                    high += longest * price.cost(prompt_tokens, 0, limit)
    cost = (low, high) if all(prices) else None
    return Preview(
        first_prompt=first_prompt,
        new=new,
        reused=total - new,
        samples=(fewest, most),
        token_limit=limit,
        cost=cost,
    )


def _lacking(
    connection: Connection, wanted: Submission, identities: list[str], rows: Iterable[Row]
) -> Iterator[tuple[Prompt, list[tuple[int, int]]]]:
    """For each row and stage, the fewest and the most samples that it has yet to buy."""
    plan, remaining = plan_for(wanted.settings_json), iter(rows)
    while page := list(islice(remaining, _PAGE)):
        for row in page:
            plan.check(row)
        prompts = [plan.prompt(row) for row in page]
        keys = [
            [plan.reuse_key(wanted.owner, identity, prompt) for identity in identities] for prompt in prompts
        ]
        series = samples.newest_series(connection, [key for path in keys for key in path])
        stored = samples.votes(connection, [] if wanted.fresh else list(series.values()))
        for prompt, path in zip(prompts, keys, strict=True):
            yield prompt, _stages_lacking(plan, [Series(stored[series[key]]) for key in path])


def _stages_lacking(plan: Plan, path: list[Series]) -> list[tuple[int, int]]:
    lacking, surely_reached, maybe_reached = [], True, True
    for stage, series in zip(plan.stages, path, strict=True):
        poll, step, _ = walk(stage.rule, [vote.vote for vote in series.prefix()], plan.fields)
        fewest = len(series.missing(poll.n + step.more)) if surely_reached else 0
        lacking.append((fewest, len(series.missing(stage.rule.n_max)) if maybe_reached and step.more else 0))
        surely_reached, maybe_reached = step.reason == PASSED_ON, step.reason in (None, PASSED_ON)
    return lacking


def pick_pilot(rows: Iterable[Row], size: int) -> tuple[list[Row], int]:
    """Random rows in input order, and how many there were. A larger pilot holds a smaller one's rows."""
    population = 0

    def lots() -> Iterator[tuple[bytes, int, Row]]:
        nonlocal population
        for population, row in enumerate(rows, 1):
            yield blake2b(ascii(row[:2]).encode(), digest_size=8, person=b"pilot").digest(), population, row

    picked = sorted(heapq.nsmallest(size, lots()), key=lambda lot: lot[1])
    return [row for _, _, row in picked], population


class Range(BaseModel):
    low: float
    likely: float
    high: float


class Projection(BaseModel):
    rows: int
    samples: Range
    tokens: Range
    cost: Range | None
    seconds: tuple[float, float] | None

    def text(self) -> str:
        cost = _NO_PRICE
        if self.cost:
            cost = f"{money(self.cost.likely)} ({money(self.cost.low)} to {money(self.cost.high)})"
        time = "unknown: this pilot was mostly reused"
        if self.seconds:
            soonest, latest = map(duration, self.seconds)
            time = f"{soonest} if the server takes every call, to {latest} at the pilot's pace"
        samples, tokens = (
            f"{each.likely:,.0f} ({each.low:,.0f} to {each.high:,.0f})"
            for each in (self.samples, self.tokens)
        )
        return (
            f"Projected for all {counted(self.rows, 'row')}, audits aside, with 95% ranges:\n"
            f"Cost       {cost}\nSamples    {samples}\nTokens     {tokens}\nTime       {time}\n"
            "The full run reuses the pilot's samples."
        )


def project(backend: Backend, job: Job, population: int, seconds: float) -> Projection:
    query = select(results.c.samples, results.c.input_tokens + results.c.output_tokens, results.c.cost)
    with backend.database.read() as connection:
        measured = connection.execute(query.where(results.c.job == job.number, results.c.status != "failed"))
        sample_counts, tokens, costs = zip(*measured, strict=True)
    counts, token_counts = scale_up(sample_counts, population), scale_up(tokens, population)
    counts.high = min(counts.high, population * sum(stage.rule.n_max for stage in job.plan.stages))
    model = backend.catalog.resolve(job.plan.settings.model)
    slowest = seconds * counts.high / (sum(sample_counts) or 1)
    by_tokens = 60 * token_counts.low / (model.tokens_per_minute or math.inf)
    by_requests = 60 * population / (model.requests_per_minute or math.inf)
    waves = population / max(job.total, 1 if model.is_local else job.controls.concurrency or _MOST_CALLS)
    soonest = max(seconds, seconds * waves * counts.low / (counts.likely or 1), by_tokens, by_requests)
    timed = 2 * job.totals.reused_samples < job.totals.sample_count
    return Projection(
        rows=population,
        samples=counts,
        tokens=token_counts,
        cost=None if None in costs else scale_up(costs, population),
        seconds=(soonest, max(soonest, slowest)) if timed else None,
    )


def scale_up(values: Sequence[float], population: int) -> Range:
    """The total over the population. Costs have a long upper tail, which a small pilot tends to miss."""
    count, mean = len(values), statistics.fmean(values)
    spread = statistics.stdev(values) if count > 1 else mean
    error = spread / math.sqrt(count) * math.sqrt(1 - count / population) * population
    unseen_tail = _UNSEEN_ROW * max(values) / count * (population - count)
    likely = mean * population
    return Range(
        low=max(sum(values), likely - 2 * error),
        likely=likely,
        high=likely + math.hypot(2 * error, unseen_tail),
    )
