"""Whether two lessons say the same, disagree, or neither."""

from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Levenshtein

from oversight.flagging.similarity.wording import Wording, wording
from oversight.flagging.similarity.words import MARK, NUMBERED, OPPOSITES, RIVALS, SETTINGS, UNITS

Likeness = Literal["same", "reworded", "opposite", "other value", "different", "unrelated"]
"""`reworded` is too loose to group by. `different` lessons look alike but are about different things."""

_NEAR = 0.6
_RELATED = 0.45
_SHORT = 8
# Aligning takes time in proportion to length times edits, so texts that need more edits than this are left alone.
_MOST_EDITS = 200
_BEFORE_VALUE = {" copula", " with", " from", " to", " place", " pause"}
_BEFORE_NOUN = _BEFORE_VALUE | {" for", " and"}
_NEGATING_PREFIXES = ("un", "in", "im", "dis", "non", "de", "a")


@dataclass(frozen=True, slots=True)
class Relation:
    kind: Literal["duplicate", "contradiction"]


@dataclass(frozen=True, slots=True)
class _Swap:
    """Terms of one lesson that stand where the other has terms of its own."""

    ours: tuple[str, ...]
    theirs: tuple[str, ...]
    start: int
    end: int


def relate(a: str, b: str) -> Relation | None:
    """How two lessons are related, if they are."""
    likeness = compare(wording(a), wording(b))
    if likeness == "same":
        return Relation("duplicate")
    return Relation("contradiction") if likeness in ("opposite", "other value") else None


def could_relate(shared: int, ours: int, theirs: int) -> bool:
    """Whether lessons with these numbers of terms have enough in common to be worth comparing."""
    return shared >= _RELATED * (ours + theirs - shared) or (shared > 0 and max(ours, theirs) - shared <= 1)


def compare(a: Wording, b: Wording) -> Likeness:
    if a.text == b.text:
        return "same"
    if a.text > b.text:
        a, b = b, a
    shared = len(a.terms & b.terms)
    if not shared or not could_relate(shared, len(a.terms), len(b.terms)):
        return "unrelated"
    if a.tokens == b.tokens:
        return "same"
    if Levenshtein.distance(a.tokens, b.tokens, score_cutoff=_MOST_EDITS) > _MOST_EDITS:
        return "unrelated"
    overlap = shared / (len(a.terms) + len(b.terms) - shared)
    swaps = _swaps(a, b)
    reversed_terms = _reversed(a, b)
    if reversed_terms:
        plain = not swaps and not (a.narrates or b.narrates) and _is_whole_point(reversed_terms, a, b, overlap)
        return "opposite" if plain else "different"
    if swaps and (disagreement := _disagreement(swaps, a, b)):
        return disagreement
    return _agreement(swaps, a, b, overlap)


def _swaps(a: Wording, b: Wording) -> list[_Swap]:
    only_a, only_b = a.terms - b.terms, b.terms - a.terms
    if not (only_a and only_b):
        return []
    swaps, start_a, start_b = [], 0, 0
    for block in Levenshtein.editops(a.tokens, b.tokens, score_hint=_MOST_EDITS).as_matching_blocks():
        ours = tuple(token for token in a.tokens[start_a : block.a] if token in only_a)
        theirs = tuple(token for token in b.tokens[start_b : block.b] if token in only_b)
        if ours and theirs:
            swaps.append(_Swap(ours, theirs, a.tokens.index(ours[0], start_a), block.a))
        start_a, start_b = block.a + block.size, block.b + block.size
    return swaps


def _reversed(a: Wording, b: Wording) -> set[str]:
    """The terms that one lesson affirms and the other denies, or that they put in opposite order."""
    found = (a.stance[0] & b.stance[1]) | (a.stance[1] & b.stance[0])
    # Denying the opposite order is agreement: "test before you merge", "never merge before you test".
    found ^= (a.order[0] & b.order[1]) | (a.order[1] & b.order[0])
    there, back = a.following(" from") & b.following(" to"), a.following(" to") & b.following(" from")
    return found | there | back if there and back and there != back else found


def _is_whole_point(reversed_terms: set[str], a: Wording, b: Wording, overlap: float) -> bool:
    """Whether the reversal is of the same advice in the same circumstances."""
    if a.values - b.values and b.values - a.values:
        return False
    conditions = [
        {term for opener, _, words in it.clauses if opener == " condition" for term in words} for it in (a, b)
    ]
    if reversed_terms & (conditions[0] | conditions[1]):
        return False
    if min(len(a.terms), len(b.terms)) == 1:
        return a.terms == b.terms or _same_means(a, b)
    one_sided = a.terms <= b.terms or b.terms <= a.terms
    return overlap >= (0.5 if one_sided else _NEAR)


def _same_means(a: Wording, b: Wording) -> bool:
    """One term says little, unless both lessons name it as the thing to use."""
    return bool(a.following(" with") & b.following(" with"))


def _disagreement(swaps: list[_Swap], a: Wording, b: Wording) -> Likeness | None:
    """What the swapped terms amount to, unless they may be mere wording."""
    swap = swaps[0]
    opposite = any(_are_opposites(it.ours[0], it.theirs[0]) for it in swaps)
    unswapped = len(a.terms ^ b.terms) - len(swap.ours) - len(swap.theirs)
    alone = len({(it.ours, it.theirs) for it in swaps}) == 1 and unswapped <= len(a.terms & b.terms) // 3
    if alone and not (a.narrates or b.narrates) and not _is_circumstance(swap, a):
        if opposite:
            return "opposite"
        if _is_value_of_fact(swap, a, b):
            return "other value"
    return "different" if opposite or any((it.ours[0], it.theirs[0]) in RIVALS for it in swaps) else None


def _are_opposites(ours: str, theirs: str) -> bool:
    short, long = sorted((ours, theirs), key=len)
    prefixed = len(short) > 2 and long.endswith(short) and long.removesuffix(short) in _NEGATING_PREFIXES
    return prefixed or (ours, theirs) in OPPOSITES


def _is_circumstance(swap: _Swap, lesson: Wording) -> bool:
    """Whether the swap is in when or to what the lesson applies, rather than in what it says."""
    for token in reversed(lesson.tokens[: swap.start]):
        if token in (" condition", " before", " after"):
            return True
        if token == " for":
            return not UNITS.intersection(lesson.tokens[swap.start : swap.end + 1])
        if token in (" stop", " pause", " copula", " with", " to"):
            break
    return lesson.tokens[swap.end : swap.end + 1] in ([" copula"], [" auxiliary"])


def _is_value_of_fact(swap: _Swap, a: Wording, b: Wording) -> bool:
    """As in "deploy from main" and "the limit is 30"."""
    before = a.tokens[swap.start - 1] if swap.start else " stop"
    after = a.tokens[swap.end] if swap.end < len(a.tokens) else " stop"
    if (swap.ours[0], swap.theirs[0]) in RIVALS:
        # Someone can like two things, but prefers only one.
        return before != "lik" or all("prefer" in it.text.lower() or "favo" in it.text.lower() for it in (a, b))
    if max(len(swap.ours), len(swap.theirs)) > (2 if swap.ours[0].isascii() else 4) or before in NUMBERED:
        return False
    if a.values.issuperset(swap.ours) and b.values.issuperset(swap.theirs):
        if len(a.terms) > _SHORT and not swap.ours[0][0].isdigit():
            return False
        return after in UNITS or before in SETTINGS or (before in _BEFORE_VALUE and before != " pause")
    if len(a.terms) > _SHORT or not (after.startswith(MARK) or after in SETTINGS or not after.isascii()):
        return False
    if before == "lik":
        return all("prefer" in it.text.lower() for it in (a, b))
    return before in _BEFORE_VALUE - {" pause"} and not (swap.start < 2 and after in (" pause", " stop"))


def _agreement(swaps: list[_Swap], a: Wording, b: Wording, overlap: float) -> Likeness:
    """How close two lessons are that do not disagree."""
    only_a, only_b = a.terms - b.terms, b.terms - a.terms
    fewest = min(len(a.terms), len(b.terms))
    if a.values - b.values and b.values - a.values:
        return "different"
    if fewest == 1 and (only_a or only_b) and not _same_means(a, b):
        return "unrelated"
    if any(swap.start and a.tokens[swap.start - 1] in _BEFORE_NOUN for swap in swaps):
        return "reworded" if overlap >= 0.75 and fewest > _SHORT else "different"
    # A denial that only one lesson makes is a different lesson, however much else they share.
    if a.values == b.values and bool(a.stance[1]) == bool(b.stance[1]):
        if not (only_a and only_b) and (overlap >= _NEAR or len(only_a | only_b) == 1):
            return "same"
        if overlap >= _NEAR and (not swaps or fewest > _SHORT):
            return "same"
    return "reworded" if overlap >= (_NEAR if swaps and fewest <= _SHORT else 0.5) else "unrelated"
