"""The layer under mem0's `Memory`: its vector store's writes become proposals, and its reads come from the bank."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from mem0.utils.lemmatization import lemmatize_for_bm25

from oversight import Approved, Bank, Proposal
from oversight_adapters._mirror import Item, Mirror, Value, canonical, json_object

SCOPES = ("user_id", "agent_id", "run_id")

_MARK = "oversight_mark"
_DERIVED = ("hash", "text_lemmatized", "updated_at", _MARK)
_FIRST_PAGE = 1000


class Row(NamedTuple):
    """What mem0 reads of a vector store's result."""

    id: str
    payload: Value
    score: float | None = None


def scope_of(payload: Value) -> dict[str, str]:
    return {name: str(payload[name]).strip() for name in SCOPES if payload.get(name) is not None}


def namespace_of(payload: Value) -> str:
    return urlencode(scope_of(payload), safe="@:/")


def to_proposal(memory_id: str, payload: Value) -> Proposal:
    rest = {name: value for name, value in payload.items() if name not in ("data", *SCOPES, *_DERIVED)}
    return Proposal(payload.get("data", ""), memory_id, namespace_of(payload), canonical(rest) if rest else "")


class Vectors(Mirror[str]):
    """The real vector store of a `Memory`, kept filled with the approved memories."""

    def __init__(self, memory: Any, bank: Bank) -> None:
        super().__init__(bank)
        self._memory = memory
        self.store = memory.vector_store

    def served(self, memory_id: str, lesson: Approved, score: float | None = None) -> Row:
        derived = {
            "hash": hashlib.md5(lesson.text.encode(), usedforsecurity=False).hexdigest(),
            "updated_at": _timestamp(lesson.updated_at),
        }
        return Row(memory_id, self.value_of(lesson) | derived, score)

    def item(self, row: Any) -> Item[str]:
        payload = row.payload or {}
        value = {name: value for name, value in payload.items() if name not in _DERIVED}
        return Item(str(row.id), value, str(payload.get(_MARK, "")), getattr(row, "score", None))

    def listed(self, filters: Value | None, limit: int) -> list[Item[str]]:
        rows = self.store.list(filters=filters, top_k=limit) or []
        # Most of mem0's stores wrap the rows in one more list.
        return [self.item(row) for row in (rows[0] if rows and isinstance(rows[0], list | tuple) else rows)]

    def name_of(self, lesson: Approved) -> str | None:
        if not _scope(lesson):
            return None
        # A lesson that a reviewer added has no key, and Qdrant wants a UUID.
        return lesson.key or str(uuid.uuid5(uuid.NAMESPACE_OID, lesson.id))

    def value_of(self, lesson: Approved) -> Value:
        return (json_object(lesson.context) or {}) | _scope(lesson) | {"data": lesson.text}

    def proposal_of(self, item: Item[str]) -> Proposal:
        return to_proposal(item.name, item.value)

    def load(self, prefix: str) -> list[Item[str]]:
        limit = _FIRST_PAGE
        while len(found := self.listed(None, limit)) >= limit:
            limit *= 10
        return found

    def save_marks(self, marked: Sequence[Item[str]]) -> None:
        for item in marked:
            row = self.store.get(vector_id=item.name)
            if row and self.item(row).value == item.value:
                self.store.update(vector_id=item.name, vector=None, payload=row.payload | {_MARK: item.mark})

    def insert(self, copies: Sequence[tuple[Item[str], Approved]]) -> None:
        vectors = self._memory.embedding_model.embed_batch([lesson.text for _, lesson in copies], "add")
        payloads = [
            self.served(item.name, lesson).payload
            | {"text_lemmatized": lemmatize_for_bm25(lesson.text), _MARK: item.mark}
            for item, lesson in copies
        ]
        self.store.insert(vectors=vectors, ids=[item.name for item, _ in copies], payloads=payloads)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            self.store.delete(vector_id=name)


def _scope(lesson: Approved) -> dict[str, str]:
    return scope_of(dict(parse_qsl(lesson.namespace)))


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
