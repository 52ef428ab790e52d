"""Files through bare descriptors. Python's own file objects make twice the calls, which a shared file system feels."""

from __future__ import annotations

import os
from pathlib import Path


def read(path: str | Path) -> bytes:
    file, data = os.open(path, os.O_RDONLY), b""
    try:
        while more := os.read(file, (1 << 16) + 16 * len(data)):
            data += more
        return data
    finally:
        os.close(file)


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
