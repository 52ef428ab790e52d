"""One connection's conversation with the far end."""

import contextlib
import errno
import inspect
import json
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.hosts.host import P, T
from clusterbench.hosts.ssh import remote_files, rpc_server
from clusterbench.hosts.ssh.connection import LISTENING, NO_PYTHON, HostUnreachable, SshConnection, last_lines

START_SECONDS = 180.0  # for prompts and a slow profile
HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 45.0
IN_FLIGHT = 4  # calls of a pipeline; their blocks more than fill the SSH window

Reply = SimpleQueue[tuple[str, Any] | None]  # None: no answer will come


class ConnectionDropped(Exception):
    """The connection ended, or fell silent, before the answer came."""


class RpcSession:
    """Two threads do all the sending and receiving. Ctrl-C reaches neither, so it cannot cut a frame in half."""

    def __init__(self, name: str, pipe: SshConnection) -> None:
        self._name = name
        self._pipe = pipe
        self._marker = secrets.token_bytes(16)
        self._requests: SimpleQueue[tuple[bytes, Reply] | None] = SimpleQueue()
        self._waiting: deque[Reply] = deque()
        self._lock = threading.Lock()
        self.alive = True
        try:
            self._start()
        except BaseException:
            pipe.close()
            raise
        threading.Thread(target=self._send_requests, daemon=True).start()
        threading.Thread(target=self._receive_answers, daemon=True).start()

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        value: T = self._result(self._ask(function, args, kwargs, level=1))
        return value

    def pipeline(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """The answer to each call, with a few sent ahead. The arguments travel uncompressed."""
        replies: deque[Reply] = deque()
        for args in calls:
            replies.append(self._ask(function, args, {}, level=0))
            if len(replies) == IN_FLIGHT:
                yield self._result(replies.popleft())
        yield from map(self._result, replies)

    def close(self) -> None:
        with self._lock:
            if self.alive:
                self.alive = False
                self._requests.put(None)
                for reply in self._waiting:
                    reply.put(None)
                self._pipe.close()

    def _start(self) -> None:
        heard = b""
        deadline = time.monotonic() + START_SECONDS
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline and NO_PYTHON not in heard:
                try:
                    data = self._pipe.recv(1 << 16)
                except TimeoutError:
                    self._pipe.send(b"\n")  # for an rc file that waits for a line; the far end skips the others
                    continue
                if not data:
                    break
                heard = heard[-4096:] + data
                if LISTENING in heard:
                    self._send(_program(self._marker))
                    return
        self._pipe.close()
        if NO_PYTHON in heard:
            raise ClusterbenchError(
                f"{self._name}: no Python 3.7 or newer is on the PATH of a login shell;"
                " load one in ~/.bash_profile there, as with `module load python`"
            )
        said = last_lines(f"{heard.decode(errors='replace')}\n{self._pipe.error_output()}")
        what = "ended" if time.monotonic() < deadline else f"took over {START_SECONDS:g} s"
        raise self._pipe.failure() or HostUnreachable(
            f"{self._name}: the login {what} before Python could start ({said or 'it printed nothing'});"
            " check that your shell's start-up files there let `bash -l -c true` run without a terminal"
        )

    def _ask(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], level: int) -> Reply:
        request = rpc_server.encode((f"{function.__module__}.{function.__name__}", args, kwargs), level)
        reply: Reply = SimpleQueue()
        with self._lock:
            if not self.alive:
                raise ConnectionDropped
            self._requests.put((request, reply))
        return reply

    def _result(self, reply: Reply) -> Any:
        match reply.get():
            case "value", value:
                return value
            case "os_error", (code, message, filename, other):
                if number := getattr(errno, code or "", None):
                    raise OSError(number, message, filename, None, other)
                raise OSError(message)
            case "failure", message:
                raise ClusterbenchError(f"{self._name}: {message}")
        raise ConnectionDropped

    def _send_requests(self) -> None:
        for number, (request, reply) in enumerate(iter(self._requests.get, None)):
            with self._lock:
                self._waiting.append(reply)
                if not self.alive:
                    reply.put(None)
                    continue
            try:
                self._send(rpc_server.frame(self._marker, number, request))
            except OSError:
                self.close()

    def _send(self, data: bytes) -> None:
        sent = 0
        while sent < len(data) and self.alive:
            with contextlib.suppress(TimeoutError):  # the far end may be busy; only silence ends the wait
                sent += self._pipe.send(data[sent : sent + (1 << 16)])

    def _receive_answers(self) -> None:
        # Whatever goes wrong here, be it the network or a garbled frame, a new connection is the cure.
        with contextlib.closing(self), contextlib.suppress(Exception):
            for payload in filter(None, rpc_server.payloads(self._receive, self._marker)):
                answer = rpc_server.decode(payload)
                with self._lock:
                    self._waiting.popleft().put(answer)

    def _receive(self, size: int) -> bytes:
        deadline = time.monotonic() + SILENCE_SECONDS
        while self.alive and time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                return self._pipe.recv(size)
        return b""


def _program(marker: bytes) -> bytes:
    sources = {module.__name__: inspect.getsource(module) for module in (operations, remote_files)}
    program = f"{inspect.getsource(rpc_server)}\nserve({sources!r}, {marker!r}, {HEARTBEAT_SECONDS})"
    return f"\n{json.dumps(program)}\n".encode()
