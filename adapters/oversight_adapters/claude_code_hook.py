"""Claude Code's `PreToolUse` hook. It runs on every file edit, so it imports nothing more until one is to memory.

Its arguments are the memory folder, the record that `oversight connect` wrote, and the seconds that it may take.
"""

# Importing pathlib would cost more than all the rest.
# ruff: noqa: PTH109, PTH111, PTH112, PTH118, PTH120, PTH121
import json
import os
import sys

_BLOCK = 2  # any other failure, and a time-out too, lets the write through


def main(folder: str, record: str, seconds: str) -> None:
    event = json.loads(sys.stdin.buffer.read())
    given = os.path.join(event.get("cwd") or os.getcwd(), os.path.expanduser(event["tool_input"]["file_path"]))
    # `..` is taken before links by some programs and after them by the system, so both are tried.
    spellings = [os.path.realpath(os.path.normpath(given)), os.path.realpath(given)]
    name = next(filter(None, (_name_within(folder, path) for path in spellings)), None)
    if name is None:
        parents = (os.path.realpath(path) for path in _parents(os.path.normpath(given)))
        if os.path.realpath(folder) in parents:
            _block("that path leads out of the memory folder through a link")
        return

    import threading

    watchdog = threading.Timer(float(seconds), _block, ["the store is busy or out of reach"])
    watchdog.daemon = True
    watchdog.start()

    from oversight_adapters.claude_code_writes import hold

    reason = hold(record, name, event)
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    print(json.dumps({"hookSpecificOutput": answer}), flush=True)


def _name_within(folder: str, path: str) -> str | None:
    """Folders are also compared as files, since some file systems ignore letter case."""
    home, exists = os.path.realpath(folder), os.path.isdir(folder)
    for parent in _parents(path):
        if parent == home or (exists and os.path.isdir(parent) and os.path.samefile(parent, home)):
            return os.path.relpath(path, parent)
    return None


def _parents(path: str) -> list[str]:
    parent = os.path.dirname(path)
    return [] if parent == path else [parent, *_parents(parent)]


def _block(cause: str) -> None:
    try:
        print(f"Oversight blocked this write, and may not have stored it: {cause}", file=sys.stderr, flush=True)
    finally:
        os._exit(_BLOCK)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - whatever went wrong, the write must not go through
        _block(str(error) or type(error).__name__)
