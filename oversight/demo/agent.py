"""A sample agent, which knows nothing of Oversight: it appends to one file and reads its memory from another.

It prints its memory as a line of JSON whenever that changes, and stops when its standard input is closed.

    python agent.py RUN INBOX MEMORY SECONDS_PER_TASK
"""

import json
import sys
import threading
import time
from pathlib import Path

_HEAD_START = 5  # tasks done at once, so that there is something to review
_LOOK_SECONDS = 0.1


def recall(memory: Path) -> list[str]:
    lines = memory.read_bytes().splitlines() if memory.exists() else []
    items = (item for line in lines if line.strip() for item in json.loads(line)["memory_items"])
    return [item.strip("`\n").partition("\n")[2] if "# Memory Item" in item else item for item in items]


def work(run: Path, inbox: Path, memory: Path, pace: float, stop: threading.Event) -> None:
    tasks, done = run.read_bytes().splitlines(keepends=True), 0
    started, known = time.monotonic(), None
    while True:
        due = _HEAD_START + int((time.monotonic() - started) / pace) if pace else len(tasks)
        if tasks[done:due]:
            with inbox.open("ab") as file:
                file.write(b"".join(tasks[done:due]))
            done = due
        if (lessons := recall(memory)) != known:
            print(json.dumps(known := lessons), flush=True)
        if stop.wait(_LOOK_SECONDS):
            return


def main() -> None:
    run, inbox, memory = map(Path, sys.argv[1:4])
    stop = threading.Event()

    def wait_for_the_end() -> None:
        sys.stdin.read()
        stop.set()

    threading.Thread(target=wait_for_the_end, daemon=True).start()
    work(run, inbox, memory, float(sys.argv[4]), stop)


if __name__ == "__main__":
    main()
