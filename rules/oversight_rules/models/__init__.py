"""Small linear models. Each module says what its model sees, and rules/training/train.py writes its weights."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
_USUAL_SENTENCES = 6
_LENGTH_PENALTY = 2.0


class Features(NamedTuple):
    """What a model sees of one candidate, such as a sentence."""

    names: Collection[str]
    scale: float = 1.0
    """Below 1 for a long candidate, which would otherwise win by having more words."""


class Model:
    """Gives the log-odds that a candidate deserves a label."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weight = weights.get
        self._bias = weights[""]

    def score(self, features: Features) -> float:
        return self._bias + features.scale * self.total(features.names)

    def total(self, names: Iterable[str]) -> float:
        # Exact, or the order of a set would decide a score that falls on a threshold.
        return math.fsum(map(self._weight, names, repeat(0.0)))


def length_penalty(sentences: int) -> float:
    """In log-odds. A long note has more chances to hold a sentence that only looks bad."""
    return _LENGTH_PENALTY * math.log(max(sentences / _USUAL_SENTENCES, 1))


@cache
def model(label: str) -> Model:
    return Model(json.loads((FOLDER / f"{label}.json").read_text(encoding="utf-8")))
