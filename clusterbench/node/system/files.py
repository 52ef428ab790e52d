"""Files through bare descriptors. Python's own file objects make twice the calls, which a shared file system feels."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path


def read(path: str | Path, is_whole: Callable[[bytes], bool] = lambda data: False) -> bytes:
    """Where `is_whole` can tell, it saves the call that would find the file's end."""
    file, data = os.open(path, os.O_RDONLY), b""
    try:
        while not is_whole(data) and (more := os.read(file, (1 << 16) + 16 * len(data))):
            data += more
        return data
    finally:
        os.close(file)


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
