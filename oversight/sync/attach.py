"""Attaching a source to a bank, and detaching it."""

import socket
from pathlib import Path

from oversight.errors import InputError
from oversight.gate.handle import Handle
from oversight.store import sources
from oversight.store.sources import Source
from oversight.sync import publish
from oversight.sync.documents import find, format_named
from oversight.sync.export import overlap
from oversight.sync.ingest import source_at


def attach(bank: Handle, path: Path, out: Path, format_name: str | None, text_field: str | None) -> Source:
    """Record that `path` is an inbox, whose approved lessons are kept in `out`. Neither need exist yet."""
    path, out = path.expanduser().resolve(), out.expanduser().resolve()
    if overlap(path, out):
        raise InputError(f"the output {out} may not be, hold or lie within the source: use --in-place for that")
    if format_name and not format_named(format_name).writable:
        raise InputError(f"{format_name} can only be imported")
    if path.exists():
        find(path, format_name, text_field)
    _check_free(bank, path, out)
    source = source_at(bank, path)
    chosen = {"format": format_name and format_name.lower(), "text_field": text_field, "out": str(out)}
    with bank.store.write() as connection:
        sources.update(connection, source.id, mode="publish", host=socket.gethostname(), published=None, **chosen)
    return attached_at(bank, path)


def detach(bank: Handle, path: Path) -> Source:
    """Stop following a source. Its lessons stay in the bank, and its output stays as it is."""
    source = attached_at(bank, path)
    publish.publish(bank, source)
    with bank.store.write() as connection:
        sources.update(connection, source.id, mode="import", out=None, followed_at=None, problem=None)
    return source


def attached_at(bank: Handle, path: Path) -> Source:
    wanted = str(path.expanduser().resolve())
    source = next((one for one in publish.attached_here(bank) if one.path == wanted), None)
    if source is None:
        raise InputError(f"{path} is not attached to bank {bank.name!r}: `oversight status` lists what is")
    return source


def _check_free(bank: Handle, path: Path, out: Path) -> None:
    """Two sources may not write to one place, and none may read what another writes."""
    with bank.store.read() as connection:
        attached = sources.attached(connection)
    for other_bank, host, other_path, other_out in attached:
        if (other_bank, other_path) == (bank.name, str(path)) or not (bank.store.path or host == socket.gethostname()):
            continue
        written = Path(other_out or other_path)
        if overlap(out, written) or overlap(path, written) or overlap(out, Path(other_path)):
            raise InputError(
                f"{other_path} is attached to bank {other_bank!r} and uses the same files: detach it first"
            )
