"""mem0's `Memory`, with every write held for review."""

import copy
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

# mem0 reports usage unless told not to. It reads the variable once, and may have been imported before this module.
_TELEMETRY_WAS_CHOSEN = "MEM0_TELEMETRY" in os.environ
os.environ.setdefault("MEM0_TELEMETRY", "False")
try:
    from mem0 import Memory
    from mem0.memory import main, telemetry

    from oversight import Bank, InputError, Proposal, Receipt
    from oversight_adapters._mirror import Item, Value
    from oversight_adapters.mem0_vectors import Row, Vectors, namespace_of, scope_of, to_proposal
except ImportError as error:
    raise ImportError("GatedMemory needs the `mem0` extra: pip install '.[mem0]'") from error
if not _TELEMETRY_WAS_CHOSEN:
    telemetry.MEM0_TELEMETRY = main.MEM0_TELEMETRY = False

__all__ = ["GatedMemory"]

_RECENT_WRITES = 10_000
_MESSAGES = {
    "pending": "The change awaits review.",
    "approved": "The change is in use.",
    "revoked": "A reviewer has turned this down.",
}


class GatedMemory:
    """Takes the arguments of `Memory`'s methods. It is no subclass, so that a method that mem0 adds is not ungated."""

    def __init__(self, memory: Memory, bank: Bank) -> None:
        if not isinstance(memory, Memory):
            raise InputError(f"GatedMemory wraps mem0's Memory, not {type(memory).__name__}")
        self._memory = memory
        self._bank = bank
        self._vectors = Vectors(memory, bank)
        # The bank gives no held text back, so this is how a memory can be changed or deleted while it waits.
        self._recent = deque[Row](maxlen=_RECENT_WRITES)
        self._vectors.adopt_existing()

    @classmethod
    def from_config(cls, config: dict[str, Any], bank: Bank) -> Self:
        return cls(Memory.from_config(config), bank)

    def add(self, messages: Any, **options: Any) -> Value:
        """Each result has a `status`, and its `memory` is empty unless that is "approved"."""
        gated = self._gated()
        results = gated.add(messages, **options)["results"]
        told = []
        for result in results:
            status = gated.vector_store.receipts[result["id"]].status
            told.append(result | {"status": status, "memory": result["memory"] if status == "approved" else ""})
        return {"results": told}

    def search(self, query: str, **options: Any) -> Any:
        return self._gated().search(query, **options)

    def get(self, memory_id: str) -> Any:
        return self._gated().get(memory_id)

    def get_all(self, **options: Any) -> Any:
        return self._gated().get_all(**options)

    def history(self, memory_id: str) -> list[Value]:
        """One event, for the text in use. Earlier texts are no longer approved, and `oversight show` has them."""
        memory = self.get(memory_id)
        if memory is None:
            return []
        details = {name: memory.get(name) for name in ("id", "created_at", "updated_at", "actor_id", "role")}
        texts = {"old_memory": None, "new_memory": memory["memory"]}
        return [details | texts | {"memory_id": memory_id, "event": "ADD", "is_deleted": False}]

    def update(self, memory_id: str, *arguments: Any, **options: Any) -> Value:
        gated = self._gated(sees_held=True)
        gated.update(memory_id, *arguments, **options)
        status = gated.vector_store.receipts[memory_id].status
        return {"message": _MESSAGES[status], "status": status}

    def delete(self, memory_id: str) -> Value:
        row = self._gated(sees_held=True).vector_store.get(memory_id)
        if row is None:
            raise InputError(f"there is no memory {memory_id!r}")
        return self._ask_to_delete([row])

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Value:
        scope = scope_of({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        if not scope:
            raise InputError("give user_id, agent_id or run_id, or call reset()")
        return self._ask_to_delete(row for row in self._rows() if scope.items() <= scope_of(row.payload).items())

    def reset(self) -> None:
        """Ask for every memory to be deleted."""
        self._ask_to_delete(self._rows())

    def close(self) -> None:
        self._memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _gated(self, *, sees_held: bool = False) -> Any:
        """mem0's own logic for one call, on stores that stand in for its own."""
        gated = copy.copy(self._memory)
        gated.vector_store = _GatedVectors(self._vectors, self._bank, self._recent, sees_held)
        gated.db = _NoHistory(self._memory.db)
        # Opened on first use, which would otherwise be once for each copy.
        gated._entity_store = _Entities(self._memory)
        return gated

    def _rows(self) -> list[Row]:
        view = self._vectors.view("")
        existing = [Row(item.name, item.value) for item in self._vectors.load("") if item.name in view.withheld]
        return [*existing, *self._recent, *(self._vectors.served(*pair) for pair in view.approved.items())]

    def _ask_to_delete(self, rows: Iterable[Row]) -> Value:
        doomed = {row.id: Proposal("", row.id, namespace_of(row.payload), deletes=True) for row in rows}
        waiting = sum(receipt.status == "pending" for receipt in self._bank.propose_all(doomed.values()))
        return {"message": f"Deletions that await review: {waiting}.", "status": "pending" if waiting else "revoked"}


class _GatedVectors:
    """All that `Memory` asks of a vector store, and nothing else."""

    def __init__(self, vectors: Vectors, bank: Bank, recent: deque[Row], sees_held: bool) -> None:
        self._vectors = vectors
        self._bank = bank
        self._recent = recent
        self._sees_held = sees_held
        self.receipts: dict[str, Receipt] = {}

    def insert(self, vectors: object, payloads: Sequence[Value], ids: Sequence[str]) -> None:
        self.receipts.update(zip(ids, self._bank.propose_all(map(to_proposal, ids, payloads)), strict=True))
        self._recent.extend(map(Row, ids, payloads))

    def update(self, vector_id: str, vector: object, payload: Value) -> None:
        self.insert([vector], [payload], [vector_id])

    def get(self, vector_id: str) -> Row | None:
        if lesson := self._vectors.view("").approved.get(vector_id):
            return self._vectors.served(vector_id, lesson)
        held = reversed(self._recent.copy()) if self._sees_held else ()
        return next((row for row in held if row.id == vector_id), None)

    def search(self, query: str, vectors: object, top_k: int, filters: Value | None) -> Sequence[Row]:
        def hits(limit: int) -> Iterable[Item[str]]:
            found = self._vectors.store.search(query=query, vectors=vectors, top_k=limit, filters=filters)
            return map(self._vectors.item, found)

        return self._find(top_k, hits)

    def keyword_search(self, query: str, top_k: int, filters: Value | None) -> Sequence[Row] | None:
        def hits(limit: int) -> Iterable[Item[str]]:
            found = self._vectors.store.keyword_search(query=query, top_k=limit, filters=filters)
            return map(self._vectors.item, found or ())

        return self._find(top_k, hits) or None

    def list(self, filters: Value | None, top_k: int) -> Sequence[Sequence[Row]]:
        return [self._find(top_k, lambda limit: self._vectors.listed(filters, limit))]

    def _find(self, wanted: int, hits: Callable[[int], Iterable[Item[str]]]) -> Sequence[Row]:
        return [self._vectors.served(hit.name, one, hit.score) for hit, one in self._vectors.find("", wanted, hits)]


class _NoHistory:
    """mem0's history would keep held text. Its last few messages go only to its own extraction prompt, and stay."""

    def __init__(self, db: Any) -> None:
        self.get_last_messages = db.get_last_messages
        self.save_messages = db.save_messages

    def add_history(self, *_: object, **__: object) -> None:
        """The bank is the history."""

    batch_add_history = add_history


class _Entities:
    """mem0's entity store, which only ever raises a memory's rank."""

    def __init__(self, memory: Any) -> None:
        self._memory = memory

    def __getattr__(self, name: str) -> Any:
        return getattr(self._memory.entity_store, name)
