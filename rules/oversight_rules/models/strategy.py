"""The model of workarounds and overgeneralizations. It points at the sentence that is most likely to be either."""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from oversight.flagging.lesson import Lesson, Sentence
from oversight.flagging.phrases import Match, Phrases
from oversight_rules.models import Features, model
from oversight_rules.vocabulary import vocabulary

LABELS = ("one-off-workaround", "overgeneralization")
_THRESHOLD = 0.8
"""In log-odds."""
_CLOSE_CALL = 1.0
"""A sentence that fits both labels within this margin is given both."""
_USUAL_SENTENCES = 6
_LENGTH_PENALTY = 2.0
"""A long note has more chances to hold a sentence that only looks bad."""
_USUAL_WORDS = 16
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
    own = {f"{cue.name}/{stances[cue.first]}" for cue in found[number]}
    before = {cue.name for near in found[max(number - 2, 0) : number] for cue in near}
    after = {cue.name for near in found[number + 1 : number + 3] for cue in near}
    kinds = {cue.name for cue in found[number]}
    past = _ABOUT_THE_PAST & (before | kinds)
    names.update(
        [f"@{name}" for name in own | kinds], [f"@<{name}" for name in before], [f"@>{name}" for name in after]
    )
    names.update([f"{earlier}+{name}" for earlier in past for name in own])
    names.add(f"@length{min(len(stems) // 6, 6)}")
    return Features(names, math.sqrt(_USUAL_WORDS / max(len(stems), _USUAL_WORDS / 2)))


def verdict(lesson: Lesson) -> Verdict | None:
    workaround, overgeneralization = map(model, LABELS)
    scores = [(workaround.score(seen), overgeneralization.score(seen)) for seen in features(lesson)]
    return decide(lesson, scores)


def decide(lesson: Lesson, scores: list[tuple[float, float]], threshold: float = _THRESHOLD) -> Verdict | None:
    prose = [pair for pair in zip(scores, lesson.sentences, strict=True) if not pair[1].in_code]
    if not prose:
        return None
    best, sentence = max(prose, key=lambda pair: max(pair[0]))
    either = max(best) + math.log1p(math.exp(min(best) - max(best)))
    if either - _LENGTH_PENALTY * math.log(max(len(scores) / _USUAL_SENTENCES, 1)) < threshold:
        return None
    labels = tuple(label for label, score in zip(LABELS, best, strict=True) if score > max(best) - _CLOSE_CALL)
    return Verdict(sentence, labels)
