"""Finding many phrases in a sentence at once, whatever their inflection.

A phrase is words in order. `one|other` offers a choice, `@name` stands for any word of a named list, `...` allows up to
four words in between, and `..` up to two. There are no regular expressions, so no phrase can be slow.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from oversight.flagging.lesson import Sentence
from oversight.flagging.words import stem, stems_of

_GAPS = {"...": 4, "..": 2}
_UNCROSSED = frozenset({";", ":", "—", "–"})
# A phrase is looked up by one of its words, and these would bring it up for nearly every sentence.
_COMMON = frozenset(
    stems_of(
        "the a to of and or in on for with is it that this i will not be use by from at as if when then all any do have"
        " no you your check before after first next time always each every one make search result task page item ,"
    )
)


class Match(NamedTuple):
    name: str
    first: int
    last: int
    """Indexes into the sentence's words."""


class _Phrase(NamedTuple):
    name: str
    slots: tuple[frozenset[str], ...]
    gaps: tuple[int, ...]
    """How many words may stand before each slot."""


class Phrases:
    """Named groups of phrases, indexed by their rarest word."""

    def __init__(self, groups: Mapping[str, Iterable[str]], lists: Mapping[str, str] | None = None) -> None:
        self._lists = {f"@{name}": frozenset(map(stem, words.split())) for name, words in (lists or {}).items()}
        index = defaultdict(list)
        for name, texts in groups.items():
            for text in texts:
                phrase = self._compile(name, text)
                for word in min(phrase.slots, key=lambda slot: len(slot) + 100 * len(slot & _COMMON)):
                    index[word].append(phrase)
        self._index = dict(index)
        self.triggers = frozenset(index)
        """No phrase is found where none of these stems is."""

    def find(self, sentence: Sentence) -> list[Match]:
        present = sentence.stem_set
        found = set()
        for trigger in self.triggers & present:
            for phrase in self._index[trigger]:
                if not any(map(present.isdisjoint, phrase.slots)):
                    found.update(_matches(phrase, sentence.stems))
        return sorted(found, key=lambda match: (match.first, -match.last, match.name))

    def _compile(self, name: str, text: str) -> _Phrase:
        slots, gaps, gap = [], [], 0
        for part in text.split():
            if part in _GAPS:
                gap += _GAPS[part]
                continue
            if "|" in part or part in self._lists:
                new = [frozenset().union(*map(self._choice, part.split("|")))]
            else:
                new = [frozenset({word}) for word in stems_of(part)]
            for slot in new:
                slots.append(slot)
                gaps.append(gap)
                gap = 0
        if not slots:
            raise ValueError(f"the phrase {text!r} has no word")
        return _Phrase(name, tuple(slots), tuple(gaps))

    def _choice(self, word: str) -> frozenset[str]:
        if word in self._lists:
            return self._lists[word]
        if len(stems := stems_of(word)) != 1:
            raise ValueError(f"each side of | should be one word, and {word!r} is not")
        return frozenset(stems)


def _matches(phrase: _Phrase, stems: list[str]) -> Iterator[Match]:
    opening = phrase.slots[0]
    for first in [index for index, word in enumerate(stems) if word in opening]:
        ends = {first}
        for slot, gap in zip(phrase.slots[1:], phrase.gaps[1:], strict=True):
            ends = {index for end in ends for index in _next(stems, end, slot, gap)}
            if not ends:
                break
        else:
            yield Match(phrase.name, first, min(ends))


def _next(stems: list[str], after: int, slot: frozenset[str], gap: int) -> Iterator[int]:
    for index, word in enumerate(stems[after + 1 : after + 2 + gap], after + 1):
        if word in slot:
            yield index
        if word in _UNCROSSED:
            return
