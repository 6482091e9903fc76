"""The contract of a rule. A package offers one subclass per module, under the entry point group `oversight.rules`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oversight.flagging.environment import Environment
from oversight.flagging.lesson import Lesson
from oversight.model import Flag, Severity

__all__ = ["Example", "Lesson", "Rule"]


@dataclass(frozen=True, slots=True)
class Example:
    """A lesson that needs more than its text to be judged. `env` is a spec, or a built-in one's name."""

    text: str
    env: Environment | str | None = None
    task: str | None = None
    outcome: str | None = None


class Rule(ABC):
    """Made once per environment, then shared between threads: `check` keeps no state, and takes linear time."""

    name: str
    """The name of its entry point, by which users switch it off."""
    label: str
    severity: Severity = "medium"
    summary: str
    """What it finds, in a sentence or two, for the reference."""
    bad: Sequence[Example | str] = ()
    """Lessons that it must flag. With `good`, they are its tests and its reference."""
    good: Sequence[Example | str] = ()
    """Lessons that it must leave alone."""

    def __init__(self, environment: Environment | None) -> None:
        self.environment = environment

    @abstractmethod
    def check(self, lesson: Lesson) -> Iterable[Flag]: ...

    def flag(self, start: int, end: int, message: str, *, topic: str = "", fix: str | None = None) -> Flag:
        return Flag(self.name, self.label, self.severity, start, end, message, topic, fix)
