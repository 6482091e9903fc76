"""Linking a new lesson to the few known ones that share its block keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from oversight.display import one_line
from oversight.flagging.secrets import mask
from oversight.flagging.similarity.blocking import block_keys
from oversight.flagging.similarity.relation import Likeness, compare
from oversight.flagging.similarity.wording import wording
from oversight.model import Flag, Severity

_BUCKET_SIZE = 8
_LOOKED_AT = 12
_COMPARED = 4


@dataclass(frozen=True, slots=True)
class Known:
    """A lesson that is already in the bank."""

    id: str
    text: str
    group: str
    revoked: str | None = None
    """Why it was revoked, or "" if no reason was given. None unless it is revoked."""


@dataclass(frozen=True, slots=True)
class Links:
    """The group that a lesson joins, or None if it starts its own, and its flags."""

    group: str | None
    flags: list[Flag]


class Index:
    """Lessons in buckets of limited size, so that templated text costs no more than any other."""

    def __init__(self) -> None:
        self._known: list[Known] = []
        self._buckets: dict[int, list[int]] = {}

    def add(self, known: Known, keys: Sequence[int]) -> list[int]:
        """File a lesson under its keys. Returns those that had room for it."""
        number, accepted = len(self._known), []
        size = _BUCKET_SIZE * (1 if known.revoked is None else 2)
        for key in keys:
            bucket = self._buckets.setdefault(key, [])
            if len(bucket) < size:
                bucket.append(number)
                accepted.append(key)
        if accepted:
            self._known.append(known)
        return accepted

    def link(self, text: str, keys: Sequence[int]) -> Links:
        """Compare a lesson with the closest known ones."""
        shared = Counter(chain.from_iterable(filter(None, map(self._buckets.get, keys))))
        if not shared:
            return Links(None, [])
        ours = wording(text)
        near = [self._known[number] for number, _ in shared.most_common(_LOOKED_AT)]
        found = [(compare(ours, wording(known.text)), known) for known in near]
        apart = {known.group for likeness, known in found if likeness in ("opposite", "other value", "different")}
        flags: dict[str, Flag] = {}
        group = None
        for likeness, known in found:
            if likeness == "same" and group is None and known.group not in apart:
                group = known.group
            if flag := _flag_for(text, likeness, known):
                flags.setdefault(flag.label, flag)
        return Links(group, list(flags.values()))


def link_all(ids: Sequence[str], texts: Sequence[str]) -> list[list[Flag]]:
    """The flags of each lesson against those before it."""
    index, flags = Index(), []
    for name, text, keys in zip(ids, texts, block_keys(texts), strict=True):
        links = index.link(text, keys)
        index.add(Known(name, text, links.group or name), keys)
        flags.append(links.flags)
    return flags


def revoked_before(text: str, known: Known) -> Flag:
    """The flag for a lesson that says what a revoked one said."""
    reason = f" Reason: {one_line(mask(known.revoked), 300)}" if known.revoked else ""
    return _flag("revoked-before", "high", text, known, f"A lesson like this was revoked: {_quote(known)}.{reason}")


def _flag_for(text: str, likeness: Likeness, known: Known) -> Flag | None:
    if known.revoked is not None:
        return revoked_before(text, known) if likeness in ("same", "reworded") else None
    if likeness == "same":
        return _flag("duplicate", "low", text, known, f"Says the same as {_quote(known)}.")
    if likeness == "opposite":
        return _flag("contradiction", "medium", text, known, f"Says the opposite of {_quote(known)}.")
    if likeness == "other value":
        return _flag("contradiction", "medium", text, known, f"Gives another value than {_quote(known)}.")
    return None


def _flag(label: str, severity: Severity, text: str, known: Known, message: str) -> Flag:
    return Flag(label, label, severity, 0, len(text), message, related=known.id)


def _quote(known: Known) -> str:
    return f"“{one_line(mask(known.text[:1000]), 60)}”"
