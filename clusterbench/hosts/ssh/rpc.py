"""Starts the RPC server on the host, and calls functions in it."""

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
from clusterbench.hosts.ssh.connection import LISTENING, NO_PYTHON, HostUnreachable, SshConnection
from clusterbench.node.faults import last_lines
from clusterbench.node.system import programs

START_SECONDS = 180.0  # This leaves time for login prompts and slow start-up files.
HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 45.0
IN_FLIGHT = 4  # A pipeline sends this many calls ahead, so that the network is never idle.

Reply = SimpleQueue[tuple[str, Any] | None]  # None means that the connection dropped.


class ConnectionDropped(Exception):
    """The connection ended, or fell silent, before the answer came."""


class RpcSession:
    """Two threads do all the sending and receiving. Ctrl-C reaches neither, so it cannot cut a frame in half."""

    def __init__(self, name: str, connection: SshConnection) -> None:
        self._name = name
        self._connection = connection
        self._stream = connection.stream
        self._marker = secrets.token_bytes(16)
        self._requests: SimpleQueue[tuple[bytes, Reply] | None] = SimpleQueue()
        self._waiting: deque[Reply] = deque()
        self._lock = threading.Lock()
        self.alive = True
        try:
            self._start_server()
        except BaseException:
            connection.close()
            raise
        threading.Thread(target=self._send_requests, daemon=True).start()
        threading.Thread(target=self._receive_answers, daemon=True).start()

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        value: T = self._result(self._request(function, args, kwargs, compression=1))
        return value

    def pipeline(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield the result of each call, sending a few calls ahead. The arguments are not compressed."""
        replies: deque[Reply] = deque()
        for args in calls:
            replies.append(self._request(function, args, {}, compression=0))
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
                self._connection.close()

    def _start_server(self) -> None:
        program = _server_program(self._marker)
        output = b""
        deadline = time.monotonic() + START_SECONDS
        self._stream.settimeout(1)  # Every wait is short, so that the loops around it can check their deadlines.
        with contextlib.suppress(Exception):  # paramiko reports a lost connection with several classes of its own.
            while time.monotonic() < deadline and NO_PYTHON not in output:
                try:
                    data = self._stream.recv(1 << 16)
                except TimeoutError:
                    self._stream.send(b"\n")  # A start-up file may be waiting for a line. Python skips empty ones.
                    continue
                if not data:
                    break
                output = output[-4096:] + data
                if LISTENING in output:
                    self._send(program)
                    return
        self._connection.close()
        if NO_PYTHON in output:
            raise ClusterbenchError(
                f"{self._name}: no Python 3.7 or newer is on the PATH of a login shell;"
                " load one in ~/.bash_profile there, as with `module load python`"
            )
        printed = last_lines(f"{output.decode(errors='replace')}\n{self._connection.stderr.text()}")[-400:]
        what = "ended" if time.monotonic() < deadline else f"took over {START_SECONDS:g} s"
        raise self._connection.login_error() or HostUnreachable(
            f"{self._name}: the login {what} before Python could start ({printed or 'it printed nothing'});"
            " check that your shell's start-up files there let `bash -l -c true` run without a terminal"
        )

    def _request(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], compression: int
    ) -> Reply:
        request = rpc_server.encode((f"{function.__module__}.{function.__name__}", args, kwargs), compression)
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
            except Exception:  # Whichever class the client raises, the connection is lost.
                self.close()

    def _send(self, data: bytes) -> None:
        sent = 0
        while sent < len(data) and self.alive:
            with contextlib.suppress(TimeoutError):  # The server reads nothing while it runs a slow call.
                sent += self._stream.send(data[sent : sent + (1 << 16)])

    def _receive_answers(self) -> None:
        # Any error here, from the network or from a garbled frame, closes the session so that the host reconnects.
        with contextlib.closing(self), contextlib.suppress(Exception):
            for payload in filter(None, rpc_server.read_frames(self._receive, self._marker)):
                answer = rpc_server.decode(payload)
                with self._lock:
                    self._waiting.popleft().put(answer)

    def _receive(self, size: int) -> bytes:
        deadline = time.monotonic() + SILENCE_SECONDS
        while self.alive and time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                return self._stream.recv(size)
        return b""


def _server_program(marker: bytes) -> bytes:
    sources = {module.__name__: inspect.getsource(module) for module in (operations, remote_files, programs)}
    program = f"{inspect.getsource(rpc_server)}\nserve({sources!r}, {marker!r}, {HEARTBEAT_SECONDS})"
    return f"\n{json.dumps(program)}\n".encode()
