"""The files that a working folder is to get, as a list that is checked and then written as one tar.

A source is never unpacked on the deploying machine, so no name in it can touch a file there. The nodes do unpack the
tar, so a tree takes no name that leaves it or that lies below a link.
"""

import contextlib
import hashlib
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from clusterbench.errors import UsageError

MAX_BYTES = 16 * 2**30
MAX_MEMBERS = 500_000
MAX_LINK_STEPS = 40  # as in Linux
EARLIEST_TIME = 315_619_200  # early in 1980: zip, and so the build of a wheel, refuses older files

Content = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True, eq=False, slots=True)
class Member:
    """A file if it has `content`, a symbolic link if it has a `target`, and otherwise a folder."""

    source: str  # for messages
    modified: float
    content: Content | None = None
    size: int = 0
    is_executable: bool = False
    target: str = ""
    is_lfs_pointer: bool = False  # it stands for a file that this machine lacks

    @classmethod
    def of_path(cls, path: Path) -> "Member":
        status = path.stat()
        if path.is_dir():
            return cls(str(path), status.st_mtime)
        return cls(str(path), status.st_mtime, lambda: path.open("rb"), status.st_size, bool(status.st_mode & 0o100))

    @property
    def is_folder(self) -> bool:
        return not (self.content or self.target)

    def is_same_as(self, other: "Member") -> bool:
        def outline(member: Member) -> tuple[object, ...]:
            return member.is_folder, member.size, member.is_executable, member.target

        return outline(self) == outline(other) and self.checksum() == other.checksum()

    def checksum(self) -> bytes:
        checksum = hashlib.sha256()
        if self.content:
            with self.content() as file:
                while block := file.read(2**20):
                    checksum.update(block)
        return checksum.digest()


class Limits:
    """Counts what one source holds, by the sizes that it declares, before any of it is read."""

    def __init__(self, source: str) -> None:
        self._source, self._members, self._bytes = source, 0, 0

    def count(self, size: int, members: int = 1) -> None:
        self._members += members
        self._bytes += size
        if self._members > MAX_MEMBERS or self._bytes > MAX_BYTES:
            excess = f"{MAX_MEMBERS:,} files" if self._members > MAX_MEMBERS else f"{MAX_BYTES / 2**30:g} GiB"
            raise UsageError(
                f"{self._source} holds over {excess}, which is too much to copy for each measurement; put it on the "
                "cluster yourself, and name its path in `command` or `mounts`"
            )


def inner_name(name: str, source: str) -> str:
    """Without `./` and doubled slashes. The top folder's is empty."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise UsageError(f"{source} holds {name!r}, which would land outside the working folder; use another source")
    if "\0" in name or len(name) > 2048 or any(len(part.encode(errors="surrogateescape")) > 255 for part in parts):
        raise UsageError(f"{source} holds {name[:100]!r}, which no file can be called; use another source")
    return "/".join(parts)


class Tree:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}  # a folder comes before what it holds

    def add(self, name: str, member: Member) -> None:
        """Folders are merged, and the very same file may come twice."""
        parts = inner_name(name, member.source).split("/")
        for depth in range(1, len(parts)):
            self._place("/".join(parts[:depth]), Member(member.source, member.modified))
        if parts != [""]:
            self._place("/".join(parts), member)

    def _place(self, name: str, member: Member) -> None:
        first = self.members.setdefault(name, member)
        if first is member or (first.is_folder and member.is_folder):
            return
        if first.source == member.source and first.is_folder != member.is_folder:
            raise UsageError(f"{member.source} holds {name!r} as a folder and as a file or link; use another source")
        if not first.is_same_as(member):
            raise UsageError(
                f"{first.source} and {member.source} both bring {name!r}, and differ; give one of them "
                "`into: FOLDER`, or leave one out"
            )

    def remove_outward_links(self) -> dict[str, Member]:
        """Returns them. What they lead to is not shipped, and would be in no id."""
        outward = {name: link for name, link in self.members.items() if link.target and not self._stays_inside(name)}
        for name in outward:
            del self.members[name]
        return outward

    def _stays_inside(self, link: str) -> bool:
        here: list[str] = []
        ahead, steps = link.split("/"), 0
        while ahead:
            part = ahead.pop(0)
            member = self.members.get("/".join([*here, part]))
            if member and member.target:
                ahead, steps = member.target.split("/") + ahead, steps + 1
                if member.target.startswith("/") or "\0" in member.target or steps > MAX_LINK_STEPS:
                    return False
            elif part == "..":
                if not here:
                    return False
                here.pop()
            elif part not in ("", "."):
                here.append(part)
        return True

    def write(self, file: IO[bytes]) -> None:
        """In the order of adding, since a compressed archive is quick to read only from front to back."""
        now, first_names = time.time(), dict[Member, str]()
        with tarfile.open(fileobj=file, mode="w") as tar:
            for name, member in self.members.items():
                header = tarfile.TarInfo(name)
                header.mode = 0o755 if member.is_folder or member.is_executable else 0o644
                # `make` goes by these times, and rebuilds for ever from a file that lies in the future.
                header.mtime = max(EARLIEST_TIME, min(member.modified, now))
                if not member.content:
                    header.type, header.linkname = tarfile.SYMTYPE if member.target else tarfile.DIRTYPE, member.target
                    tar.addfile(header)
                elif first_names.setdefault(member, name) != name:
                    header.type, header.linkname = tarfile.LNKTYPE, first_names[member]
                    tar.addfile(header)
                else:
                    header.size = member.size
                    with member.content() as content:
                        tar.addfile(header, content)
