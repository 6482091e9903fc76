"""What a bank's judge has answered, and what it has yet to be asked."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from oversight.store.bulk import WANTED, upsert, where_in
from oversight.store.tables import judgements, lessons, revisions


def unjudged(connection: Connection, bank: int, *, retry: bool) -> list[int]:
    """Lessons whose text a judge has not been asked about, riskiest first. `retry` adds those where it failed."""
    open_question = revisions.c.judgement.is_distinct_from("") if retry else revisions.c.judgement.is_(None)
    statement = (
        select(lessons.c.id)
        .join_from(lessons, revisions, revisions.c.id == lessons.c.shown_id)
        .where(lessons.c.bank_id == bank, lessons.c.status != "revoked", open_question)
        .where(revisions.c.reviewer.is_(None), ~revisions.c.deletes)
    )
    return list(connection.scalars(statement.order_by(lessons.c.queued.desc(), lessons.c.risk.desc(), lessons.c.id)))


def reopen(connection: Connection, bank: int) -> None:
    own = revisions.c.lesson_id.in_(select(lessons.c.id).where(lessons.c.bank_id == bank))
    connection.execute(revisions.update().where(own, revisions.c.judgement.is_not(None)).values(judgement=None))


def answers(connection: Connection, bank: int, questions: Iterable[str]) -> dict[str, str]:
    statement = select(judgements).where(judgements.c.bank_id == bank, judgements.c.question.in_(WANTED))
    return {row.question: row.answer for row in where_in(connection, statement, questions)}


def remember(connection: Connection, bank: int, answered: Mapping[str, str]) -> None:
    upsert(connection, judgements, [{"bank_id": bank, "question": q, "answer": a} for q, a in answered.items()])
