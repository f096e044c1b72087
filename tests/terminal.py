"""Runs stokestui on a pseudo-terminal, to see the very bytes that it sends."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

COLOURFUL = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}


class Terminal:
    def __init__(self, *words, size=(80, 24), ignoring_hangup=False, **environment):
        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            if ignoring_hangup:
                signal.signal(signal.SIGHUP, signal.SIG_IGN)

        self.end, other = pty.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS", "LINES")
        }
        self.process = subprocess.Popen(
            [sys.executable, "-m", "stokestui", *map(str, words)],
            stdin=other, stdout=other, stderr=other, env=inherited | COLOURFUL | environment,
            start_new_session=True, preexec_fn=take_terminal,
        )  # fmt: skip
        os.close(other)
        self.received = b""

    def send(self, keys):
        os.write(self.end, keys.encode())

    def read(self, timeout):
        chunk = os.read(self.end, 1 << 20) if select.select([self.end], [], [], timeout)[0] else b""
        self.received += chunk
        return chunk

    def expect(self, text, timeout=90):
        """Read until the text has newly arrived."""
        start, deadline = len(self.received), time.monotonic() + timeout
        while text.encode() not in self.received[start:]:
            assert time.monotonic() < deadline, f"{text!r} never came"
            self.read(0.1)

    def drain(self, quiet=0.5):
        while self.read(quiet):
            pass

    def hang_up(self):
        with suppress(OSError):
            os.close(self.end)
        self.end = -1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
