"""The hashes of tokens, and the banks that each opens."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from oversight.store.bulk import fresh_ids, insert
from oversight.store.tables import banks, token_scopes, tokens


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    name: str
    banks: list[str]
    created_at: float
    revoked_at: float | None


_WITH_BANKS = tokens.outerjoin(token_scopes).outerjoin(banks)
_OPENED = (
    select(banks.c.name, banks.c.id)
    .select_from(_WITH_BANKS)
    .where(tokens.c.digest == bindparam("digest"), tokens.c.revoked_at.is_(None))
)


def add(connection: Connection, name: str, digest: str, bank_ids: Iterable[int], now: float) -> int:
    number = next(fresh_ids(connection, "token"))
    insert(connection, tokens, [{"id": number, "name": name, "digest": digest, "created_at": now}])
    insert(connection, token_scopes, [{"token_id": number, "bank_id": bank} for bank in set(bank_ids)])
    return number


def opened_by(connection: Connection, digest: str) -> dict[str, int] | None:
    """The ids of a token's banks by their names, or None if it is unknown or revoked."""
    rows = connection.execute(_OPENED, {"digest": digest}).all()
    return {name: number for name, number in rows if name is not None} if rows else None


def every(connection: Connection) -> list[Token]:
    statement = select(tokens, banks.c.name.label("bank")).select_from(_WITH_BANKS).order_by(tokens.c.id, banks.c.name)
    found: dict[int, Token] = {}
    for row in connection.execute(statement):
        token = found.setdefault(row.id, Token(row.id, row.name, [], row.created_at, row.revoked_at))
        if row.bank is not None:
            token.banks.append(row.bank)
    return list(found.values())


def revoke(connection: Connection, numbers: Iterable[int], now: float) -> None:
    in_force = tokens.c.id.in_(numbers) & tokens.c.revoked_at.is_(None)
    connection.execute(tokens.update().where(in_force).values(revoked_at=now))
