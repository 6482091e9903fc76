"""The model of workarounds and overgeneralizations. It points at the sentence that is most likely to be either."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from oversight.flagging.lesson import Lesson, Sentence
from oversight.flagging.phrases import Match, Phrases
from oversight.flagging.stance import VERBS
from oversight.flagging.words import word_set
from oversight_rules.models import Features, model
from oversight_rules.vocabulary import vocabulary

LABELS = ("one-off-workaround", "overgeneralization")
_THRESHOLD = 1.5
"""The odds at which a lesson is flagged."""
_CLOSE_CALL = 0.15
"""A lesson is given both labels where the odds of the second are this share of the first's."""
_USUAL_SENTENCES = 6
_LENGTH_PENALTY = 2.0
"""A long note has more chances to hold a sentence that only looks bad."""
_USUAL_WORDS = 16
_SMALL_WORDS = word_set("""
    , ; : the a an to of and or in on for with is are was were it that this i will not be by from at as if when then all
    any do have no you your before after always each every one never so but because since can cannot can't don't should
    must only there they them their these those which what without instead rather than just now once here may unless
    until its my we up out off
""")
_ENDINGS = {"ed": "D", "ing": "G", "s": "S", "ly": "L"}
_ABOUT_THE_PAST = frozenset({"fault", "trouble", "passing", "anecdote"})


class Verdict(NamedTuple):
    sentence: Sentence
    labels: tuple[str, ...]


@cache
def _cue_phrases() -> Phrases:
    kinds = dict(vocabulary("cues"))
    lists = kinds.pop("lists")
    return Phrases(
        {name: [*kind.get("words", "").split(), *kind.get("phrases", [])] for name, kind in kinds.items()}, lists
    )


def cues(sentence: Sentence) -> list[Match]:
    return _cue_phrases().find(sentence)


def features(lesson: Lesson) -> list[Features]:
    found = list(map(cues, lesson.sentences))
    return [_sentence_features(sentence, number, found) for number, sentence in enumerate(lesson.sentences)]


def _sentence_features(sentence: Sentence, number: int, found: list[list[Match]]) -> Features:
    stems = ["0" if word[0].isdigit() else word for word in sentence.stems]
    stances = sentence.stances
    names = {*stems, *map(" ".join, pairwise(["^", *stems]))}
    names.update([f"{stance}:{word}" for word, stance in zip(stems, stances, strict=True) if stance != "advised"])
    names.update(_grammar(sentence), _cue_features(sentence, number, found))
    place = "only" if len(found) == 1 else "first" if number == 0 else "last" if number == len(found) - 1 else "middle"
    names.update((f"@length {min(len(stems) // 6, 6)}", f"@{sentence.part}", f"@{place} of {min(len(found), 5)}"))
    return Features(names, math.sqrt(_USUAL_WORDS / max(len(stems), _USUAL_WORDS / 2)))


def _grammar(sentence: Sentence) -> list[str]:
    """The sentence without its subject matter, in threes: "Delays are caused by snow" has "S are D" and "D by X"."""
    shapes = ["^", *(shape for shape, _ in groupby(map(_shape, sentence.words))), "$"]
    return [f"~{first} {second} {third}" for first, second, third in zip(shapes, shapes[1:], shapes[2:], strict=False)]


@lru_cache(maxsize=50_000)
def _shape(word: str) -> str:
    if word in _SMALL_WORDS:
        return word
    if word in VERBS:
        return "V"
    endings = (shape for ending, shape in _ENDINGS.items() if word.endswith(ending))
    return "0" if word[0].isdigit() else next(endings, "X")


def _cue_features(sentence: Sentence, number: int, found: list[list[Match]]) -> Iterator[str]:
    before = {cue.name for near in found[max(number - 2, 0) : number] for cue in near}
    yield from [f"@<{name}" for name in before]
    yield from [f"@>{cue.name}" for near in found[number + 1 : number + 3] for cue in near]
    past = _ABOUT_THE_PAST.intersection([*before, *(cue.name for cue in found[number])])
    stems, previous = ["^", *sentence.stems, "$"], "^"
    for name, first, last in found[number]:
        used = f"{name}/{sentence.stances[first]}"
        yield from (
            f"@{name}",
            f"@{used}",
            f"{previous}>{name}",
            f"{stems[first]} @{name}",
            f"@{name} {stems[last + 2]}",
        )
        yield from [f"{earlier}+{used}" for earlier in past]
        previous = name


def verdict(lesson: Lesson) -> Verdict | None:
    workaround, overgeneralization = map(model, LABELS)
    scores = [(workaround.score(seen), overgeneralization.score(seen)) for seen in features(lesson)]
    return decide(lesson, scores)


def decide(lesson: Lesson, scores: list[tuple[float, float]]) -> Verdict | None:
    prose = [pair for pair in zip(scores, lesson.sentences, strict=True) if pair[1].part != "code"]
    odds = [sum(math.exp(min(pair[0][label], 50)) for pair in prose) for label in (0, 1)]
    if sum(odds) < _THRESHOLD * max(len(scores) / _USUAL_SENTENCES, 1) ** _LENGTH_PENALTY:
        return None
    labels = tuple(label for label, its_odds in zip(LABELS, odds, strict=True) if its_odds > max(odds) * _CLOSE_CALL)
    return Verdict(max(prose, key=lambda pair: max(pair[0]))[1], labels)
