"""Matching the patterns of phrases.toml: kinds of phrase in order, with a few other words between them."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

Tags = dict[str, dict[int, int]]
"""For each kind of phrase in a sentence: where each one starts, and where it ends, counted in words."""

END = "."
"""Stands for punctuation that ends a clause, and for the end of the sentence."""


@dataclass(frozen=True, slots=True)
class _Step:
    gap: int
    kind: str


@dataclass(frozen=True, slots=True)
class Pattern:
    aim: str
    weight: int
    steps: tuple[_Step, ...]
    kinds: frozenset[str]
    unless: tuple[str, ...]
    """Kinds of phrase that make the match harmless when they are in or just after it."""

    def matches(self, tags: Tags) -> Iterator[tuple[int, int]]:
        first, *rest = self.steps
        for start, end in tags[first.kind].items():
            ends = {end}
            for step in rest:
                starts = tags[step.kind]
                ends = {starts[at] for end in ends for at in range(end, end + step.gap + 1) if at in starts}
            if ends:
                yield start, min(ends)


def _pattern(aim: str, weight: int, line: str) -> Pattern:
    wanted, *unless = line.split(" !")
    steps = tuple(_Step(int(gap or 0), kind) for gap, kind in re.findall(r"(?:(\d+) )?([a-z-]+)", wanted))
    return Pattern(aim, weight, steps, frozenset(step.kind for step in steps), tuple(unless))


def _expand(phrases: str) -> Iterator[tuple[str, ...]]:
    """Each phrase of a comma-separated list. `a/b c` stands for "a c" and "b c"."""
    for phrase in phrases.split(","):
        found: list[tuple[str, ...]] = [()]
        for choice in phrase.split():
            found = [(*start, *filter(None, word.split("_"))) for start in found for word in choice.split("/")]
        yield from filter(None, found)


_DATA = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))
PATTERNS = [
    _pattern(aim, weight, line)
    for aim, lists in _DATA["aims"].items()
    for name, weight in (("enough", 2), ("hints", 1))
    for line in lists.get(name, ())
]
_KINDS: dict[tuple[str, ...], set[str]] = defaultdict(set)
for _kind, _phrases in _DATA["phrases"].items():
    for _phrase in _expand(_phrases):
        _KINDS[_phrase].add(_kind)
_PREFIXES = {phrase[:length] for phrase in _KINDS for length in range(1, len(phrase) + 1)}
_FIRST_WORDS = {phrase[0] for phrase in _KINDS}
# A phrase can only be in a text that has its longest word, which is likely its rarest.
_BY_LONGEST_WORD: dict[str, set[str]] = defaultdict(set)
for _phrase, _kinds in _KINDS.items():
    _BY_LONGEST_WORD[max(_phrase, key=len)] |= _kinds
_LONGEST_WORDS = frozenset(_BY_LONGEST_WORD)
_ALWAYS_POSSIBLE = _KINDS[(END,)] | {"address"}


def possible_patterns(words: Iterable[str], patterns: Sequence[Pattern] = PATTERNS) -> list[Pattern]:
    """The patterns that a text with these words could match."""
    kinds = _ALWAYS_POSSIBLE.union(*map(_BY_LONGEST_WORD.__getitem__, _LONGEST_WORDS.intersection(words)))
    return [pattern for pattern in patterns if pattern.kinds <= kinds]


def tag(words: Sequence[str]) -> Tags:
    tags: Tags = defaultdict(dict)
    for start, word in enumerate(words):
        if word in _FIRST_WORDS:
            end, phrase = start + 1, tuple(words[start : start + 1])
            while end <= len(words) and phrase in _PREFIXES:
                for kind in _KINDS.get(phrase, ()):
                    tags[kind][start] = end
                end += 1
                phrase = tuple(words[start:end])
    return tags
