"""Recognise and describe a .sif file, which is Apptainer's image format."""

import hashlib
import struct
from collections.abc import Iterator
from pathlib import Path

from clusterbench.errors import UsageError
from clusterbench.images.identity import uname_spelling
from clusterbench.images.streams import read_chunks, with_progress
from clusterbench.node.format.image import Image
from clusterbench.progress import Progress

_MAGIC = b"SIF_MAGIC\0"
# Of the header, we read the magic, the code of the architecture, and the offset and size of the data.
_HEADER = struct.Struct("<32x10s3x2sx16x48xqq")
_ARCHITECTURES = ("386", "amd64", "arm", "arm64", "ppc64", "ppc64le", "mips", "mipsle", "mips64", "mips64le", "s390x")
_BY_CODE = {b"%02d" % code: name for code, name in enumerate((*_ARCHITECTURES, "riscv64"), start=1)}


def is_sif(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return path.suffix == ".sif" or file.read(42).endswith(_MAGIC)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; give a .sif file or a `docker save` archive") from error


def read(path: Path, progress: Progress, activity: str) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from with_progress(read_chunks(file), progress, activity, path.stat().st_size)


def describe(path: Path, progress: Progress) -> Image:
    with path.open("rb") as file:
        magic, code, data_offset, data_size = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
    if magic != _MAGIC:
        raise UsageError(f"{path}: this is not a SIF file; make one with `apptainer build`")
    if path.stat().st_size < max(_HEADER.size, data_offset + data_size):
        raise UsageError(f"{path}: the file is cut short; copy or build it again")
    digest = hashlib.sha256()
    for chunk in read(path, progress, f"Reading {path.name}"):
        digest.update(chunk)
    architecture = uname_spelling(_BY_CODE.get(code, ""))
    return Image(digest.hexdigest(), "", architecture, entry_point=["/.singularity.d/runscript"])
