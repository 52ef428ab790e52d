"""The host's side of uploads and downloads, which move one block in each call.

This file is sent to the host, so it imports nothing of ours and keeps to Python 3.7.
"""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import stat
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

BLOCK = 1 << 20
_MISSING_FILE_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.ESTALE, errno.ELOOP)
_downloads: dict[str, Iterator[tuple[str, int, bytes | None]]] = {}


def size(path: str) -> int | None:
    return os.path.getsize(path) if os.path.exists(path) else None


def open_partial(partial: str) -> int:
    """Create the partial file if need be, and return how many bytes an earlier upload left in it."""
    os.makedirs(os.path.dirname(partial) or ".", exist_ok=True)
    with open(partial, "ab") as file:
        return file.tell()


def write_block(partial: str, offset: int, data: bytes) -> None:
    # A block from a dropped connection may arrive late. Written at its offset, it only repeats the same bytes.
    with open(partial, "r+b") as file:
        if file.seek(0, os.SEEK_END) < offset:
            raise OSError(errno.EIO, "an earlier block was not written", partial)
        file.seek(offset)
        file.write(data)


def publish(partial: str, destination: str, partial_prefix: str) -> None:
    """Rename the partial file, and remove any that unfinished uploads to the same destination have left."""
    with open(partial, "r+b") as file:
        os.fsync(file.fileno())  # A full disk may not be reported until this call.
    os.replace(partial, destination)
    for stale in glob.glob(glob.escape(partial_prefix) + "*.part"):
        with contextlib.suppress(OSError):
            os.unlink(stale)


def next_chunks(
    download_id: str, folder: str, parts: Sequence[str], only: Sequence[str]
) -> list[tuple[str, int, bytes | None]]:
    """Return a download's next block as (name, offset, data), or nothing at its end. A folder's data is None."""
    walk = _downloads.setdefault(download_id, (chunk for part in parts for chunk in _walk(folder, part, only, ())))
    chunks, total = [], 0
    for name, offset, data in walk:
        chunks.append((name, offset, data))
        total += len(name) + len(data or b"")
        if total >= BLOCK:
            break
    return chunks


def _walk(
    folder: str, name: str, only: Sequence[str], parents: tuple[tuple[int, int], ...]
) -> Iterator[tuple[str, int, bytes | None]]:
    path = os.path.join(folder, name)
    try:
        status = os.stat(path)
        identity = (status.st_dev, status.st_ino)
        if stat.S_ISDIR(status.st_mode) and identity not in parents:  # A link may point to its own parent.
            entries = sorted(os.listdir(path))
            yield name, 0, None
            for entry in entries:
                yield from _walk(folder, os.path.join(name, entry), only, (*parents, identity))
        elif stat.S_ISREG(status.st_mode) and any(fnmatchcase(name, pattern) for pattern in only):
            yield from _file_chunks(path, name)
    except OSError as error:
        if error.errno not in _MISSING_FILE_ERRORS:
            raise


def _file_chunks(path: str, name: str) -> Iterator[tuple[str, int, bytes]]:
    with open(path, "rb") as file:
        end = os.fstat(file.fileno()).st_size  # A file that is still growing is sent only up to this size.
        for offset in range(0, max(end, 1), BLOCK):
            wanted = min(BLOCK, end - offset)
            try:
                data = file.read(wanted)
            except OSError as error:  # As EIO, it cannot be taken for a deleted file and skipped, half sent.
                raise OSError(errno.EIO, error.strerror, path) from error
            yield name, offset, data
            if len(data) < wanted:
                return
