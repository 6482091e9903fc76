"""All that a third party's format or rule needs to import."""

from oversight.flagging.environment import Environment
from oversight.flagging.rule import Example, Lesson, Rule
from oversight.model import Entry, Flag, Origin
from oversight.sync.format import Files, FolderFormat, Format, Problem, Reading

__all__ = [
    "Entry",
    "Environment",
    "Example",
    "Files",
    "Flag",
    "FolderFormat",
    "Format",
    "Lesson",
    "Origin",
    "Problem",
    "Reading",
    "Rule",
]
