"""What the two SSH clients have in common: each runs one fixed command on the host, and gives us its streams."""

import contextlib
import socket
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from clusterbench.errors import ClusterbenchError

if TYPE_CHECKING:
    import paramiko

CONNECT_SECONDS = 20
KEEPALIVE_SECONDS = 15

# The command prints these to show how far it got. It builds the last two from pieces, so that a shell which echoes
# the command does not print them too.
LOGGED_IN = "clusterbench: logged in"
LISTENING = b"clusterbench: listening"
NO_PYTHON = b"clusterbench: no python"

_PYTHONS = " ".join(["python3", *(f"python3.{minor}" for minor in range(15, 6, -1)), "python"])
# A login shell puts Slurm on PATH. Descriptors 7 and 8 keep our input and output away from its start-up files.
_START_LOGIN_SHELL = f'echo {LOGGED_IN} >&2; exec bash -l -c "$0" "$1" 7<&0 8>&1 </dev/null >&2'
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
# The account's shell may be csh, so it is given only single-quoted words, with no newline or `!` in them.
REMOTE_COMMAND = f"exec /bin/sh -c '{_START_LOGIN_SHELL}' '{_FIND_PYTHON}' '{_RECEIVE_PROGRAM}'"


class HostUnreachable(ClusterbenchError):
    """No connection could be made, but a later try may succeed."""


class SshConnection(Protocol):
    stream: "socket.socket | paramiko.Channel"  # It carries the input and output of REMOTE_COMMAND.
    stderr: "StderrReader"

    def close(self) -> None: ...

    def login_error(self) -> ClusterbenchError | None:
        """After `close`, say why the login failed, unless the constructor has raised that already."""
        return None


class StderrReader:
    """Keeps reading error output, so that its writer never blocks, and remembers the end of it for messages."""

    def __init__(self, receive: Callable[[int], bytes], *, show_until_login: bool = False) -> None:
        self.logged_in = False
        self._tail = b""
        self._thread = threading.Thread(target=self._read, args=(receive, show_until_login), daemon=True)
        self._thread.start()

    def _read(self, receive: Callable[[int], bytes], show_until_login: bool) -> None:
        marker = f"{LOGGED_IN}\n".encode()
        with contextlib.suppress(OSError):
            while data := receive(1 << 16):
                if show_until_login and not self.logged_in:
                    print(data.partition(marker)[0].decode(errors="replace"), end="", file=sys.stderr, flush=True)
                if marker in self._tail + data:
                    self.logged_in = True
                self._tail = (self._tail + data).replace(marker, b"")[-8192:]

    def text(self) -> str:
        self._thread.join(1)  # A ControlMaster may hold the stream open for hours, so the wait has a limit.
        return self._tail.decode(errors="replace")
