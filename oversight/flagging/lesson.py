"""A lesson as rules see it: read once, and shared by them all."""

import string
from functools import cached_property

from oversight.model import Entry

_SEPARATORS = str.maketrans(dict.fromkeys(string.punctuation.replace("_", "") + "‘’“”–—…", " "))


class Lesson:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.text = entry.text
        # "İ" is the one letter whose lower case is longer.
        self.lower = entry.text.replace("İ", "i").lower().replace("’", "'")
        """The text in lower case, with the same offsets."""

    @cached_property
    def words(self) -> frozenset[str]:
        """Its words in lower case, split at punctuation. Test these before running a pattern: most lessons end there."""
        return frozenset(self.lower.translate(_SEPARATORS).split())
