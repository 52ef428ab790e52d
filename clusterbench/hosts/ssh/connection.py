"""What both SSH clients offer: a byte pipe to one fixed remote command, or an error with advice."""

import contextlib
import sys
import threading
from collections.abc import Callable
from typing import Protocol

from clusterbench.errors import ClusterbenchError

CONNECT_SECONDS = 20
KEEPALIVE_SECONDS = 15

# The command does not spell out the first two, so a shell that echoes it does not seem to say them.
LISTENING = b"clusterbench: listening"
NO_PYTHON = b"clusterbench: no python"
LOGGED_IN = "clusterbench: logged in"

_PYTHONS = " ".join(["python3", *(f"python3.{minor}" for minor in range(15, 6, -1)), "python"])
_LOG_IN = f'echo {LOGGED_IN} >&2; exec bash -l -c "$0" "$1" 7<&0 8>&1 </dev/null >&2'
_FIND_PYTHON = (
    f"for python in {_PYTHONS}; do"
    ' if "$python" -I -c "import sys, zlib; sys.exit(sys.version_info < (3, 7))" 2>/dev/null;'
    ' then exec "$python" -I -X utf8 -c "$0" <&7 >&8 7<&- 8>&-; fi;'
    ' done; echo clusterbench: "no python" >&8'
)
_RECEIVE_PROGRAM = (
    'import json, os, sys; os.write(1, b"clusterbench: " + b"listening");'
    " exec(json.loads(next(filter(bytes.strip, sys.stdin.buffer))))"
)
# The account's shell may be csh, so it sees only single-quoted words, with no newline or `!` in them.
# The login shell, which puts Slurm on PATH, has the pipe moved out of its profile's reach.
REMOTE_COMMAND = f"exec /bin/sh -c '{_LOG_IN}' '{_FIND_PYTHON}' '{_RECEIVE_PROGRAM}'"


class HostUnreachable(ClusterbenchError):
    """No connection could be made, for a reason that may pass."""


class NeedsOpenSsh(ClusterbenchError):
    """The host needs something that paramiko lacks."""

    def __init__(self, name: str, feature: str) -> None:
        super().__init__(f"{name}: paramiko cannot use {feature}; pass --ssh openssh to use the ssh program")


class SshConnection(Protocol):
    """`send` and `recv` work as on a socket with a short timeout."""

    def send(self, data: bytes, /) -> int: ...

    def recv(self, size: int, /) -> bytes: ...

    def failure(self) -> ClusterbenchError | None:
        """Once closed: why the client could not log in, if it could not."""

    def error_output(self) -> str: ...

    def close(self) -> None: ...


class StderrReader:
    """Keeps reading an error stream, so that it never fills up, and remembers its end."""

    def __init__(self, receive: Callable[[int], bytes], *, show_login: bool = False) -> None:
        self.logged_in = False
        self._end = b""
        self._thread = threading.Thread(target=self._drain, args=(receive, show_login), daemon=True)
        self._thread.start()

    def _drain(self, receive: Callable[[int], bytes], show_login: bool) -> None:
        sign = f"{LOGGED_IN}\n".encode()
        with contextlib.suppress(OSError):
            while data := receive(1 << 16):
                if show_login and not self.logged_in:
                    print(data.partition(sign)[0].decode(errors="replace"), end="", file=sys.stderr, flush=True)
                self.logged_in |= sign in self._end + data
                self._end = (self._end + data).replace(sign, b"")[-8192:]

    def text(self) -> str:
        self._thread.join(1)  # not for ever: a ControlMaster may hold the stream open
        return self._end.decode(errors="replace")


def last_lines(output: str) -> str:
    """The end of a program's output, fit for a one-line message."""
    lines = ("".join(filter(str.isprintable, line)).strip() for line in output.splitlines())
    return " / ".join([line for line in lines if line][-3:])[-400:]
