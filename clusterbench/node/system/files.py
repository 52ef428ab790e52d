"""Files through bare descriptors. Python's own file objects make twice the calls, which a shared file system feels."""

from __future__ import annotations

import os
from pathlib import Path


def read(path: str | Path) -> bytes:
    file = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(file, 1 << 16), b""))
    finally:
        os.close(file)


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
