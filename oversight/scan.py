"""Flagging the lessons in files, with no store."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from oversight.flagging.engine import Checker
from oversight.flagging.similarity import link_all
from oversight.model import Entry, Flag, Progress
from oversight.sync.documents import find
from oversight.sync.format import Problem


@dataclass(slots=True)
class Scanned:
    id: str | int
    entry: Entry
    flags: list[Flag]


@dataclass(slots=True)
class Scan:
    lessons: list[Scanned] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read(paths: Iterable[Path], format_name: str | None, text_field: str | None) -> Scan:
    """Each lesson keeps the id that it was given, and is otherwise named by its file and line."""
    result, taken = Scan(), Counter[str]()
    for path in paths:
        found = find(path, format_name, text_field)
        result.problems += found.problems
        result.skipped += found.skipped
        for document in found.documents:
            entries, problems = document.lessons()
            result.problems += problems
            for entry in entries.values():
                name = entry.origin.id
                if name is None:
                    taken[name := f"{Path(entry.origin.file or '').name}:{entry.origin.line or 1}"] += 1
                    name += f"#{taken[name]}" if taken[name] > 1 else ""
                result.lessons.append(Scanned(name, entry, []))
    return result


def flag(lessons: list[Scanned], checker: Checker, disabled: Collection[str], progress: Progress | None) -> None:
    entries = [lesson.entry for lesson in lessons]
    links = link_all([str(lesson.id) for lesson in lessons], [entry.text for entry in entries])
    for lesson, own, linked in zip(lessons, checker.check_all(entries, progress), links, strict=True):
        lesson.flags = own + [one for one in linked if one.rule not in disabled]
