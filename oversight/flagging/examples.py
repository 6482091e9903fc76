"""Holding a rule to its own examples."""

from collections.abc import Iterator

from oversight.flagging.environment import load_environment
from oversight.flagging.rule import Example, Lesson, Rule
from oversight.flagging.user_rule import UserRule
from oversight.model import Entry, Origin


def failed_examples(rule: Rule) -> Iterator[str]:
    """A line for each bad example that the rule misses, and each good one that it flags."""
    for examples, should_flag, fault in ((rule.bad, True, "missed"), (rule.good, False, "wrongly flagged")):
        for given in examples:
            example = Example(given) if isinstance(given, str) else given
            if _is_flagged(rule, example) != should_flag:
                yield f"{fault}: {example.text}"


def _is_flagged(rule: Rule, example: Example) -> bool:
    environment = load_environment(example.env) if isinstance(example.env, str) else example.env
    if environment and not isinstance(rule, UserRule):
        rule = type(rule)(environment)
    entry = Entry(example.text, origin=Origin(task=example.task, outcome=example.outcome))
    return any(True for _ in rule.check(Lesson(entry)))
