"""The loop that answers calls at the far end, and the frames that both ends speak.

This file is sent there, so it stands alone and keeps to Python 3.7.
"""

from __future__ import annotations

import errno
import io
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

HEADER = struct.Struct(">QQ")  # the frame's number and size


class _BuiltInsOnly(pickle.Unpickler):
    # With no way to name a class or a function, a pickle cannot run code.
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"{module}.{name} is not a built-in value")


def encode(value: object, level: int = 1) -> bytes:
    return zlib.compress(pickle.dumps(value, protocol=4), level)


def decode(payload: bytes) -> Any:
    return _BuiltInsOnly(io.BytesIO(zlib.decompress(payload))).load()


def frame(marker: bytes, number: int, payload: bytes) -> bytes:
    return marker + HEADER.pack(number, len(payload)) + payload


def payloads(receive: Callable[[int], bytes], marker: bytes) -> Iterator[bytes]:
    """What the frames hold, until the stream ends or one is missing. Anything between frames is skipped."""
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
        # By name, since the numbers differ between Linux and macOS.
        code = errno.errorcode.get(error.errno or 0)
        return encode(("os_error", (code, error.strerror or str(error), error.filename, error.filename2)))
    except Exception as error:
        return encode(("failure", f"{type(error).__name__}: {error}"))


def serve(sources: Mapping[str, str], marker: bytes, heartbeat: float) -> None:
    """Answer calls to the functions of these modules, in order. Empty frames show that the line is alive."""
    functions = {}
    for name, source in sources.items():
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, name, "exec"), vars(module))
        functions.update({f"{name}.{key}": value for key, value in vars(module).items()})
    lock = threading.Lock()
    sent = 0

    def send(payload: bytes) -> None:
        nonlocal sent
        with lock:
            rest = memoryview(frame(marker, sent, payload))
            sent += 1
            while rest:
                rest = rest[os.write(1, rest) :]

    def beat() -> None:
        while True:
            send(b"")
            time.sleep(heartbeat)

    threading.Thread(target=beat, daemon=True).start()
    for request in payloads(sys.stdin.buffer.read1, marker):  # type: ignore[union-attr]
        send(_answer(functions, request))
