"""Read a file that `docker save` or `podman save` made, gzipped or not."""

import json
import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path

from isal import igzip, isal_zlib

from clusterbench.errors import UsageError
from clusterbench.images import identity
from clusterbench.images.archive.contents import ArchiveContents, BadArchive, damaged
from clusterbench.images.streams import Chunks, read_as_tar, read_chunks, with_progress
from clusterbench.node.format.image import Image
from clusterbench.progress import SILENT, Progress

_NOT_A_TAR = "it is not a tar, a gzipped tar or a .sif file; make one with `docker save`"


def describe(path: Path, progress: Progress) -> Image:
    with _open(path, progress) as tar:
        return identity.describe(ArchiveContents(tar).config)


def uncompressed_size(path: Path) -> int | None:
    return None if _is_gzipped(path) else path.stat().st_size


def repack(path: Path) -> Chunks:
    """Yield the archive as a plain tar with a manifest.json, since older engines and Apptainer read no other kind."""
    with _open(path, SILENT) as tar:
        contents = ArchiveContents(tar)
    replaced = {".", "manifest.json"} | (set() if contents.is_classic else {"index.json", "oci-layout"})
    with _open(path, SILENT) as tar:
        for member in tar:
            header = tarfile.TarInfo(posixpath.normpath(member.name))
            if header.name in replaced:
                continue
            header.type, header.mode, header.linkname = member.type, member.mode, member.linkname
            if member.isfile() and (file := tar.extractfile(member)):
                header.type, header.size = tarfile.REGTYPE, member.size
                yield from _member(header, read_chunks(file))
            else:
                yield header.tobuf()
    manifest = json.dumps([contents.manifest]).encode()
    header = tarfile.TarInfo("manifest.json")
    header.size = len(manifest)
    yield from _member(header, [manifest])
    yield bytes(2 * tarfile.BLOCKSIZE)  # Two empty blocks end a tar.


def _member(header: tarfile.TarInfo, data: Iterable[bytes]) -> Iterator[bytes]:
    yield header.tobuf()
    yield from data
    if padding := -header.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


@contextmanager
def _open(path: Path, progress: Progress) -> Iterator[tarfile.TarFile]:
    is_gzipped = _is_gzipped(path)
    try:
        with igzip.open(path) if is_gzipped else path.open("rb") as file:  # type: ignore[no-untyped-call]
            chunks = with_progress(read_chunks(file), progress, f"Reading {path.name}", None)
            try:
                # In a plain file, tarfile can seek past the layers instead of reading them.
                tar = read_as_tar(chunks) if is_gzipped else tarfile.TarFile(fileobj=file)
            except tarfile.ReadError as error:
                raise BadArchive(_NOT_A_TAR) from error
            yield tar
            if is_gzipped:
                for _ in chunks:  # gzip compares its checksum only at the end of the file.
                    pass
    except BadArchive as error:
        raise UsageError(f"{path}: {error}") from error
    except (tarfile.TarError, EOFError, BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise UsageError(f"{path}: {damaged(error)}") from error


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"
