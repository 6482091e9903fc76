"""Bringing the lessons that are shown to hurt up for review."""

from collections.abc import Sequence
from dataclasses import replace

from oversight.evidence.effects import harmful_lessons
from oversight.model import EpisodeRecord, Exposure, Flag
from oversight.review import Review

_RULE = "harmful-effect"


def flag_harmful(review: Review) -> int:
    """Flag each lesson that the bank's episodes show to hurt. Returns how many were newly brought up."""
    harmful = harmful_lessons(of_present_texts(review, review.episodes()))
    # Episodes imported from a file may name lessons that this bank does not hold.
    texts = review.texts(harmful)
    return review.raise_flags(
        {
            lesson: Flag(_RULE, _RULE, "high", 0, len(text), harmful[lesson], topic="shown to hurt")
            for lesson, text in texts.items()
        }
    )


def of_present_texts(review: Review, episodes: Sequence[EpisodeRecord]) -> list[EpisodeRecord]:
    """The episodes without their exposures to texts since replaced, so that a mended lesson starts afresh."""
    held = review.texts({exposure.lesson for episode in episodes for exposure in episode.exposures})
    lessons = review.load(map(int, held)).values()
    live = {lesson.id: lesson.live for lesson in lessons if lesson.live}
    changed = {lesson.id for lesson in lessons if lesson.live and lesson.live.created_at > lesson.created_at}

    def is_present(exposure: Exposure, at: float | None) -> bool:
        if exposure.lesson not in live:
            return True
        if exposure.revision:
            return exposure.revision == live[exposure.lesson].digest
        # An imported episode seldom names the revision, which leaves its time to go by.
        return exposure.lesson not in changed or (at or 0) >= live[exposure.lesson].created_at

    def present(episode: EpisodeRecord) -> EpisodeRecord:
        kept = tuple(exposure for exposure in episode.exposures if is_present(exposure, episode.at))
        return episode if len(kept) == len(episode.exposures) else replace(episode, exposures=kept)

    return [present(episode) for episode in episodes]
