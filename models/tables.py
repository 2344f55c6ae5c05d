"""The truth. Times are Unix seconds, money is USD, and a null cost is an unknown price.

The large tables have no foreign keys, which would cost a lookup a row: `purge` deletes a job's rows with it.
A new job's rows have no statistics yet, and the planner then takes any index that starts with `job` to be as
good as the primary key. So `questions` and `results` offer it no other, unless a query asks for one.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    SmallInteger,
    Table,
    Text,
    text,
)

metadata = MetaData()
Key = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _question_key() -> list[Column[Any]]:
    return [
        Column("job", BigInteger, primary_key=True, autoincrement=False),
        Column("position", Integer, primary_key=True, autoincrement=False),
    ]


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where), sqlite_where=text(where))


# One row. Its id prefixes every Redis key, so that two databases can share a Redis.
installation = Table("installation", metadata, Column("id", Text, primary_key=True))

jobs = Table(
    "jobs",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Key, nullable=False, unique=True),
    _required("owner", Text),
    Column("name", Text),
    _required("settings", Text),
    _required("controls", Text),
    Column("profile", Text),
    Column("profile_version", Integer),
    _required("warm_up", Boolean),
    _required("fresh", Boolean),
    _required("columns", Text),
    _required("fingerprint", Key),
    _required("resumable", Boolean),
    Column("idempotency_key", Key),
    _required("status", Text),
    _required("open", Boolean),
    # Set on a paused job, and on a done job whose audits cannot go on.
    Column("pause_kind", Text),
    Column("pause_cause", Text),
    # `budget` or `deadline`, once the rest of the rows must be recorded with what they have.
    Column("cut_short", Text),
    # Anything that makes work sets `awake` and raises `revision`. Only the coordinator clears it.
    _required("awake", Boolean),
    _required("revision", Integer),
    _required("total", Integer),
    _required("finished", Integer),
    # Every position up to this one is known to have its result.
    _required("finished_upto", Integer),
    _required("last_sequence", Integer),
    _required("totals", Text),
    _required("created_at", Double),
    Column("started_at", Double),
    # What its models meant when it started.
    Column("identities", Text),
    Column("ended_at", Double),
    CheckConstraint("status IN ('running', 'paused', 'done', 'cancelled')", name="jobs_status_is_known"),
    CheckConstraint("finished <= total", name="jobs_count_no_question_twice"),
    _partial("jobs_awake", "number", where="awake"),
    _partial("jobs_unfinished", "status", where="status IN ('running', 'paused')"),
    # Two runs of one file share one job.
    _partial(
        "jobs_resumable",
        "owner",
        "fingerprint",
        unique=True,
        where="resumable AND status IN ('running', 'paused')",
    ),
    # A retried request makes no second job.
    _partial("jobs_idempotent", "owner", "idempotency_key", unique=True, where="idempotency_key IS NOT NULL"),
    Index("jobs_by_owner", "owner", "number"),
    _partial("jobs_by_profile", "profile", "profile_version", "number", where="profile IS NOT NULL"),
    sqlite_autoincrement=True,
)

questions = Table(
    "questions",
    metadata,
    *_question_key(),
    _required("id", Key),
    _required("question", Text),
    # JSON with the rest of the row: choices, gold, columns, messages, and an id that is no plain string.
    Column("rest", Text),
    Index("questions_by_id", "id", "job", unique=True),
)

# The newest generation of each prompt that was ever bought afresh: the number of the job that began it.
generations = Table(
    "generations",
    metadata,
    Column("reuse_key", Key, primary_key=True),
    _required("generation", BigInteger),
    _required("series", Key),
)

# The first insert wins a slot.
samples = Table(
    "samples",
    metadata,
    Column("series", Key, primary_key=True),
    Column("slot", SmallInteger, primary_key=True, autoincrement=False),
    _required("job", BigInteger),
    _required("call", BigInteger),
    _required("bought_at", Double),
    Column("cost", Double),
    _required("digest", BigInteger),
    _required("length", Integer),
    # The whole prompt, and this sample's share of it: one call may bring several samples.
    _required("prompt_tokens", Integer),
    _required("input_tokens", Integer),
    _required("output_tokens", Integer),
    Column("span_start", Integer),
    Column("span_end", Integer),
    _required("finish", Text),
    Column("vote", Text),
    Column("shown", Text),
    _required("text", Text),
    info={"bulky": "text"},
)

# One result a question. It counts slots 0 to `counted` - 1 of `series`, after those of `passed_series`.
results = Table(
    "results",
    metadata,
    *_question_key(),
    _required("sequence", Integer),
    _required("status", Text),
    Column("answer", Text),
    Column("vote", Text),
    _required("votes", Text),
    _required("samples", Integer),
    Column("vote_ratio", Double),
    Column("field_ratios", Text),
    Column("stop_reason", Text),
    _required("input_tokens", Integer),
    _required("output_tokens", Integer),
    Column("cost", Double),
    Column("error", Text),
    Column("answered_by", Text),
    Column("series", Key),
    _required("counted", Integer),
    Column("passed_series", Key),
    Column("best_slot", Integer),
    Column("gold", Text),
    Column("correct", Boolean),
    _required("finished_at", Double),
    _partial("results_in_finishing_order", "job", "sequence", unique=True, where="sequence > 0"),
)

IN_FINISHING_ORDER = text("results.sequence > 0")

# What each job has paid, for what.
spend = Table(
    "spend",
    metadata,
    Column("job", BigInteger, primary_key=True, autoincrement=False),
    Column("model", Key, primary_key=True),
    Column("purpose", Key, primary_key=True),
    _required("calls", BigInteger),
    _required("samples", BigInteger),
    _required("input_tokens", BigInteger),
    _required("cached_tokens", BigInteger),
    _required("output_tokens", BigInteger),
    Column("cost", Double),
)

# The most that a call under a budget can cost, held from before it is sent until its true cost is stored.
reservations = Table(
    "reservations",
    metadata,
    Column("call", BigInteger, primary_key=True, autoincrement=False),
    Column("job", BigInteger, nullable=False, index=True),
    _required("worker", Text),
    _required("amount", Double),
    _required("unconfirmed", Boolean),
)

# `random` and `warmup` audits are picked blind, on submission. A reviewer's `requested` ones are no random
# sample.
audits = Table(
    "audits",
    metadata,
    *_question_key(),
    _required("kind", Text),
    # `waiting` for the early answer, `ready` to buy, then `done` or `failed`.
    _required("state", Text),
    Column("series", Key),
    Column("samples", Integer),
    Column("vote", Text),
    Column("answer", Text),
    Column("changed", Boolean),
    Column("error", Text),
    Column("finished_at", Double),
    CheckConstraint("kind IN ('random', 'warmup', 'requested')", name="audits_kind_is_known"),
    CheckConstraint("state IN ('waiting', 'ready', 'done', 'failed')", name="audits_state_is_known"),
    _partial("audits_ready", "job", "position", where="state = 'ready'"),
)

# A row for each reason that a question deserves a look.
suspects = Table(
    "suspects",
    metadata,
    *_question_key(),
    Column("reason", Key, primary_key=True),
    _required("severity", Integer),
    Column("reviewed_by", Text),
    Column("reviewed_at", Double),
    _partial("suspects_worst_first", "severity", "job", "position", where="reviewed_at IS NULL"),
    _partial("suspects_of_a_job", "job", "severity", "position", where="reviewed_at IS NULL"),
    _partial("suspects_reviewed", "severity", "job", "position", where="reviewed_at IS NOT NULL"),
    _partial("suspects_reviewed_of_a_job", "job", "severity", "position", where="reviewed_at IS NOT NULL"),
)

feedback = Table(
    "feedback",
    metadata,
    Column("number", Serial, primary_key=True),
    _required("job", BigInteger),
    _required("position", Integer),
    _required("correct", Boolean),
    Column("correction", Text),
    Column("comment", Text),
    _required("author", Text),
    _required("created_at", Double),
    _required("latest", Boolean),
    # Copied from the result, so that error rates need no join. The vote ratio is in tenths, rounded down.
    _required("samples", Integer),
    _required("ratio", Integer),
    Index("feedback_history", "job", "position"),
    _partial("feedback_newest_of_a_job", "job", "number", where="latest"),
    # A question has one verdict; earlier ones stay as its history.
    _partial("feedback_latest", "job", "position", unique=True, where="latest"),
)

# The highest version is the one in use. A version never changes.
profiles = Table(
    "profiles",
    metadata,
    Column("name", Key, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    _required("settings", Text),
    # The share of changed answers that `tune` certified, if it did.
    Column("certified", Double),
    Column("note", Text),
    _required("author", Text),
    _required("created_at", Double),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Key, primary_key=True),
    _required("name", Key),
    _required("role", Text),
    _required("created_at", Double),
    Column("revoked_at", Double),
    CheckConstraint("role IN ('producer', 'ops')", name="tokens_role_is_known"),
)
