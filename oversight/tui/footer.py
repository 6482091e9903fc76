"""The bottom lines: what just happened, and the keys that matter now."""

from collections.abc import Iterator, Sequence

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from oversight.tui.dossier import Dossier
from oversight.tui.keys import Keymap, hint

_SPACER = Content("  ")


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


class Bar(Widget):
    """One line of parts. Those that do not fit are dropped from the end, except the `last`."""

    ALLOW_SELECT = False

    def __init__(self, *parts: Content, id: str | None = None) -> None:
        super().__init__(id=id)
        self._parts: Sequence[Content] = parts
        self._last = Content("")

    def on_mount(self) -> None:
        self.auto_links = False

    @property
    def text(self) -> str:
        return _SPACER.join(self._parts).plain

    def show(self, *parts: Content, last: Sequence[Content] = ()) -> None:
        self._parts, self._last = parts, _SPACER.join(last)
        self.refresh()

    def render(self) -> Content:
        parts, room = list(self._parts), self.size.width - self._last.cell_length
        while len(parts) > 1 and _SPACER.join(parts).cell_length + bool(self._last) * 2 > room:
            parts.pop()
        return _SPACER.join(parts).truncate(max(room, 1), ellipsis=True, pad=True) + self._last


class KeyBar(Bar):
    def offer(self, keys: Keymap, dossier: Dossier | None, marked: int, narrowed: bool) -> None:
        def offered(action: str, words: str) -> Content:
            return clickable(keys.hint(action, words), f"screen.run('{action}')")

        useful = [offered(*one) for one in _useful(dossier, marked, narrowed)]
        self.show(*useful, last=[offered("help", "help"), offered("quit", "quit")])

    def offer_while_typing(self) -> None:
        self.show(hint("enter", "review the matches"), hint("esc", "clear the search"))


def _useful(dossier: Dossier | None, marked: int, narrowed: bool) -> Iterator[tuple[str, str]]:
    if marked:
        yield from (("approve", f"approve {marked:,}"), ("revoke", "revoke"), ("back", "unmark"), ("snooze", "snooze"))
        yield from (("mark_range", "mark to here"), ("mark_all", "mark all"), ("dismiss_flag", "dismiss flags"))
        return
    if dossier:
        yield from _decisions(dossier)
    yield "undo", "undo"
    if narrowed:
        yield "back", "back"
    yield "search", "search"
    if dossier:
        yield ("mark_all", "mark all") if narrowed else ("mark", "mark")
        yield from (("filter", "filter"), ("group", "group"))
    yield from (("add", "add"), ("export", "export"), ("switch_bank", "bank"), ("palette", "commands"))


def _decisions(dossier: Dossier) -> Iterator[tuple[str, str]]:
    lesson = dossier.lesson
    if lesson.queued and lesson.shown.deletes:
        yield from (("approve", "delete it"), ("revoke", "keep it"))
    elif lesson.status == "revoked":
        yield "approve", "restore"
    else:
        if lesson.queued or lesson.basis != "person":
            yield "approve", "approve this one" if dossier.twins else "approve"
        yield "revoke", f"revoke ×{len(dossier.twins) + 1:,}" if dossier.twins else "revoke"
    if dossier.twins or dossier.approved_twin:
        yield "keep_best", "keep best"
    elif dossier.rival:
        yield "compare", "compare"
    yield "edit", "edit"
    if dossier.fix:
        yield "cut", "cut"
    if not lesson.queued:
        yield "trace", "trace"
