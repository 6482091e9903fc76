"""A LangGraph store whose writes wait for review. LangMem's tools and managers take it like any other."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import chain
from math import inf
from typing import Any

try:
    from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp
    from langgraph.store.base import Item as StoreItem
    from langgraph.store.memory import InMemoryStore
except ImportError as error:
    raise ImportError("GatedStore needs the `langgraph` extra: pip install '.[langgraph]'") from error

from oversight import Approved, Bank, InputError, Proposal
from oversight_adapters import langgraph_items as items
from oversight_adapters._mirror import Item, Mirror, Value

__all__ = ["GatedStore"]

_Name = tuple[items.Namespace, str]

_MARKS = "oversight-marks"
"""The root of the inner store's namespaces that hold each item's mark, so that values stay as they are."""
_EVERYTHING = 2**31 - 1


class GatedStore(BaseStore):
    """Puts and deletes become proposals. Reads give approved items only, found by the inner store's own search."""

    def __init__(self, inner_store: BaseStore, bank: Bank) -> None:
        self._inner = inner_store
        self._worker = threading.local()
        # Not the loop's own pool: an inner store may need that one while every worker here waits for it.
        self._workers = ThreadPoolExecutor(thread_name_prefix="oversight")
        # One each, or a sync call on the loop's thread could wait for a lock whose holder waits for the loop.
        self._sync = _Gate(bank, inner_store.batch)
        self._async = _Gate(bank, self._batch_on_loop)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._sync.answer(list(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        loop, asked = asyncio.get_running_loop(), list(ops)

        def answer() -> list[Result]:
            self._worker.loop = loop
            return self._async.answer(asked)

        return await loop.run_in_executor(self._workers, answer)

    def _batch_on_loop(self, ops: Iterable[Op]) -> list[Result]:
        loop = self._worker.loop
        call = asyncio.run_coroutine_threadsafe(self._inner.abatch(ops), loop)
        while True:
            try:
                return call.result(timeout=1)
            except TimeoutError:
                # A loop that closed meanwhile will never answer, and this thread would keep Python from exiting.
                if call.done() or loop.is_closed():
                    return call.result(timeout=0)


class _Gate(Mirror[_Name]):
    def __init__(self, bank: Bank, inner: Callable[[Iterable[Op]], list[Any]]) -> None:
        super().__init__(bank)
        self._inner = inner

    def answer(self, ops: Sequence[Op]) -> list[Result]:
        proposals = [_proposal(op) for op in ops if isinstance(op, PutOp)]
        self.adopt_existing()
        results = [self._read(op) for op in ops]
        if proposals:
            self._bank.propose_all(proposals)
        return results

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        return None

    def _get(self, op: GetOp) -> StoreItem | None:
        prefix, name = items.encode_namespace(op.namespace), (tuple(op.namespace), op.key)
        lesson = self._bank.get(op.key, namespace=prefix)
        stored, mark = self._inner([GetOp(*name, refresh_ttl=False), GetOp((_MARKS, *name[0]), op.key, False)])
        is_stray = stored and not self._is_marked(Item(name, stored.value, mark.value["mark"] if mark else ""))
        if is_stray or (lesson is None and op.key.startswith(items.ADDED)):
            lesson = self.view(prefix, afresh=bool(is_stray)).approved.get(name)
        return StoreItem(**_served(lesson)) if lesson else None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        def search(limit: int) -> list[Item[_Name]]:
            # With no prefix the marks would be searched too, so each root is searched by itself.
            roots = [op.namespace_prefix] if op.namespace_prefix else {name[0][:1] for name in self.view("").approved}
            whole = op._replace(offset=0, limit=min(limit, _EVERYTHING), refresh_ttl=False)
            hits = chain.from_iterable(self._inner([whole._replace(namespace_prefix=root) for root in sorted(roots)]))
            ranked = sorted(hits, key=lambda hit: inf if hit.score is None else -hit.score)
            return [Item((hit.namespace, hit.key), hit.value, score=hit.score) for hit in ranked]

        found = self.find(items.encode_namespace(op.namespace_prefix), op.offset + op.limit, search)
        return [SearchItem(**_served(lesson), score=hit.score) for hit, lesson in found[op.offset :]]

    def _list_namespaces(self, op: ListNamespacesOp) -> Result:
        # The inner store also names those with nothing approved, so LangGraph's matching is run on a stand-in.
        stand_in = InMemoryStore()
        stand_in.batch(PutOp(namespace, "", {}) for namespace in {name[0] for name in self.view("").approved})
        return stand_in.batch([op])[0]

    def name_of(self, lesson: Approved) -> _Name | None:
        namespace = items.decode_namespace(lesson.namespace)
        is_ours = namespace and namespace[0] != _MARKS and items.encode_namespace(namespace) == lesson.namespace
        return (namespace, items.key_of(lesson)) if is_ours else None

    def value_of(self, lesson: Approved) -> Value:
        return items.to_value(lesson)

    def proposal_of(self, item: Item[_Name]) -> Proposal:
        return items.to_proposal(*item.name, item.value)

    def load(self, prefix: str) -> list[Item[_Name]]:
        root = items.decode_namespace(prefix)
        stored, marks = self._inner(
            [SearchOp(namespace, limit=_EVERYTHING, refresh_ttl=False) for namespace in (root, (_MARKS, *root))]
        )
        marked = {(one.namespace[1:], one.key): one.value["mark"] for one in marks}
        return [
            Item(name := (one.namespace, one.key), one.value, marked.get(name, ""))
            for one in stored
            if one.namespace[:1] != (_MARKS,)
        ]

    def save_marks(self, marked: Sequence[Item[_Name]]) -> None:
        self._inner([_mark(item) for item in marked])

    def insert(self, copies: Sequence[tuple[Item[_Name], Approved]]) -> None:
        puts = [PutOp(*item.name, item.value, items.index_of(lesson)) for item, lesson in copies]
        self._inner([_mark(item) for item, _ in copies] + puts)

    def remove(self, names: Sequence[_Name]) -> None:
        self._inner([PutOp((*root, *namespace), key, None) for namespace, key in names for root in ((), (_MARKS,))])


def _proposal(op: PutOp) -> Proposal:
    if not op.namespace or op.namespace[0] == _MARKS:
        raise InputError(f"a namespace may not be empty or start with {_MARKS!r}")
    if op.ttl is not None:
        raise InputError("a gated item has no TTL: a reviewer can approve it for a time instead")
    if op.value is None:
        return Proposal("", op.key, items.encode_namespace(op.namespace), deletes=True)
    return items.to_proposal(op.namespace, op.key, op.value, op.index)


def _mark(item: Item[_Name]) -> PutOp:
    namespace, key = item.name
    return PutOp((_MARKS, *namespace), key, {"mark": item.mark}, index=False)


def _served(lesson: Approved) -> dict[str, Any]:
    return {
        "namespace": items.decode_namespace(lesson.namespace),
        "key": items.key_of(lesson),
        "value": items.to_value(lesson),
        "created_at": datetime.fromtimestamp(lesson.created_at, UTC),
        "updated_at": datetime.fromtimestamp(lesson.updated_at, UTC),
    }
