"""Files through bare descriptors. Python's own file objects make twice the calls, which a shared file system feels."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from pathlib import Path


def read(path: str | Path, is_whole: Callable[[bytes], bool] = lambda data: False) -> bytes:
    """Where `is_whole` can tell, it saves the call that would find the file's end."""
    file, data = None, b""
    try:
        file = os.open(path, os.O_RDONLY)
        while not is_whole(data) and (more := os.read(file, (1 << 16) + 16 * len(data))):
            data += more
        return data
    except OSError as error:
        if error.errno == errno.ESTALE:  # NFS's word for a file that another machine has just deleted
            raise FileNotFoundError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        if file is not None:
            os.close(file)


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
