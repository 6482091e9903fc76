"""The first schema. A released migration is never changed, so it takes nothing from `tables.py`."""

from functools import partial
from typing import Any

import sqlalchemy as sa
from alembic import op

from oversight.store.schema import FIRST_FULL_TEXT

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
required = partial(sa.Column, nullable=False)


def where_set(column: str) -> dict[str, Any]:
    return dict.fromkeys(("sqlite_where", "postgresql_where"), sa.text(f"{column} IS NOT NULL"))


def upgrade() -> None:
    op.create_table(
        "bank",
        required("id", NUMBER),
        sa.Column("name", sa.Text),
        required("settings", sa.Text),
        sa.Column("environment", sa.Text),
        required("rule_files", sa.Text),
        sa.Column("checked", sa.Text),
        required("version", NUMBER),
        required("head", sa.Text),
        required("learned", NUMBER),
        required("notified", NUMBER),
        required("notified_at", sa.Double),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("bank_by_name", "bank", ["name"], unique=True)
    op.create_table(
        "bucket",
        required("bank_id", NUMBER),
        required("key", NUMBER),
        required("revision_id", NUMBER),
        sa.PrimaryKeyConstraint("bank_id", "key", "revision_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "token",
        required("id", NUMBER),
        required("name", sa.Text),
        required("digest", sa.Text),
        required("created_at", sa.Double),
        sa.Column("revoked_at", sa.Double),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("token_by_digest", "token", ["digest"], unique=True)
    op.create_table(
        "attempt",
        required("id", NUMBER),
        required("bank_id", NUMBER),
        required("study", sa.Text),
        required("at", sa.Double),
        required("parent", sa.Text),
        required("child", sa.Text),
        required("patch", sa.Text),
        required("kind", sa.Text),
        required("lesson", sa.Text),
        sa.Column("source", sa.Text),
        required("outcome", sa.Text),
        required("evidence", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="attempt_bank_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("attempt_by_bank_id", "attempt", ["bank_id"])
    op.create_table(
        "decision",
        required("id", NUMBER),
        required("bank_id", NUMBER),
        required("batch", NUMBER),
        required("action", sa.Text),
        required("actor", sa.Text),
        required("actor_kind", sa.Text),
        required("at", sa.Double),
        sa.Column("lesson_id", NUMBER),
        sa.Column("revision_id", NUMBER),
        sa.Column("digest", sa.Text),
        sa.Column("seal", sa.Text),
        sa.Column("until", sa.Double),
        sa.Column("reason", sa.Text),
        sa.Column("reason_digest", sa.Text),
        sa.Column("before", sa.Text),
        sa.Column("after", sa.Text),
        sa.Column("undoes", NUMBER),
        required("previous", sa.Text),
        required("hash", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="decision_bank_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("decision_by_actor", "decision", ["actor_kind", "actor", "id"])
    op.create_index("decision_by_batch", "decision", ["bank_id", "batch"])
    op.create_index("decision_by_lesson", "decision", ["lesson_id", "id"])
    op.create_index("decision_undone", "decision", ["undoes", "bank_id"], **where_set("undoes"))
    op.create_table(
        "episode",
        required("id", NUMBER),
        required("bank_id", NUMBER),
        required("name", sa.Text),
        sa.Column("task", sa.Text),
        sa.Column("run", sa.Text),
        sa.Column("position", NUMBER),
        sa.Column("score", sa.Double),
        required("tasks", NUMBER),
        sa.Column("cost", sa.Double),
        sa.Column("condition", sa.Text),
        sa.Column("order", sa.Text),
        sa.Column("category", sa.Text),
        sa.Column("split", sa.Text),
        sa.Column("checkpoint", sa.Double),
        sa.Column("arm", sa.Text),
        sa.Column("at", sa.Double),
        sa.Column("covered", sa.Boolean),
        sa.Column("trace", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="episode_bank_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("episode_by_bank_id", "episode", ["bank_id"])
    op.create_index("episode_by_name", "episode", ["name", "bank_id"], unique=True)
    op.create_table(
        "evaluation",
        required("bank_id", NUMBER),
        required("job", sa.Text),
        required("key", sa.Text),
        required("at", sa.Double),
        required("results", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="evaluation_bank_id_fk"),
        sa.PrimaryKeyConstraint("bank_id", "job", "key"),
    )
    op.create_table(
        "judgement",
        required("bank_id", NUMBER),
        required("question", sa.Text),
        required("answer", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="judgement_bank_id_fk"),
        sa.PrimaryKeyConstraint("bank_id", "question"),
    )
    op.create_table(
        "lesson",
        required("id", NUMBER),
        required("bank_id", NUMBER),
        required("namespace", sa.Text),
        sa.Column("key", sa.Text),
        required("created_at", sa.Double),
        required("shown_id", NUMBER),
        sa.Column("live_id", NUMBER),
        required("status", sa.Text),
        sa.Column("basis", sa.Text),
        sa.Column("until", sa.Double),
        sa.Column("snoozed_until", sa.Double),
        sa.Column("waiting_since", sa.Double),
        required("likeness", sa.Double),
        required("version", NUMBER),
        required("queued", sa.Boolean),
        required("flagged", sa.Boolean),
        required("risk", sa.Double),
        sa.Column("label", sa.Text),
        sa.Column("topic", sa.Text),
        required("group_id", NUMBER),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="lesson_bank_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("lesson_by_group", "lesson", ["group_id"])
    op.create_index("lesson_by_key", "lesson", ["bank_id", "namespace", "key"])
    op.create_index("lesson_changes", "lesson", ["bank_id", "version"])
    op.create_index(
        "lesson_counts", "lesson", ["bank_id", "status", "queued", "basis", "flagged", "waiting_since", "snoozed_until"]
    )
    op.create_index(
        "lesson_queue", "lesson", ["bank_id", "queued", sa.text("risk DESC"), "id", "group_id", "snoozed_until"]
    )
    op.create_index("lesson_expiry", "lesson", ["until"], **where_set("until"))
    op.create_table(
        "output",
        required("path", sa.Text),
        required("bank_id", NUMBER),
        required("digest", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="output_bank_id_fk"),
        sa.PrimaryKeyConstraint("path"),
    )
    op.create_table(
        "receipt",
        required("bank_id", NUMBER),
        required("key_digest", sa.Text),
        required("request_digest", sa.Text),
        required("outcomes", sa.Text),
        required("created_at", sa.Double),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="receipt_bank_id_fk"),
        sa.PrimaryKeyConstraint("bank_id", "key_digest"),
    )
    op.create_index("receipt_by_age", "receipt", ["bank_id", "created_at"])
    op.create_table(
        "source",
        required("id", NUMBER),
        required("bank_id", NUMBER),
        required("path", sa.Text),
        required("host", sa.Text),
        required("mode", sa.Text),
        sa.Column("format", sa.Text),
        sa.Column("text_field", sa.Text),
        sa.Column("out", sa.Text),
        sa.Column("published", sa.Text),
        sa.Column("followed_at", sa.Double),
        sa.Column("problem", sa.Text),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="source_bank_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("source_by_path", "source", ["bank_id", "path"], unique=True)
    op.create_table(
        "token_scope",
        required("token_id", NUMBER),
        required("bank_id", NUMBER),
        sa.ForeignKeyConstraint(["bank_id"], ["bank.id"], name="token_scope_bank_id_fk"),
        sa.ForeignKeyConstraint(["token_id"], ["token.id"], name="token_scope_token_id_fk"),
        sa.PrimaryKeyConstraint("token_id", "bank_id"),
    )
    op.create_table(
        "document",
        required("source_id", NUMBER),
        required("name", sa.Text),
        required("format", sa.Text),
        required("fingerprint", sa.Text),
        required("version", NUMBER),
        required("slots", sa.Text),
        required("snapshot", sa.Text),
        sa.ForeignKeyConstraint(["source_id"], ["source.id"], name="document_source_id_fk"),
        sa.PrimaryKeyConstraint("source_id", "name"),
    )
    op.create_table(
        "exposure",
        required("episode_id", NUMBER),
        required("lesson", sa.Text),
        sa.Column("revision", sa.Text),
        required("withheld", sa.Boolean),
        required("probability", sa.Double),
        sa.ForeignKeyConstraint(["episode_id"], ["episode.id"], name="exposure_episode_id_fk"),
        sa.PrimaryKeyConstraint("episode_id", "lesson"),
    )
    op.create_index("exposure_by_lesson", "exposure", ["lesson"])
    op.create_table(
        "passage",
        required("lesson_id", NUMBER),
        required("bank_id", NUMBER),
        required("namespace", sa.Text),
        required("words", sa.Text),
        sa.ForeignKeyConstraint(["lesson_id"], ["lesson.id"], name="passage_lesson_id_fk"),
        sa.PrimaryKeyConstraint("lesson_id"),
    )
    op.create_table(
        "revision",
        required("id", NUMBER),
        required("lesson_id", NUMBER),
        required("digest", sa.Text),
        required("text_digest", sa.Text),
        required("created_at", sa.Double),
        required("group_id", NUMBER),
        sa.Column("reviewer", sa.Text),
        sa.Column("format", sa.Text),
        sa.Column("episode", sa.Text),
        required("deletes", sa.Boolean),
        sa.Column("refusal", sa.Text),
        required("erased", sa.Boolean),
        sa.Column("judgement", sa.Text),
        sa.Column("key", sa.Text),
        sa.Column("file", sa.Text),
        sa.Column("line", NUMBER),
        sa.Column("given_id", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("run", sa.Text),
        sa.Column("agent", sa.Text),
        sa.Column("task", sa.Text),
        required("context", sa.Text),
        required("text", sa.Text),
        required("place", sa.Text),
        sa.ForeignKeyConstraint(["lesson_id"], ["lesson.id"], name="revision_lesson_id_fk"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("revision_by_episode", "revision", ["episode"], **where_set("episode"))
    op.create_index("revision_by_lesson_id", "revision", ["lesson_id"])
    op.create_index("revision_by_text_digest", "revision", ["text_digest"])
    op.create_index(
        "revision_erased",
        "revision",
        ["lesson_id"],
        sqlite_where=sa.text("erased = 1"),
        postgresql_where=sa.text("erased"),
    )
    op.create_table(
        "flag",
        required("revision_id", NUMBER),
        required("position", sa.Integer),
        required("finder", sa.Text),
        required("rule", sa.Text),
        required("label", sa.Text),
        required("severity", sa.Text),
        required("start", sa.Integer),
        required("end", sa.Integer),
        required("topic", sa.Text),
        sa.Column("related", sa.Text),
        sa.Column("raised_by", NUMBER),
        sa.Column("seen_by", NUMBER),
        sa.Column("dismissed_by", NUMBER),
        required("message", sa.Text),
        sa.Column("fix", sa.Text),
        sa.ForeignKeyConstraint(["revision_id"], ["revision.id"], name="flag_revision_id_fk"),
        sa.PrimaryKeyConstraint("revision_id", "position"),
    )
    op.create_index("flag_by_batch", "flag", ["raised_by"], **where_set("raised_by"))
    for statement in FIRST_FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)
