"""Runs the local program that carries a connection, which is either ssh itself or a ProxyCommand."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence

from clusterbench.hosts.ssh.connection import StderrReader


class SocketProcess:
    """A program whose input and output go through `socket`. It can prompt on our terminal, but ignores Ctrl-C."""

    def __init__(self, argv: Sequence[str]) -> None:
        self.exit_status: int | None = None  # It stays None if `close` has to kill the program.
        self.socket, theirs = socket.socketpair()
        with theirs:
            fd = theirs.fileno()
            self._process = subprocess.Popen(
                argv, stdin=fd, stdout=fd, stderr=subprocess.PIPE, bufsize=0, preexec_fn=_ignore_ctrl_c
            )
        assert self._process.stderr
        # The user must see what ssh prints while it logs in, such as the instructions for a second factor.
        self.stderr = StderrReader(self._process.stderr.read, show_until_login=sys.stderr.isatty())

    def close(self, *, logged_in: bool) -> None:
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.exit_status = self._process.wait(0.5)
            return
        # Before the login, a jump host's ssh may be waiting at a prompt. After it, a ControlMaster may depend on it.
        if not logged_in:
            for pid in _descendants(self._process.pid):
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGTERM)
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()


def _ignore_ctrl_c() -> None:
    # Neither call is enough alone: a ControlMaster's client sets its own handler, and a shell may clear the mask.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _descendants(pid: int) -> list[int]:
    try:
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    except FileNotFoundError:
        return []
    return [each for child in map(int, children) for each in (child, *_descendants(child))]
