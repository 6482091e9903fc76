"""One lesson, read for comparison: its terms, and on which side of a denial or an ordering each one stands."""

import re
from functools import cached_property, lru_cache
from itertools import pairwise

from oversight.flagging.similarity.words import LIKE, MARK, MARKS, is_value, terms, tokens

_NARRATION = re.compile(r"\bI (?:was|had|did|should have|will|tried|failed|got|could|would|[a-z]+ed)\b")
_MARKS = MARKS - {" article"}
_STARTS_CLAUSE = {" stop", " pause", " condition", " contrast", " before", " after"}
_SHAPES_CLAUSE = _STARTS_CLAUSE | {" negation", " not", " over"}


class Wording:
    """Everything but the terms is worked out only when a comparison gets far enough to need it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = terms(text)

    @cached_property
    def tokens(self) -> list[str]:
        return list(filter((self.terms | _MARKS).__contains__, tokens(self.text)))

    @cached_property
    def things(self) -> set[str]:
        """The terms that are surely nouns: those after an article or before a number."""
        every = tokens(self.text)
        return {
            token if previous == " article" else previous
            for previous, token in pairwise(every)
            if previous == " article" or token.isdigit()
        }

    @cached_property
    def denies(self) -> bool:
        """Whether it forbids or denies anything, other than an alternative or a risk that it names in passing."""
        return any(denied and opener in (" stop", " pause") for opener, denied, _ in self.clauses)

    @cached_property
    def values(self) -> set[str]:
        return set(filter(is_value, self.terms))

    @cached_property
    def narrates(self) -> bool:
        """Whether it tells of one attempt at one task. Two such accounts can differ without disagreeing."""
        return bool(_NARRATION.search(self.text))

    @cached_property
    def clauses(self) -> list[tuple[str, bool, list[str]]]:
        """Each clause as the mark that opens it, whether it is denied, and its terms."""
        clauses: list[tuple[str, bool, list[str]]] = []
        opener, denied, previous = " stop", False, " stop"
        words: list[str] = []
        for token in [*self.tokens, " stop"]:
            if token[0] != MARK:
                words.append(token)
            elif token not in _SHAPES_CLAUSE:
                pass
            elif token in _STARTS_CLAUSE or _sets_against(token, previous, words):
                if words or token == " stop":
                    clauses.append((opener, denied, words))
                opener, denied, words = token, token not in _STARTS_CLAUSE or token == " contrast", []
            elif token in (" negation", " not"):
                denied = not denied
            previous = token
        return clauses

    @cached_property
    def stance(self) -> tuple[set[str], set[str]]:
        """The terms that are only affirmed, and those that are only denied."""
        sides: tuple[set[str], set[str]] = (set(), set())
        for _, denied, words in self.clauses:
            sides[denied].update(words)
        return sides[0] - sides[1], sides[1] - sides[0]

    @cached_property
    def order(self) -> tuple[set[str], set[str]]:
        """The terms that only come earlier, and those that only come later, by "before" and "after"."""
        sides: tuple[set[str], set[str]] = (set(), set())
        clauses = self.clauses
        for place, (opener, _, words) in enumerate(clauses):
            if opener in (" before", " after"):
                later = opener == " before"
                sides[later].update(words)
                leads = place + 1 < len(clauses) and clauses[place + 1][0] == " pause"
                follows = place > 0 and not (leads and self._opens_sentence(place))
                if follows or leads:
                    sides[not later].update(clauses[place - 1 if follows else place + 1][2])
        return sides[0] - sides[1], sides[1] - sides[0]

    def _opens_sentence(self, place: int) -> bool:
        return not self.clauses[place - 1][2]

    @cached_property
    def route(self) -> tuple[set[str], set[str]]:
        """What comes straight after "from", and after "to" where there is a "from"."""
        sources = self.following(" from")
        return sources, self.following(" to") if sources else set()

    def following(self, mark: str) -> set[str]:
        """The tokens that come straight after a mark."""
        if mark not in self.tokens:
            return set()
        return {token for previous, token in pairwise(self.tokens) if previous == mark}


def _sets_against(mark: str, previous: str, words: list[str]) -> bool:
    """Whether a mark denies only what follows it, as in "tabs not spaces" and "prefer tabs over spaces"."""
    if not words:
        return mark == " not" and previous == " pause"
    if mark == " not":
        return previous not in (" auxiliary", " copula")
    if mark == " over":
        return LIKE in words[-8:]
    return mark == " negation" and previous in (" and", " to")


_recent = lru_cache(maxsize=4096)(Wording)


def wording(text: str) -> Wording:
    """The reading of a text, shared between comparisons unless it is too large to keep."""
    return _recent(text) if len(text) <= 4_000 else Wording(text)
