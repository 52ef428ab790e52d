"""The far end's half of moving large files, a block to a call.

This file is sent there, so it stands alone and keeps to Python 3.7.
"""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import stat
from collections.abc import Iterator, Sequence

BLOCK = 1 << 20
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ESTALE, errno.ELOOP)
_walks: dict[str, Iterator[tuple[str, int, bytes | None]]] = {}


def size(path: str) -> int | None:
    return os.path.getsize(path) if os.path.exists(path) else None


def open_draft(draft: str) -> int:
    """How much of the draft an earlier upload left."""
    os.makedirs(os.path.dirname(draft) or ".", exist_ok=True)
    with open(draft, "ab") as file:
        return file.tell()


def write_block(draft: str, offset: int, data: bytes) -> None:
    # At an offset, so that a late block from a dropped connection only writes the same bytes again.
    with open(draft, "r+b") as file:
        if file.seek(0, os.SEEK_END) < offset:
            raise OSError(errno.EIO, "an earlier block was not written", draft)
        file.seek(offset)
        file.write(data)


def publish(draft: str, destination: str, draft_prefix: str) -> None:
    """Rename the draft, and remove what uploads of other content to the same place have left."""
    with open(draft, "r+b") as file:
        os.fsync(file.fileno())  # a full disk may show only here
    os.replace(draft, destination)
    for stale in glob.glob(glob.escape(draft_prefix) + "*.part"):
        with contextlib.suppress(OSError):
            os.unlink(stale)


def next_pieces(token: str, folder: str, parts: Sequence[str]) -> list[tuple[str, int, bytes | None]]:
    """The next block of the walk named `token`: names, offsets and data (None for a folder). Empty at its end."""
    walk = _walks.setdefault(token, (piece for part in parts for piece in _pieces(folder, part, ())))
    pieces, total = [], 0
    for name, offset, data in walk:
        pieces.append((name, offset, data))
        total += len(name) + len(data or b"")
        if total >= BLOCK:
            break
    return pieces


def _pieces(folder: str, name: str, parents: tuple[tuple[int, int], ...]) -> Iterator[tuple[str, int, bytes | None]]:
    path = os.path.join(folder, name)
    try:
        status = os.stat(path)
        identity = (status.st_dev, status.st_ino)
        if stat.S_ISDIR(status.st_mode) and identity not in parents:  # a link may lead in a circle
            entries = sorted(os.listdir(path))
            yield name, 0, None
            for entry in entries:
                yield from _pieces(folder, os.path.join(name, entry), (*parents, identity))
        elif stat.S_ISREG(status.st_mode):
            yield from _blocks(path, name)
    except OSError as error:
        if error.errno not in _GONE:
            raise


def _blocks(path: str, name: str) -> Iterator[tuple[str, int, bytes]]:
    with open(path, "rb") as file:
        end = os.fstat(file.fileno()).st_size  # a growing file is taken as it is now
        for offset in range(0, max(end, 1), BLOCK):
            wanted = min(BLOCK, end - offset)
            try:
                data = file.read(wanted)
            except OSError as error:  # half a file must not pass for a whole one, nor for one that has gone
                raise OSError(errno.EIO, error.strerror, path) from error
            yield name, offset, data
            if len(data) < wanted:
                return
