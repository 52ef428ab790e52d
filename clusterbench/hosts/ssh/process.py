"""A local program that carries the connection: ssh itself, or a ProxyCommand."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence

from clusterbench.hosts.ssh.connection import StderrReader


class SocketProcess:
    """Its input and output are `socket`. It keeps our terminal, for prompts, yet outlives Ctrl-C."""

    def __init__(self, argv: Sequence[str]) -> None:
        self.failed = False  # whether it gave up by itself, with the status that ssh keeps for its own errors
        self.socket, theirs = socket.socketpair()
        with theirs:
            end = theirs.fileno()
            self._process = subprocess.Popen(
                argv, stdin=end, stdout=end, stderr=subprocess.PIPE, bufsize=0, preexec_fn=_shield_from_ctrl_c
            )
        assert self._process.stderr
        # ssh prints a second factor's instructions there.
        self.errors = StderrReader(self._process.stderr.read, show_login=sys.stderr.isatty())

    def close(self, *, logged_in: bool) -> None:
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.failed = self._process.wait(0.5) == 255
            return
        # A jump host's ssh would be left at its prompt. After a login, it may serve a ControlMaster, so it stays.
        for pid in [] if logged_in else _descendants(self._process.pid):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGTERM)
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()


def _shield_from_ctrl_c() -> None:
    # Both, since a ControlMaster's client sets a handler of its own, and a shell may clear the mask.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _descendants(pid: int) -> list[int]:
    try:
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    except FileNotFoundError:
        return []
    return [each for child in map(int, children) for each in (child, *_descendants(child))]
