"""Steps that need a capability, such as `call-api`, which the spec denies."""

import re
from collections.abc import Iterator

from oversight.flagging.environment import CAPABILITIES, Environment
from oversight.flagging.lesson import Lesson, Sentence
from oversight.flagging.phrases import Match, Phrases
from oversight.flagging.words import stems_of
from oversight_rules.steps import Step, is_advised
from oversight_rules.vocabulary import vocabulary

# Words to be typed or looked for, as in `search for "python script"` and `fill('12', 'API design')`.
_QUOTED_SUBJECT = re.compile(
    r"""(?:\b(?:for|type|enter|search|query|titled|named|called|like|as|says|label|click|select)\b:? |[(\[]|['"], ?)"""
    r"""(?:"[^"]*"|'[^']*'|“[^”]*”|‘[^']*')|\bsearch\[[^\]]*\]|^query:.*"""
)


class Capabilities:
    def __init__(self, environment: Environment) -> None:
        words = vocabulary("capabilities")
        denied = [name for name in environment.cannot if name in CAPABILITIES and name not in environment.can]
        phrases, harmless = {}, {}
        for name in denied:
            borrowed = [other for other in words[name].get("includes", []) if not _has(environment, other, denied)]
            phrases[name] = [phrase for part in (name, *borrowed) for phrase in words[part]["phrases"]]
            harmless[name] = [phrase for part in (name, *borrowed) for phrase in words[part].get("unless", [])]
        self._phrases = Phrases(phrases, words["lists"])
        self._harmless = Phrases(harmless, words["lists"])
        self.triggers = self._phrases.triggers
        allowed = [entry for entry in environment.can if entry not in CAPABILITIES]
        self._allowed = [set(stems_of(entry.replace("_", " "))) for entry in (*allowed, *environment.actions)]

    def find(self, lesson: Lesson, sentence: Sentence) -> Iterator[Step]:
        for match in self._phrases.find(sentence):
            advised = is_advised(lesson, sentence, match.first) and sentence.stances[match.last] != "warned"
            if advised and not self._is_allowed(sentence, match) and not self._is_harmless(sentence, match):
                yield Step(match.name, match.first, match.last)

    def _is_allowed(self, sentence: Sentence, match: Match) -> bool:
        """`can` wins: "run read-only kubectl commands" allows kubectl where there is no shell."""
        key = sentence.stems[match.last]
        return match.name != "ask-user" and any(key in entry for entry in self._allowed)

    def _is_harmless(self, sentence: Sentence, match: Match) -> bool:
        for other in self._harmless.find(sentence):
            if other.name == match.name and other.first <= match.last <= other.last:
                return True
        offset = sentence.span(match.last, match.last)[0] - sentence.start
        return any(quote.start() <= offset < quote.end() for quote in _QUOTED_SUBJECT.finditer(sentence.lower))


def _has(environment: Environment, capability: str, denied: list[str]) -> bool:
    """Whether a borrowed vocabulary is not to be used: it is allowed by other means, or is reported as itself."""
    return capability in denied or capability in environment.can or "internet" in environment.can
