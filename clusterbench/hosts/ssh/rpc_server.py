"""The RPC server that runs on the host, and the frames in which calls and answers travel.

This file is sent to the host, so it imports nothing of ours and keeps to Python 3.7.
"""

from __future__ import annotations

import errno
import io
import itertools
import os
import pickle
import struct
import sys
import threading
import time
import types
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

HEADER = struct.Struct(">QQ")  # It holds the frame's number and the size of its payload.


class _BuiltInsOnly(pickle.Unpickler):
    # With no way to name a class or a function, a pickle cannot run code.
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"{module}.{name} is not a built-in value")


def encode(value: object, compression: int = 1) -> bytes:
    return zlib.compress(pickle.dumps(value, protocol=4), compression)


def decode(payload: bytes) -> Any:
    return _BuiltInsOnly(io.BytesIO(zlib.decompress(payload))).load()


def frame(marker: bytes, number: int, payload: bytes) -> bytes:
    return marker + HEADER.pack(number, len(payload)) + payload


def read_frames(receive: Callable[[int], bytes], marker: bytes) -> Iterator[bytes]:
    """Yield each payload until the stream ends or a frame is missing. Other output between frames is skipped."""
    buffer = bytearray()
    expected = 0
    for data in iter(lambda: receive(1 << 20), b""):
        buffer += data
        while marker in buffer:
            start = buffer.index(marker) + len(marker) + HEADER.size
            if len(buffer) < start:
                break
            number, size = HEADER.unpack_from(buffer, start - HEADER.size)
            if number != expected:
                return
            if len(buffer) < start + size:
                break
            payload = bytes(buffer[start : start + size])
            del buffer[: start + size]
            expected += 1
            yield payload


def _answer(functions: Mapping[str, Any], request: bytes) -> bytes:
    try:
        name, args, kwargs = pickle.loads(zlib.decompress(request))
        return encode(("value", functions[name](*args, **kwargs)))
    except OSError as error:
        # The error goes by its name, since the numbers differ between Linux and macOS.
        code = errno.errorcode.get(error.errno or 0)
        return encode(("os_error", (code, error.strerror or str(error), error.filename, error.filename2)))
    except Exception as error:
        return encode(("failure", f"{type(error).__name__}: {error}"))


def serve(sources: Mapping[str, str], marker: bytes, heartbeat_seconds: float) -> None:
    """Answer calls to the functions of these modules, in order. Empty frames show that the connection is alive."""
    functions = {}
    for name, source in sources.items():
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, name, "exec"), vars(module))
        functions.update({f"{name}.{key}": value for key, value in vars(module).items()})
    lock = threading.Lock()
    numbers = itertools.count()

    def send(payload: bytes) -> None:
        with lock:
            rest = memoryview(frame(marker, next(numbers), payload))
            while rest:
                rest = rest[os.write(1, rest) :]

    def send_heartbeats() -> None:
        while True:
            send(b"")
            time.sleep(heartbeat_seconds)

    threading.Thread(target=send_heartbeats, daemon=True).start()
    for request in read_frames(sys.stdin.buffer.read1, marker):  # type: ignore[union-attr]
        send(_answer(functions, request))
