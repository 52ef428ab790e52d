"""How the files of a checkout differ from its commit.

Git only says where to look. `git add` or `git stash create` would do it all, but they write to the repository.
"""

import io
import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import IO

from clusterbench.config.own_output import is_own_output
from clusterbench.node.format.plan import digest
from clusterbench.sources.repository import Commit, Repository
from clusterbench.sources.tree import Limits, Member

# This filter would store each touched file in the repository. Without it, git reports that file, and we compare it.
WITHOUT_LFS = "-c", "filter.lfs.process=", "-c", "filter.lfs.clean=", "-c", "filter.lfs.required=false"
STATUS = "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none", "."


@dataclass
class Edits:
    changed: dict[str, Member | None] = field(default_factory=dict)  # None for a file that is gone
    left_out: list[str] = field(default_factory=list)  # untracked files

    def applied_to(self, committed: Mapping[str, Member]) -> dict[str, Member]:
        return {name: member for name, member in {**committed, **self.changed}.items() if member}

    @cached_property
    def digest(self) -> str:
        """Empty if nothing has changed."""
        versions = [
            (name, member and (member.is_executable, member.target, member.checksum()))
            for name, member in sorted(self.changed.items())
        ]
        return digest(ascii(versions).encode()) if versions else ""


class Worktrees:
    """Each is read once, and its edits are copied, so that a file which is saved during a deploy changes nothing."""

    def __init__(self, config_files: Collection[Path]) -> None:
        self._config_files = config_files
        self._is_output = cache(is_own_output)
        self._edits: dict[tuple[Path, bool], Edits] = {}

    def edits(
        self, repository: Repository, commit: Commit, committed: Mapping[str, Member], with_untracked: bool
    ) -> Edits:
        if (key := (repository.folder, with_untracked)) not in self._edits:
            self._edits[key] = self._compare(repository, commit, committed, with_untracked)
        return self._edits[key]

    @cached_property
    def _copies(self) -> IO[bytes]:
        """All in one file without a name, of which a killed deploy leaves nothing."""
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _compare(
        self, repository: Repository, commit: Commit, committed: Mapping[str, Member], with_untracked: bool
    ) -> Edits:
        edits, folder = Edits(), repository.folder
        tracked, untracked = dict[str, Member](), dict[str, Member]()
        limits = Limits(source := f"the working tree of {repository.shown}")
        for name, is_tracked in dict(sorted(self._candidates(repository, committed))).items():
            if Path(os.path.realpath(folder / name)) in self._config_files:
                continue
            before = committed.get(name)
            if not (is_tracked or before or with_untracked):
                edits.left_out.append(name)
                continue
            now = self._read(folder / name, source, limits)
            if now and not (before and before.is_same_as(now)):
                (tracked if is_tracked or before else untracked)[name] = edits.changed[name] = now
            elif before and not now and not (before.is_folder and (folder / name).is_dir()):
                edits.changed[name] = None
        # `make` must generate anew what was made from an edited file. An untracked file may be a product of any earlier
        # state, so it is older than all that git tracks.
        times = [commit.time, *(member.modified for member in committed.values())]
        edits.changed |= _dated_from(max(times) + 1, tracked) | _dated_from(min(times) - len(untracked), untracked)
        return edits

    def _candidates(self, repository: Repository, committed: Mapping[str, Member]) -> Iterator[tuple[str, bool]]:
        """The names that may differ, each with whether git tracks it."""
        folder, prefix = repository.folder, repository.git("rev-parse", "--show-prefix")
        for row in _rows(repository, *WITHOUT_LFS, *STATUS):
            name = row[3:].removeprefix(prefix).rstrip("/")
            if name in committed and committed[name].is_folder:  # a submodule, which may have lost files
                yield from ((each, True) for each in committed if each.startswith(f"{name}/"))
            yield from self._files_at(folder, name, is_tracked=not row.startswith("??"))
        for row in _rows(repository, "ls-files", "-v", "-z"):
            is_unwatched = row[0].islower() or row[0] == "S"  # marked assume-unchanged or skip-worktree
            if is_unwatched and os.path.lexists(folder / row[2:]):  # a sparse checkout deletes nothing
                yield row[2:], True

    def _files_at(self, folder: Path, name: str, is_tracked: bool) -> Iterator[tuple[str, bool]]:
        """The name itself, and all files of a repository that lies there. None of a run or a report."""
        path = folder / name
        if any(self._is_output(folder / part) for part in [Path(name), *Path(name).parents[:-1]]):
            return
        yield name, is_tracked
        if os.path.exists(path / ".git") and not path.is_symlink():
            for row in _rows(Repository(path, str(path)), "ls-files", "-t", "-z", "-co", "--exclude-standard"):
                yield from self._files_at(folder, f"{name}/{row[2:].rstrip('/')}", is_tracked and row[0] != "?")

    def _read(self, path: Path, source: str, limits: Limits) -> Member | None:
        """None unless a file or link is there. As for git, nothing lies below a link."""
        if not os.path.lexists(path) or os.path.realpath(path.parent) != str(path.parent):
            return None
        status = path.lstat()
        limits.count(status.st_size)
        if stat.S_ISLNK(status.st_mode):
            return Member(source, status.st_mtime, target=os.readlink(path))
        if not stat.S_ISREG(status.st_mode):
            return None
        start = self._copies.seek(0, os.SEEK_END)
        with path.open("rb") as file:
            shutil.copyfileobj(file, self._copies)
        size, is_executable = self._copies.tell() - start, bool(status.st_mode & stat.S_IXUSR)
        return Member(source, status.st_mtime, partial(self._open_copy, start, size), size, is_executable)

    def _open_copy(self, start: int, size: int) -> IO[bytes]:
        self._copies.seek(start)
        return io.BytesIO(self._copies.read(size))


def _dated_from(first: float, members: Mapping[str, Member]) -> dict[str, Member]:
    """In the order of their own times, a second apart."""
    places = {time: place for place, time in enumerate(sorted({each.modified for each in members.values()}))}
    return {name: replace(each, modified=first + places[each.modified]) for name, each in members.items()}


def _rows(repository: Repository, *arguments: str) -> list[str]:
    return repository.git(*arguments).split("\0")[:-1]
