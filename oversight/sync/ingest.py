"""Reading a document into a bank."""

import socket
from pathlib import Path

from oversight.errors import InputError
from oversight.gate import linking
from oversight.gate.change import changing
from oversight.gate.checks import checker_of
from oversight.gate.handle import Handle
from oversight.gate.intake import Arrival
from oversight.model import Entry, Progress, digest
from oversight.store import erasure, lessons, sources
from oversight.store.bulk import chunks
from oversight.store.sources import Slot, Snapshot, Source
from oversight.sync.documents import Document, Found
from oversight.sync.matching import Matcher, Tally
from oversight.sync.redact import redacted

_CHUNK = 2000  # entries to a transaction, so that other writers get their turn


def source_at(bank: Handle, path: Path) -> Source:
    """The bank's source at a path, added if it is new."""
    with changing(bank) as change:
        if not any(source.path == str(path) for source in sources.of_bank(change.connection, bank.id)):
            sources.add(change.connection, bank.id, str(path), socket.gethostname())
        return next(source for source in sources.of_bank(change.connection, bank.id) if source.path == str(path))


def import_found(
    bank: Handle, path: Path, found: Found, text_field: str | None = None, progress: Progress | None = None
) -> Tally:
    source = source_at(bank, path)
    if source.mode == "in-place":
        raise InputError(f"{path} is attached in place, and is read by `oversight attach` or `oversight review`")
    if text_field != source.text_field and source.mode == "import":
        with bank.store.write() as connection:
            sources.update(connection, source.id, text_field=text_field)
    tally = Tally(problems=found.problems, skipped=found.skipped)
    for document in found.documents:
        ingest(bank, source, document, tally, progress=progress)
    return tally


def ingest(
    bank: Handle,
    source: Source,
    document: Document,
    tally: Tally,
    *,
    existing: bool = False,
    progress: Progress | None = None,
    matches: list[Slot] | None = None,
) -> list[Slot]:
    """Store what is new in a document, then the document itself. Returns the slots that it has just lost.

    It can be stopped at any point and run again. `existing` keeps its lessons in use, unreviewed. `matches` is what
    its entries are recognised by, where that is not the document as it was last read.
    """
    entries, problems = document.lessons()
    tally.problems += problems
    tally.formats.add(document.format.name)
    with bank.store.read() as connection:
        earlier = next(iter(sources.snapshots(connection, source.id, document.name)), None)
    if not entries and (earlier or problems) and source.mode != "in-place":
        return []  # it is being rewritten, and its last whole state is the better one to publish from
    matcher = Matcher(earlier.slots if earlier else [], source.mode == "in-place", existing, tally, matches)
    rest = entries if existing else matcher.take_unchanged(entries)
    arrivals = _prepared(bank, rest, document.format.name, progress)
    *first, last = list(chunks(arrivals.items(), _CHUNK)) or [[]]
    for done, chunk in enumerate(first, 1):
        _with_keys(chunk)
        with changing(bank) as change:
            matcher.take(change, chunk)
        if progress:
            progress(len(arrivals) + done * _CHUNK, 2 * len(arrivals))
    if earlier and not last and (earlier.fingerprint, earlier.slots) == (document.fingerprint, matcher.slots()):
        return []
    _with_keys(last)
    with changing(bank) as change:
        matcher.take(change, last)
        described = (source.id, document.name, document.format.name, document.fingerprint, change.batch)
        snapshot = Snapshot(*described, matcher.slots(), dict(document.files))
        purged = erasure.erased_texts(change.connection, bank.id)
        sources.save_snapshot(change.connection, redacted(snapshot, document, purged))
    return matcher.lost()


def take_entries(bank: Handle, matcher: Matcher, entries: dict[int, Entry], format_name: str) -> None:
    """Store entries without their document."""
    for chunk in chunks(_prepared(bank, matcher.take_unchanged(entries), format_name, None).items(), _CHUNK):
        _with_keys(chunk)
        with changing(bank) as change:
            matcher.take(change, chunk)


def _prepared(
    bank: Handle, entries: dict[int, Entry], format_name: str, progress: Progress | None
) -> dict[int, Arrival]:
    """Run the rules over the entries that the bank has never seen."""
    arrivals = {position: Arrival(entry, format=format_name) for position, entry in entries.items()}
    if not arrivals:
        return {}
    with bank.store.read() as connection:
        seen = lessons.twins(connection, bank.id, {digest(entry.text) for entry in entries.values()})
    fresh = [arrival for arrival in arrivals.values() if digest(arrival.entry.text) not in seen]
    halfway = (lambda done, total: progress(done, 2 * total)) if progress else None
    found = checker_of(bank.state()).check_all((arrival.entry for arrival in fresh), halfway)
    for arrival, flags in zip(fresh, found, strict=True):
        arrival.flags = flags
    return arrivals


def _with_keys(chunk: list[tuple[int, Arrival]]) -> None:
    for (_, arrival), keys in zip(chunk, linking.keys_of([one.entry.text for _, one in chunk], ""), strict=True):
        arrival.keys = keys
