"""Prometheus metrics of the whole installation, read from the database and the workers' heartbeats."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import JSON, Connection, Text, case, cast, func, select, type_coerce

from earlyvote.backend import Backend
from earlyvote.models.database import is_away
from earlyvote.models.jobs import UNFINISHED
from earlyvote.models.messages import WorkerInfo
from earlyvote.models.settings import Check
from earlyvote.models.tables import IN_FINISHING_ORDER, audits, jobs, results, spend
from earlyvote.review.drift import drift_flags

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_MODELS = 50
_SAMPLE_BUCKETS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 40, 100)
_PAUSE_KINDS = ("request", "budget", "provider", "settings", "fault", *get_args(Check))
ERROR_KINDS = {
    "SlowDown": "rate_limited",
    "TimedOut": "timeout",
    "PassingFault": "unavailable",
    "BadQuestion": "bad_question",
    "CannotContinue": "cannot_continue",
    "Forbidden": "forbidden",
    "Adapted": "adapted",
}
_Labels = tuple[str, ...]


def render(backend: Backend) -> bytes:
    """What cannot be read just now is left out, and its `_up` gauge is 0."""
    workers = backend.workers()
    live = [] if workers is None else list(_of_workers(workers, backend.catalog.offered))
    stored = _of_database(backend)
    health = [
        _family("database_up", "Whether the database answered this scrape.", {(): bool(stored)}),
        _family("redis_up", "Whether Redis answered this scrape.", {(): backend.embedded or bool(live)}),
    ]
    registry = CollectorRegistry()
    registry.register(_Scrape([*health, *live, *stored]))
    return generate_latest(registry)


@dataclass(eq=False)
class _Scrape(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _family(name: str, meaning: str, values: Mapping[_Labels, float], *labels: str) -> Metric:
    """A name that ends in `_total` makes a counter."""
    family = f"earlyvote_{name.removesuffix('_total')}"
    metric = Metric(family, meaning, "counter" if name.endswith("_total") else "gauge")
    for key, value in sorted(values.items()):
        metric.add_sample(f"earlyvote_{name}", dict(zip(labels, key, strict=True)), value)
    return metric


def _model_labels(*names: Iterable[str]) -> Callable[[str], str]:
    """A job may name any model, so only the first few get a label of their own."""
    named = list(dict.fromkeys(name for group in names for name in group))[:MOST_MODELS]
    return lambda model: model if model in named else "other"


def _of_workers(workers: dict[str, WorkerInfo], offered: list[str]) -> Iterator[Metric]:
    label = _model_labels(offered, sorted(model for info in workers.values() for model in info.in_flight))
    in_flight, errors = Counter[_Labels](), Counter[_Labels]()
    for worker, info in workers.items():
        for model, calls in info.in_flight.items():
            in_flight[label(model),] += calls
        for name in ERROR_KINDS.keys() | info.errors.keys():
            errors[worker, ERROR_KINDS.get(name, "other")] += info.errors.get(name, 0)
    taking_orders = sum(info.taking_orders for info in workers.values())
    yield _family("workers", "Live workers.", {(): len(workers)})
    yield _family("workers_ready", "Live workers that take new work.", {(): taking_orders})
    yield _family("calls_in_flight", "Calls to a model that are under way.", in_flight, "model")
    # By worker, since a sum would fall when one leaves, which Prometheus reads as a burst of errors.
    yield _family("call_errors_total", "Failed calls since the worker started.", errors, "worker", "kind")


def _of_database(backend: Backend) -> list[Metric]:
    try:
        with backend.database.read() as connection:
            return [
                *_backlog(connection),
                _paused_jobs(connection),
                _unfinished_audits(connection),
                _samples_a_question(connection),
                *_spend(connection, backend.catalog.offered),
                _drift(connection),
            ]
    except Exception as error:
        if not is_away(error):
            raise
        return []


def _backlog(connection: Connection) -> Iterator[Metric]:
    # An open job may be fed for months, so its wait counts from its latest result.
    latest = select(results.c.finished_at).where(
        results.c.job == jobs.c.number, results.c.sequence == jobs.c.last_sequence, IN_FINISHING_ORDER
    )
    since = func.coalesce(case((jobs.c.open, latest.scalar_subquery())), jobs.c.created_at)
    query = select(jobs.c.status, func.sum(jobs.c.total - jobs.c.finished), func.min(since))
    query = query.where(UNFINISHED, jobs.c.finished < jobs.c.total).group_by(jobs.c.status)
    waiting: dict[_Labels, float] = {("running",): 0, ("paused",): 0}
    ages = waiting.copy()
    for status, questions, oldest in connection.execute(query):
        waiting[status,], ages[status,] = questions, max(0, time.time() - oldest)
    yield _family(
        "backlog_questions", "Questions with no result yet, by their job's status.", waiting, "status"
    )
    yield _family("backlog_age_seconds", "The age of the oldest job with such questions.", ages, "status")


def _paused_jobs(connection: Connection) -> Metric:
    query = select(jobs.c.pause_kind, func.count()).where(UNFINISHED, jobs.c.status == "paused")
    paused: dict[_Labels, float] = {(kind,): 0 for kind in _PAUSE_KINDS}
    paused |= {(kind,): count for kind, count in connection.execute(query.group_by(jobs.c.pause_kind))}
    return _family("paused_jobs", "Jobs that wait for a person, by why.", paused, "kind")


def _unfinished_audits(connection: Connection) -> Metric:
    unfinished: dict[_Labels, float] = {("waiting",): 0, ("ready",): 0}
    query = (
        select(audits.c.state, func.count())
        .join_from(audits, jobs, audits.c.job == jobs.c.number)
        .where(audits.c.state.in_(["waiting", "ready"]), jobs.c.status != "cancelled")
    )
    unfinished |= {(state,): count for state, count in connection.execute(query.group_by(audits.c.state))}
    meaning = "Audits that are waiting for their early answer, or ready to be bought."
    return _family("unfinished_audits", meaning, unfinished, "state")


def _samples_a_question(connection: Connection) -> Metric:
    as_json = type_coerce if connection.dialect.name == "sqlite" else cast
    histogram = cast(as_json(jobs.c.totals, JSON)["samples"].as_string(), Text).label("histogram")
    questions = Counter[int]()
    for counts, alike in connection.execute(select(histogram, func.count()).group_by("histogram")):
        for samples, count in json.loads(counts or "{}").items():
            questions[int(samples)] += count * alike
    buckets = [(f"{most}.0", sum(n for s, n in questions.items() if s <= most)) for most in _SAMPLE_BUCKETS]
    return HistogramMetricFamily(
        "earlyvote_question_samples",
        "The samples that each finished question counts.",
        [*buckets, ("+Inf", questions.total())],
        sum(samples * count for samples, count in questions.items()),
    )


def _spend(connection: Connection, offered: list[str]) -> Iterator[Metric]:
    sums = {
        "cost": ("spend_usd_total", "What was paid, where the price is known."),
        "calls": ("calls_total", "Calls that were billed."),
        "samples": ("samples_total", "Samples that were bought."),
        "input_tokens": ("input_tokens_total", "Input tokens, cached ones included."),
        "cached_tokens": ("cached_tokens_total", "Input tokens that the provider had cached."),
        "output_tokens": ("output_tokens_total", "Output tokens."),
    }
    key = (spend.c.model, spend.c.purpose)
    query = select(*key, *(func.sum(spend.c[column]).label(column) for column in sums)).group_by(*key)
    lines = connection.execute(query.order_by(func.min(spend.c.job), *key)).mappings().all()
    label = _model_labels(offered, (line["model"] for line in lines))
    for column, (name, meaning) in sums.items():
        amounts: dict[_Labels, float] = {}
        for line in lines:
            if line[column] is not None:
                labels = label(line["model"]), line["purpose"]
                amounts[labels] = amounts.get(labels, 0) + float(line[column])
        yield _family(name, meaning, amounts, "model", "purpose")


def _drift(connection: Connection) -> Metric:
    flags: dict[_Labels, float] = {
        (flag.profile, str(flag.version), flag.measure): flag.drifting for flag in drift_flags(connection)
    }
    return _family(
        "drift", "1 while a profile's current version drifts.", flags, "profile", "version", "measure"
    )
