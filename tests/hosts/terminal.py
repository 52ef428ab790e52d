"""A Python program on a terminal of its own, as a user would run it."""

import contextlib
import os
import select
import subprocess
import sys
import termios

from tests.lab import ROOT


class Terminal:
    def __init__(self, *arguments):
        self._keyboard, device = os.openpty()
        self._process = subprocess.Popen(
            # A suite that was started in the background ignores Ctrl-C, and its children would too.
            ["env", "--default-signal=INT", "setsid", "--ctty", sys.executable, *map(str, arguments)],
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=ROOT,
        )
        os.close(device)
        self.screen, self._seen = "", 0

    def expect(self, text):
        while text not in self.screen[self._seen :]:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._seen = self.screen.index(text, self._seen) + len(text)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def answer(self, prompt, text):
        self.expect(prompt)
        self.type(f"{text}\n")

    def echoes(self):
        return bool(termios.tcgetattr(self._keyboard)[3] & termios.ECHO)

    def finish(self):
        """The exit status, once every process has let go of the terminal."""
        while self._read():
            pass
        return self._process.wait()

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)

    def _read(self):
        assert select.select([self._keyboard], [], [], 60)[0], f"stuck at:\n{self.screen}"
        data = b""
        with contextlib.suppress(OSError):
            data = os.read(self._keyboard, 4096)
        self.screen += data.decode(errors="replace")
        return data
