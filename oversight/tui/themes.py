"""The two themes, and remembering the one that was chosen."""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path
from textual.theme import Theme

DARK = Theme(
    "oversight-dark",
    primary="#6ea8fe",
    secondary="#8b9bb4",
    accent="#6ea8fe",
    success="#56c288",
    warning="#e8b04b",
    error="#f4707a",
    foreground="#dde3ec",
    background="#12161d",
    surface="#1a202a",
    panel="#232b38",
    variables={
        "text-primary": "#8ab9ff",
        "text-success": "#6fd39c",
        "text-warning": "#f0c068",
        "text-error": "#ff8b93",
    },
)
LIGHT = Theme(
    "oversight-light",
    primary="#2563c9",
    secondary="#5b6b83",
    accent="#2563c9",
    success="#1a7f4b",
    warning="#c98300",
    error="#cf2f3f",
    foreground="#1d2530",
    background="#fcfcfa",
    surface="#f2f3f4",
    panel="#e4e8ee",
    dark=False,
    variables={
        "text-primary": "#1c54b2",
        "text-success": "#14703f",
        "text-warning": "#8a5600",
        "text-error": "#b81f30",
    },
)


def remembered() -> str:
    with suppress(OSError, UnicodeError):
        return _path().read_text(encoding="utf-8-sig").strip()
    return DARK.name


def remember(name: str) -> None:
    _path().parent.mkdir(parents=True, exist_ok=True)
    _path().write_text(name + "\n", encoding="utf-8")


def _path() -> Path:
    return user_config_path("oversight") / "theme"
