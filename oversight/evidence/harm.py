"""Bringing the lessons that are shown to hurt up for review."""

from oversight.evidence.effects import harmful_lessons
from oversight.model import Flag
from oversight.review import Review

_RULE = "harmful-effect"


def flag_harmful(review: Review) -> int:
    """Flag each lesson that the bank's episodes show to hurt. Returns how many were newly brought up."""
    harmful = harmful_lessons(review.episodes())
    # Episodes imported from a file may name lessons that this bank does not hold.
    texts = review.texts(list(harmful))
    return review.raise_flags(
        {
            lesson: Flag(_RULE, _RULE, "high", 0, len(text), harmful[lesson], topic="shown to hurt")
            for lesson, text in texts.items()
        }
    )
