"""Taking a spec's plain phrase apart: "change an order after it has shipped" has a verb, an object and a qualifier."""

from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

from oversight.flagging.stance import VERBS
from oversight.flagging.words import WORD, lower, stem, stems_of
from oversight_rules.vocabulary import vocabulary

Role = Literal["verb", "object", "modifier", "qualifier"]

_JOINERS = frozenset({",", "or", "and"})
_PREPOSITIONS = frozenset(
    [
        "to",
        "in",
        "on",
        "at",
        "for",
        "from",
        "with",
        "without",
        "of",
        "by",
        "after",
        "before",
        "once",
        "into",
        "onto",
        "over",
        "under",
        "above",
        "below",
        "beyond",
        "outside",
        "during",
        "between",
        "within",
        "than",
        "that",
        "which",
        "who",
        "when",
        "while",
        "until",
        "as",
        "via",
        "through",
        "across",
        "about",
        "off",
        "up",
        "down",
        "out",
        "back",
    ]
)
_FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "any",
        "its",
        "their",
        "his",
        "her",
        "it",
        "they",
        "has",
        "have",
        "had",
        "is",
        "are",
        "was",
        "be",
        "been",
        "own",
        "anything",
        "something",
        "one",
        "this",
        "these",
        "those",
        "some",
        "(",
        ")",
        ";",
        ":",
        "-",
        "—",
        "directly",
        "already",
        "currently",
    ]
)


class Term(NamedTuple):
    role: Role
    stem: str


def terms_of(phrase: str) -> list[Term]:
    words = [word for word in WORD.findall(lower(phrase).replace("_", " ")) if word not in _FILLERS]
    terms: dict[str, Role] = {}
    role: Role = "verb"
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else ","
        has_object = "object" in terms.values()
        if word in _JOINERS:
            begins_again = following in VERBS and index + 2 < len(words) and words[index + 2] not in _JOINERS
            if (role == "object" and begins_again) or not (has_object or role == "qualifier"):
                role = "verb"
        elif word in _PREPOSITIONS:
            role = "qualifier" if has_object else "object"
        elif role == "object" and following not in _JOINERS and following not in _PREPOSITIONS:
            terms.setdefault(stem(word), "modifier")
        else:
            terms.setdefault(stem(word), role)
            role = "object" if role == "verb" else role
    return [Term(role, word) for word, role in terms.items()]


@cache
def _thesaurus(part: str) -> dict[str, list[str]]:
    """Each key word's stem, with the entries in which it stands."""
    entries = defaultdict(list)
    for key, others in vocabulary("thesaurus")[part].items():
        for word in stems_of(key):
            entries[word].append(f"{key.replace(' ', ',')},{others}")
    return dict(entries)


def similar(term: Term) -> list[str]:
    """Phrases that can stand for the term."""
    verbs, things = _thesaurus("verbs").get(term.stem, []), _thesaurus("things").get(term.stem, [])
    entries = (verbs or things) if term.role == "verb" else (things or verbs)
    items = dict.fromkeys(item.strip() for entry in entries for item in entry.split(","))
    single = [item for item in items if item.isalnum() and stem(item) != term.stem]
    return [item for item in items if not item.isalnum()] + (["|".join(single)] if single else [])
