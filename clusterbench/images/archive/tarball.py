"""Read an archive that the user made."""

import json
import posixpath
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import IO, cast

from clusterbench.errors import UsageError
from clusterbench.images import identity
from clusterbench.images.archive.contents import BadArchive, Contents, damaged
from clusterbench.images.streams import Chunks, ForwardFile, counted, read_chunks
from clusterbench.node.image import Image
from clusterbench.progress import SILENT, Progress


def describe(path: Path, progress: Progress) -> Image:
    with _open(path, progress) as tar:
        return identity.describe(Contents(tar).config)


def plain_size(path: Path) -> int | None:
    """Of the tar, unless it is gzipped."""
    return None if _is_gzipped(path) else path.stat().st_size


def repack(path: Path) -> Chunks:
    """The archive as a plain tar with a manifest.json, which is all that older engines and Apptainer look for."""
    with _open(path, SILENT) as tar:
        contents = Contents(tar)
    replaced = {".", "manifest.json"} | (set() if contents.is_classic else {"index.json", "oci-layout"})
    with _open(path, SILENT) as tar:
        for member in tar:
            name = posixpath.normpath(member.name)
            if name in replaced:
                continue
            header = tarfile.TarInfo(name)
            header.type, header.mode, header.linkname = member.type, member.mode, member.linkname
            if member.isfile() and (file := tar.extractfile(member)):
                header.type, header.size = tarfile.REGTYPE, member.size
                yield from _member(header, read_chunks(file))
            else:
                yield from _member(header, iter(()))
    manifest = json.dumps([contents.manifest]).encode()
    header = tarfile.TarInfo("manifest.json")
    header.size = len(manifest)
    yield from _member(header, iter([manifest]))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(header: tarfile.TarInfo, data: Iterator[bytes]) -> Iterator[bytes]:
    yield header.tobuf()
    yield from data
    if padding := -header.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


@contextmanager
def _open(path: Path, progress: Progress) -> Iterator[tarfile.TarFile]:
    from isal import igzip, isal_zlib

    try:
        with path.open("rb") as file:
            source: IO[bytes] = file
            chunks: Iterator[bytes] = iter(())
            if _is_gzipped(path):
                plain = cast(IO[bytes], igzip.IGzipFile(fileobj=file))  # type: ignore[no-untyped-call]
                chunks = counted(read_chunks(plain), progress, f"Reading {path.name}", None)
                source = cast(IO[bytes], ForwardFile(chunks))
            with _as_tar(source) as tar:
                yield tar
            for _ in chunks:  # gzip's checksum comes last
                pass
    except BadArchive as error:
        raise UsageError(f"{path}: {error}") from error
    except (tarfile.TarError, EOFError, BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise UsageError(f"{path}: {damaged(error)}") from error


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _as_tar(file: IO[bytes]) -> tarfile.TarFile:
    try:
        return tarfile.TarFile(fileobj=file)
    except tarfile.ReadError as error:
        raise BadArchive("it is not a tar, a gzipped tar or a .sif file; make one with `docker save`") from error
