"""A program on a real pseudo-terminal, timed by when words reach it."""

import atexit
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$]*[A-Za-z]")


class Terminal:
    def __init__(self, command: list[str], columns: int = 140, rows: int = 40) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(rows)}
        self.since = time.perf_counter()
        self._process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        atexit.register(self._process.kill)

    def type(self, keys: str) -> None:
        self.since = time.perf_counter()
        os.write(self._ours, keys.encode())

    def wait_for(self, pattern: str) -> tuple[str, float]:
        """What matched, and the seconds since the last key."""
        drawn = b""
        while not (found := re.search(pattern.encode(), _ESCAPES.sub(b"", drawn))):
            if time.perf_counter() - self.since > 60:
                raise TimeoutError(f"{pattern} never appeared")
            drawn = drawn[-20_000:] + self._read(1)
        return found[0].decode(), time.perf_counter() - self.since

    def idle(self, seconds: float) -> str:
        """What is drawn in that time."""
        drawn, end = b"", time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            drawn += self._read(left)
        return _ESCAPES.sub(b"", drawn).decode(errors="replace")

    def close(self) -> None:
        self._process.terminate()
        try:
            while self._process.poll() is None:
                self._read(0.1)
        except OSError:  # the other end has closed
            self._process.wait()
        os.close(self._ours)

    def _read(self, timeout: float) -> bytes:
        return os.read(self._ours, 1 << 16) if select.select([self._ours], [], [], timeout)[0] else b""
