"""The first schema."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "audits",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("series", KEY, nullable=True),
        sa.Column("samples", sa.Integer(), nullable=True),
        sa.Column("vote", sa.Text(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("changed", sa.Boolean(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.CheckConstraint("kind IN ('random', 'warmup', 'requested')", name="audits_kind_is_known"),
        sa.CheckConstraint("state IN ('waiting', 'ready', 'done', 'failed')", name="audits_state_is_known"),
        sa.PrimaryKeyConstraint("job", "position"),
    )
    op.create_index("audits_ready", "audits", ["job", "position"], **_where("state = 'ready'"))
    op.create_table(
        "feedback",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("correct", sa.Boolean(), nullable=False),
        sa.Column("correction", sa.Text(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("latest", sa.Boolean(), nullable=False),
        sa.Column("samples", sa.Integer(), nullable=False),
        sa.Column("ratio", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("feedback_history", "feedback", ["job", "position"])
    op.create_index("feedback_latest", "feedback", ["job", "position"], unique=True, **_where("latest"))
    op.create_index("feedback_newest_of_a_job", "feedback", ["job", "number"], **_where("latest"))
    op.create_table(
        "generations",
        sa.Column("reuse_key", KEY, nullable=False),
        sa.Column("generation", sa.BigInteger(), nullable=False),
        sa.Column("series", KEY, nullable=False),
        sa.PrimaryKeyConstraint("reuse_key"),
    )
    op.create_table("installation", sa.Column("id", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("id"))
    op.create_table(
        "jobs",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("controls", sa.Text(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=True),
        sa.Column("profile_version", sa.Integer(), nullable=True),
        sa.Column("warm_up", sa.Boolean(), nullable=False),
        sa.Column("fresh", sa.Boolean(), nullable=False),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("fingerprint", KEY, nullable=False),
        sa.Column("resumable", sa.Boolean(), nullable=False),
        sa.Column("idempotency_key", KEY, nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("pause_kind", sa.Text(), nullable=True),
        sa.Column("pause_cause", sa.Text(), nullable=True),
        sa.Column("cut_short", sa.Text(), nullable=True),
        sa.Column("awake", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("finished", sa.Integer(), nullable=False),
        sa.Column("finished_upto", sa.Integer(), nullable=False),
        sa.Column("last_sequence", sa.Integer(), nullable=False),
        sa.Column("totals", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("identities", sa.Text(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.CheckConstraint(
            "status IN ('running', 'paused', 'done', 'cancelled')", name="jobs_status_is_known"
        ),
        sa.CheckConstraint("finished <= total", name="jobs_count_no_question_twice"),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_awake", "jobs", ["number"], **_where("awake"))
    op.create_index("jobs_by_owner", "jobs", ["owner", "number"])
    op.create_index(
        "jobs_by_profile", "jobs", ["profile", "profile_version", "number"], **_where("profile IS NOT NULL")
    )
    op.create_index(
        "jobs_idempotent",
        "jobs",
        ["owner", "idempotency_key"],
        unique=True,
        **_where("idempotency_key IS NOT NULL"),
    )
    op.create_index(
        "jobs_resumable",
        "jobs",
        ["owner", "fingerprint"],
        unique=True,
        **_where("resumable AND status IN ('running', 'paused')"),
    )
    op.create_index("jobs_unfinished", "jobs", ["status"], **_where("status IN ('running', 'paused')"))
    op.create_table(
        "profiles",
        sa.Column("name", KEY, nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("certified", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "version"),
    )
    op.create_table(
        "questions",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("rest", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("job", "position"),
    )
    op.create_index("questions_by_id", "questions", ["id", "job"], unique=True)
    op.create_table(
        "reservations",
        sa.Column("call", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.Column("unconfirmed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("call"),
    )
    op.create_index(op.f("ix_reservations_job"), "reservations", ["job"])
    op.create_table(
        "results",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("vote", sa.Text(), nullable=True),
        sa.Column("votes", sa.Text(), nullable=False),
        sa.Column("samples", sa.Integer(), nullable=False),
        sa.Column("vote_ratio", sa.Double(), nullable=True),
        sa.Column("field_ratios", sa.Text(), nullable=True),
        sa.Column("stop_reason", sa.Text(), nullable=True),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("answered_by", sa.Text(), nullable=True),
        sa.Column("series", KEY, nullable=True),
        sa.Column("counted", sa.Integer(), nullable=False),
        sa.Column("passed_series", KEY, nullable=True),
        sa.Column("best_slot", sa.Integer(), nullable=True),
        sa.Column("gold", sa.Text(), nullable=True),
        sa.Column("correct", sa.Boolean(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("job", "position"),
    )
    op.create_index(
        "results_in_finishing_order", "results", ["job", "sequence"], unique=True, **_where("sequence > 0")
    )
    op.create_table(
        "samples",
        sa.Column("series", KEY, nullable=False),
        sa.Column("slot", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("call", sa.BigInteger(), nullable=False),
        sa.Column("bought_at", sa.Double(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("prompt_tokens", sa.Integer(), nullable=False),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("span_start", sa.Integer(), nullable=True),
        sa.Column("span_end", sa.Integer(), nullable=True),
        sa.Column("finish", sa.Text(), nullable=False),
        sa.Column("vote", sa.Text(), nullable=True),
        sa.Column("shown", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("series", "slot"),
    )
    op.create_table(
        "spend",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("model", KEY, nullable=False),
        sa.Column("purpose", KEY, nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("samples", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cached_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("job", "model", "purpose"),
    )
    op.create_table(
        "suspects",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("reason", KEY, nullable=False),
        sa.Column("severity", sa.Integer(), nullable=False),
        sa.Column("reviewed_by", sa.Text(), nullable=True),
        sa.Column("reviewed_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("job", "position", "reason"),
    )
    op.create_index(
        "suspects_of_a_job", "suspects", ["job", "severity", "position"], **_where("reviewed_at IS NULL")
    )
    op.create_index(
        "suspects_reviewed", "suspects", ["severity", "job", "position"], **_where("reviewed_at IS NOT NULL")
    )
    op.create_index(
        "suspects_reviewed_of_a_job",
        "suspects",
        ["job", "severity", "position"],
        **_where("reviewed_at IS NOT NULL"),
    )
    op.create_index(
        "suspects_worst_first", "suspects", ["severity", "job", "position"], **_where("reviewed_at IS NULL")
    )
    op.create_table(
        "tokens",
        sa.Column("digest", KEY, nullable=False),
        sa.Column("name", KEY, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.CheckConstraint("role IN ('producer', 'ops')", name="tokens_role_is_known"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.execute(sa.text("INSERT INTO installation (id) VALUES (:id)").bindparams(id=secrets.token_hex(6)))
    if op.get_bind().dialect.name == "postgresql":
        _store_texts_cheaply()


def _store_texts_cheaply() -> None:
    """The default compression costs more CPU than all else that is done with a sample. lz4 costs nothing."""
    has_lz4 = "SELECT 1 FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
    if op.get_bind().scalar(sa.text(has_lz4)):
        op.execute("ALTER TABLE samples ALTER text SET COMPRESSION lz4, ALTER text SET STORAGE MAIN")
    else:
        op.execute("ALTER TABLE samples SET (toast_tuple_target = 8160)")
