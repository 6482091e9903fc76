"""Steps that a spec rules out in plain English, found in other words too.

The thesaurus finds each term of a phrase in a sentence. A model then weighs how well the terms fit together, from
facts that hold in any environment: which terms were found, how near each other, and whether `can` fits better.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from oversight.flagging.environment import CAPABILITIES, Environment
from oversight.flagging.lesson import Lesson, Sentence
from oversight.flagging.phrases import Phrases
from oversight.flagging.words import stems_of
from oversight_rules.models import Features, model
from oversight_rules.steps import Step, is_advised
from oversight_rules.steps.spec_phrase import Role, Term, similar, terms_of
from oversight_rules.vocabulary import vocabulary

_THRESHOLD = 0.0
"""In log-odds."""
_REACH = 7
"""How many words an object may stand after its verb."""
_MAX_HITS = 6
_LIGHT_VERBS = frozenset(stems_of("use make take give do run place issue perform get have provide offer apply send"))
_BEFORE_A_NOUN = frozenset(
    [
        "the",
        "a",
        "an",
        "each",
        "every",
        "any",
        "its",
        "their",
        "your",
        "my",
        "his",
        "her",
        "this",
        "of",
        "in",
        "on",
        "for",
        "from",
        "no",
        "one",
        "same",
        "new",
    ]
)
_BEFORE_A_VERB = frozenset(
    [
        ",",
        ";",
        ":",
        "and",
        "or",
        "then",
        "to",
        "will",
        "i'll",
        "just",
        "simply",
        "can",
        "should",
        "must",
        "so",
        "also",
        "always",
        "first",
        "have",
        "by",
    ]
)


class _Hit(NamedTuple):
    first: int
    last: int
    exact: bool


class _Fit(NamedTuple):
    """How one phrase of the spec fits one sentence."""

    strength: float
    verb: _Hit | None
    thing: _Hit | None
    hits: dict[Role, list[_Hit]]


class PlainPhrases:
    def __init__(self, environment: Environment) -> None:
        allowed = [entry for entry in environment.can if entry not in CAPABILITIES]
        denied = [entry for entry in environment.cannot if entry not in CAPABILITIES]
        self._denied = {entry: terms_of(entry) for entry in denied if entry.lower() not in map(str.lower, allowed)}
        self._allowed = [terms_of(entry) for entry in (*allowed, *environment.actions)] if self._denied else []
        self._everyday = {term.stem for terms in self._allowed for term in terms}
        self._described = set(stems_of(environment.description))
        self._common = frozenset(stems_of(vocabulary("thesaurus")["common"]))
        terms = {term for phrase in (*self._denied.values(), *self._allowed) for term in phrase}
        self._terms = {f"{term.role} {term.stem}": term for term in terms}
        self._similar = Phrases({name: similar(term) for name, term in self._terms.items()})
        telling = [term for phrase in self._denied.values() for term in _telling(phrase)]
        self.triggers = Phrases({"": [other for term in telling for other in similar(term)]}).triggers
        self.triggers |= {term.stem for phrase in self._denied.values() for term in phrase}

    def find(self, lesson: Lesson, sentence: Sentence) -> Iterator[Step]:
        scored = [(model("impossible-action").score(seen), step) for step, seen in self.candidates(lesson, sentence)]
        if scored and max(scored)[0] > _THRESHOLD:
            yield max(scored)[1]

    def candidates(self, lesson: Lesson, sentence: Sentence) -> Iterator[tuple[Step, Features]]:
        if self.triggers.isdisjoint(sentence.stem_set):
            return
        hits = self._hits(lesson, sentence)
        rival = None
        for entry, terms in self._denied.items():
            fit = _fit(terms, hits, sentence)
            if fit is None:
                continue
            if rival is None:
                rivals = (_fit(other, hits, sentence) for other in self._allowed)
                rival = max((other.strength for other in rivals if other), default=0.0)
            ends = [hit for hit in (fit.verb, fit.thing) if hit]
            step = Step(entry, min(hit.first for hit in ends), max(hit.last for hit in ends))
            yield step, Features({*self._facts(terms, fit, rival, sentence), *_wording(lesson, sentence, step)})

    def _hits(self, lesson: Lesson, sentence: Sentence) -> dict[Term, list[_Hit]]:
        """Where each term stands, in what the sentence advises. A qualifier may also stand in a condition."""
        found = [
            (self._terms[match.name], _Hit(match.first, match.last, False)) for match in self._similar.find(sentence)
        ]
        for term in self._terms.values():
            if term.stem in sentence.stem_set:
                found += [(term, _Hit(at, at, True)) for at, word in enumerate(sentence.stems) if word == term.stem]
        hits = defaultdict(list)
        for term, hit in found:
            if term.role == "verb":
                counts = is_advised(lesson, sentence, hit.first) and _word_before(sentence, hit) not in _BEFORE_A_NOUN
            else:
                counts = sentence.stances[hit.first] != "warned" or term.role == "qualifier"
            if counts and len(hits[term]) < _MAX_HITS:
                hits[term].append(hit)
        return hits

    def _facts(self, terms: list[Term], fit: _Fit, rival: float, sentence: Sentence) -> Iterator[str]:
        roles = {term.role for term in terms}
        verb, thing = _quality(fit.verb), _quality(fit.thing) if "object" in roles else "absent"
        is_light = any(term.role == "verb" and term.stem in _LIGHT_VERBS for term in terms)
        is_everyday = any(term.role == "object" and term.stem in self._everyday for term in terms)
        yield from (f"@verb {verb}", f"@object {thing}", f"@{verb} {thing}", f"@verb {verb} light {is_light}")
        yield f"@strength {int(fit.strength)}"
        yield f"@rival {'better' if rival > fit.strength else 'equal' if rival == fit.strength else 'worse'}"
        if fit.verb and fit.thing:
            yield f"@distance {_distance(fit.verb, fit.thing, sentence)}"
        for role in ("modifier", "qualifier"):
            if role in roles:
                best = max(fit.hits[role], key=lambda hit: hit.exact, default=None)
                yield from (f"@{role} {_quality(best)}", f"@{role} {bool(best)} everyday {is_everyday}")
        for role, hit in (("verb", fit.verb), ("object", fit.thing)):
            if hit:
                kind = self._kind_of_word(sentence, hit)
                yield from (f"@{role} {kind}", f"@{role} {kind} {hit.exact}")
                yield f"@{role} {sentence.stances[hit.first]}"
                yield f"@{role} leads {_word_before(sentence, hit) in _BEFORE_A_VERB}"
        if fit.verb:
            word = sentence.words[fit.verb.first]
            yield f"@verb form {'ing' if word.endswith('ing') else 'inflected' if word.endswith(('ed', 's')) else 'bare'}"

    def _kind_of_word(self, sentence: Sentence, hit: _Hit) -> str:
        word = sentence.stems[hit.first]
        if hit.last > hit.first:
            return "phrase"
        if word in self._everyday:
            return "allowed"
        return "described" if word in self._described else "common" if word in self._common else "rare"


def _telling(terms: list[Term]) -> list[Term]:
    """The terms of which one must be found, itself or in other words, for the phrase to be weighed at all."""
    return [term for term in terms if term.role != "verb"] or terms


def _word_before(sentence: Sentence, hit: _Hit) -> str:
    return sentence.words[hit.first - 1] if hit.first else ","


def _quality(hit: _Hit | None) -> str:
    return "none" if hit is None else "exact" if hit.exact else "similar"


def _distance(verb: _Hit, thing: _Hit, sentence: Sentence) -> str:
    if thing.first < verb.first:
        return "before"
    between = sentence.words[verb.first + 1 : thing.first]
    if len(between) >= _REACH or not {",", ";", ":", "and", "then"}.isdisjoint(between):
        return "apart"
    return "next" if len(between) <= 2 else "near"


def _fit(terms: list[Term], found: dict[Term, list[_Hit]], sentence: Sentence) -> _Fit | None:
    if not any(term in found for term in terms):
        return None
    hits: dict[Role, list[_Hit]] = {"verb": [], "object": [], "modifier": [], "qualifier": []}
    for term in terms:
        hits[term.role] += found.get(term, [])
    has_object = any(term.role == "object" for term in terms)
    details = sum(max((1 + hit.exact / 2 for hit in hits[role]), default=0) for role in ("modifier", "qualifier"))
    best = None
    for verb, thing in product([*hits["verb"], None], [*hits["object"], None]):
        if verb and thing and verb.first == thing.first:
            continue
        if not verb and not (thing and sentence.stances[thing.first] == "advised"):
            continue
        if verb and not thing and has_object and not verb.exact and not details:
            continue
        strength = details + sum(1 + hit.exact / 2 for hit in (verb, thing) if hit)
        if verb and thing:
            strength += {"next": 1.5, "near": 1, "before": -0.25, "apart": -0.5}[_distance(verb, thing, sentence)]
        if best is None or strength > best.strength:
            best = _Fit(strength, verb, thing, hits)
    return best


def _wording(lesson: Lesson, sentence: Sentence, step: Step) -> Iterator[str]:
    """The words around the step. Those such as "yourself" and "cannot" mean the same everywhere."""
    yield from sentence.stem_set
    yield f"<{sentence.stems[step.first - 1] if step.first else '^'}"
    yield from (f"@lesson {word}" for word in lesson.stems & {"cannot", "not", "never", "no", "only"})
    yield from (f"@sentence {stance}" for stance in set(sentence.stances))
