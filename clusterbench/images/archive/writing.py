"""Write an exported image. The file gets its final name only once it is whole, checked and on disk."""

import gzip
import hashlib
import os
import secrets
import socket
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from isal import igzip

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.images import identity
from clusterbench.images.archive.contents import ArchiveContents, BadArchive, damaged
from clusterbench.images.streams import read_as_tar
from clusterbench.node.format.image import Image


class _HashingFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.digest = hashlib.sha256()

    def write(self, data: bytes) -> int:
        self.digest.update(data)
        return self._file.write(data)

    def flush(self) -> None:
        self._file.flush()


def compress(tar: Iterator[bytes], target: Path, image: Image, *, small: bool, hash_layers: bool) -> str:
    """Gzip the tar and return the file's checksum. An engine streams the tar only once, so it is checked on the way."""
    with _published(target) as file, _gzip_writer(file, small) as compressor:
        passing = _tee(tar, compressor.write)
        try:
            with read_as_tar(passing) as members:
                contents = ArchiveContents(members, hash_layers=hash_layers)
        except (BadArchive, tarfile.TarError) as error:
            problem = error if isinstance(error, BadArchive) else damaged(error)
            raise ClusterbenchError(f"{image.source}: {problem}") from error
        for _ in passing:  # tarfile stops at the last member, but the padding after it must be written too.
            pass
        _check_unchanged(image, identity.describe(contents.config).digest)
    return file.digest.hexdigest()


def copy(chunks: Iterator[bytes], target: Path, image: Image) -> str:
    """Copy a .sif file and return its checksum, which for such a file is also the image's digest."""
    with _published(target) as file:
        for chunk in chunks:
            file.write(chunk)
        _check_unchanged(image, file.digest.hexdigest())
    return image.digest


def _check_unchanged(image: Image, digest: str) -> None:
    if digest != image.digest:
        raise ClusterbenchError(f"{image.source}: the image changed while it was exported; deploy again")


def _tee(chunks: Iterator[bytes], write: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        write(chunk)  # mgzip compresses this later and makes no copy, so it must never be a reused buffer.
        yield chunk


def _gzip_writer(file: Any, small: bool) -> Any:
    if not small:
        return igzip.IGzipFile(fileobj=file, mode="wb", compresslevel=2, mtime=0)  # type: ignore[no-untyped-call]
    try:
        from mgzip import MultiGzipFile
    except ImportError:  # mgzip imports private names of gzip, which a newer Python may lack.
        return gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6, mtime=0)
    # mgzip's defaults, a block of 100 MB for each CPU, would exhaust a login node.
    threads = min(8, os.cpu_count() or 1)
    return MultiGzipFile(fileobj=file, mode="wb", compresslevel=6, mtime=0, thread=threads, blocksize=2 << 20)


@contextmanager
def _published(target: Path) -> Iterator[_HashingFile]:
    """Yield a draft file. If the block succeeds, the draft becomes `target`, with a checksum file beside it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f".{socket.gethostname()}.{os.getpid()}.{secrets.token_hex(4)}.draft")
    checksum = target.with_name(f"{target.name}.sha256")
    try:
        with draft.open("xb") as file:
            hashing = _HashingFile(file)
            yield hashing
            file.flush()
            os.fsync(file.fileno())
        checksum.unlink(missing_ok=True)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    operations.write({str(checksum): f"{hashing.digest.hexdigest()}  {target.name}\n".encode()})
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Some file systems cannot sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Keep only the drafts of live processes here. A writer on another machine then fails, but publishes nothing."""
    for draft in folder.glob(".*.*.*.draft"):
        host, process, *_ = draft.name[1:].rsplit(".", 3)
        if not (host == socket.gethostname() and _is_alive(process)):
            draft.unlink(missing_ok=True)


def _is_alive(process: str) -> bool:
    try:
        os.kill(int(process), 0)
    except (OSError, ValueError):
        return False
    return True
