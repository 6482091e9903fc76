"""The three ways in which a spec rules a step out: a capability id, a plain phrase, and a closed list of actions."""

import re
from typing import NamedTuple

from oversight.flagging.lesson import Lesson, Sentence

_ENDORSES = re.compile(
    r"\b(?:do (?:that|this|so|it|the same)|repeat (?:that|this|it)|same (?:trick|approach|way)|(?:that|it|this|which) "
    r"(?:worked|did the trick|solved)|keep doing|worth repeating)\b"
)
_REGRETS = re.compile(r"n't|\b(?:not|never|no|cannot|instead|should have|fail\w*|wrong\w*|wast\w+|mistake)\b")


class Step(NamedTuple):
    """Words of a sentence, by index, that name something which the spec rules out."""

    entry: str
    first: int
    last: int


def is_advised(lesson: Lesson, sentence: Sentence, index: int) -> bool:
    """Telling of a step advises it too, if the teller means to take it again."""
    stance = sentence.stances[index]
    if stance != "narrated":
        return stance == "advised"
    nearby = lesson.lower[sentence.start : sentence.end + 150]
    return bool(_ENDORSES.search(nearby)) and not _REGRETS.search(nearby)
