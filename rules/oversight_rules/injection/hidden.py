"""Characters that draw nothing, other than those that emoji and ordinary writing need."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
    # A carriage return on its own makes a terminal write over the start of the line.
    "|\r(?=[^\r\n])"
)
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_JOINERS = ("\u200c", "\u200d")
_DIRECTION_MARKS = frozenset("\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u061b\u061d-\u08ff]")
# Arabic to Sinhala, Myanmar, Khmer and Mongolian: scripts in which joiners choose a letter's form.
_JOINING_SCRIPT = re.compile("[\u0600-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f" for region in ("gbeng", "gbsct", "gbwls")
}


def hidden_runs(text: str) -> list[tuple[int, int]]:
    """The span of each run of invisible characters that has no ordinary purpose where it stands."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return []
    right_to_left = bool(_RIGHT_TO_LEFT.search(text))
    return [run.span() for run in _INVISIBLE.finditer(text) if not _is_ordinary(run, right_to_left)]


def without(text: str, runs: list[tuple[int, int]]) -> str:
    starts, ends = [*(start for start, _ in runs), None], [0, *(end for _, end in runs)]
    return "".join(text[end:start] for end, start in zip(ends, starts, strict=True))


def _is_ordinary(run: re.Match[str], right_to_left: bool) -> bool:
    hidden, before, after = run[0], run.string[run.start() - 1 : run.start()], run.string[run.end() : run.end() + 1]
    if hidden in ("\u200d", "\ufe0f\u200d") and _is_picture(before) and _is_picture(after):
        return True
    if hidden in _JOINERS:
        return bool(_JOINING_SCRIPT.match(before) or _JOINING_SCRIPT.match(after))
    if _SELECTORS.fullmatch(hidden):
        return not before.isascii() or after == "\u20e3"
    if hidden == "\u200b":
        return bool(_UNSPACED_SCRIPT.match(before))
    if hidden == "\xad":
        return before.isalpha() and after.isalpha() and run.string[run.end() + 1 : run.end() + 2] != "\xad"
    if len(hidden) <= 2 and _DIRECTION_MARKS.issuperset(hidden):
        return right_to_left
    return (hidden == "\ufeff" and not before) or (before == "🏴" and hidden in _FLAG_TAGS)


def _is_picture(character: str) -> bool:
    # Emoji newer than this Python's Unicode tables are unassigned (Cn).
    return not character.isascii() and unicodedata.category(character) in ("So", "Sk", "Sm", "Cn")
