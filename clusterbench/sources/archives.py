"""The members of a downloaded file: those of a tar or zip archive, or else the file itself."""

import calendar
import contextlib
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from clusterbench.errors import UsageError
from clusterbench.sources.tree import Limits, Member, inner_name

ARCHIVE_NAME = re.compile(r"(?i)\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2?|txz)$")
OTHER_ENDING = re.compile(r"(?i)\.(?!zip$)[a-z]\w*$")  # wheels, jars and many models are zips, to be used as they are
FROM_MACOS = re.compile(r"(^|/)(__MACOSX(/|$)|\._[^/]*$|\.DS_Store$)")
# zipfile raises RuntimeError for a password or a method of compression that it lacks.
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def members_of(path: Path, name: str, source: str, stack: contextlib.ExitStack) -> dict[str, Member]:
    """`name` is the file's in its URL. The members can be read until `stack` closes."""
    with _reporting_damage(source):
        if _is_tar(path):
            members = _tar_members(stack.enter_context(tarfile.open(path)), source)  # noqa: SIM115
        elif _first_bytes(path).startswith(b"PK\3\4") and not OTHER_ENDING.search(name):
            members = _zip_members(stack.enter_context(zipfile.ZipFile(path)), source)
        elif ARCHIVE_NAME.search(name):
            raise UsageError(f"{source} is named like an archive, but is empty, damaged or none at all; check the URL")
        else:
            return {name: _lone_file(path, source)}
    return _without_top_folder({name: each for name, each in members.items() if name and not FROM_MACOS.search(name)})


@contextlib.contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UsageError(f"{source} cannot be unpacked ({error}); use another copy of it") from None


def _is_tar(path: Path) -> bool:
    try:
        with tarfile.open(path) as tar:
            return tar.next() is not None  # any file that starts with zeros opens as an empty tar
    except DAMAGE:
        return False


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _lone_file(path: Path, source: str) -> Member:
    """A download has no mode, so a program is known by its first bytes."""
    is_program = _first_bytes(path).startswith((b"#!", b"\x7fELF"))
    return replace(Member.of_path(path), source=source, is_executable=is_program)


def _tar_members(tar: tarfile.TarFile, source: str) -> dict[str, Member]:
    def content(entry: tarfile.TarInfo) -> IO[bytes]:
        file = tar.extractfile(entry)
        assert file
        return file

    members: dict[str, Member] = {}
    limits = Limits(source)
    for entry in tar:
        name = inner_name(entry.name, source)
        if entry.isreg():
            member = Member(source, entry.mtime, partial(content, entry), entry.size, bool(entry.mode & 0o100))
        elif entry.isdir() or entry.issym():
            member = Member(source, entry.mtime, target=entry.linkname if entry.issym() else "")
        elif entry.islnk() and (linked := members.get(inner_name(entry.linkname, source))):
            member = linked
        else:
            kind = "a hard link to nothing in it" if entry.islnk() else "a device or a FIFO"
            raise UsageError(f"{source} holds {name!r}, which is {kind}; use another source")
        limits.count(member.size)
        members[name] = member  # as for tar itself, the last of a name counts
    return members


def _zip_members(archive: zipfile.ZipFile, source: str) -> dict[str, Member]:
    @contextlib.contextmanager
    def content(entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with _reporting_damage(source), archive.open(entry) as file:
            yield file

    members, limits = {}, Limits(source)
    for entry in archive.infolist():
        limits.count(entry.file_size)
        name, mode = entry.filename.replace("\\", "/"), entry.external_attr >> 16  # some Windows tools write \
        if entry.flag_bits & 1:
            raise UsageError(f"{source} needs a password; unpack it yourself, and list the folder under `files`")
        year, month, *rest = entry.date_time
        modified = calendar.timegm((year, min(max(month, 1), 12), *rest))  # a zip without times has the month 0
        if name.endswith("/"):
            member = Member(source, modified)
        elif stat.S_ISLNK(mode):
            with content(entry) as file:
                member = Member(source, modified, target=file.read(4095).decode(errors="surrogateescape"))
        else:
            member = Member(source, modified, partial(content, entry), entry.file_size, bool(mode & 0o100))
        members[inner_name(name, source)] = member
    return members


def _without_top_folder(members: dict[str, Member]) -> dict[str, Member]:
    tops = {name.partition("/")[0] for name in members}
    if len(tops) != 1 or any(top in members and not members[top].is_folder for top in tops):
        return members
    return {name.partition("/")[2]: member for name, member in members.items() if "/" in name}
