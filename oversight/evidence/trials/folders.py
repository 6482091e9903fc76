"""The temporary folders of evaluations. They hold a bank's texts, so the store notes where each is, for `purge`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from oversight.gate.handle import Handle

_PREFIX = "oversight-trial-"


@contextmanager
def private_folder(owner: Handle | None) -> Iterator[Path]:
    """`owner` is the bank whose texts it will hold. It is apart from the store, which the command should not find."""
    with ExitStack() as last, TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name).absolute()
        if owner:
            note = owner.store.folder / f"{owner.id}-{folder.name}"
            note.touch(mode=0o600)
            last.callback(note.unlink, missing_ok=True)
            note.write_bytes(os.fsencode(folder.parent))
        yield folder


def remove_folders(bank: Handle) -> None:
    """Those that a killed trial left on this machine, and those of any that is running."""
    for note in bank.store.folder.glob(f"{bank.id}-{_PREFIX}*"):
        folder = Path(os.fsdecode(note.read_bytes()), note.name.partition("-")[2])
        if folder.exists():
            shutil.rmtree(folder)
        note.unlink(missing_ok=True)
