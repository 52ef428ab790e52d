"""Fetching the sources of one deploy, and noting what its report must say of them."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clusterbench.config.keys.fetched import BASE, WORKTREE, FetchedSource, GitSource, UrlSource
from clusterbench.errors import ClusterbenchError, UsageError, some
from clusterbench.progress import Progress
from clusterbench.sources import archives, commits, downloads
from clusterbench.sources.repository import Commit, Repository
from clusterbench.sources.revisions import Revisions
from clusterbench.sources.tree import Member, Tree
from clusterbench.sources.worktree import Edits, Worktrees
from clusterbench.wording import printable


class Revision(NamedTuple):
    """What a git source has come to."""

    source: str
    commit: str
    edits: str  # a digest of the uncommitted changes, if there are any
    is_base: bool


class Fetcher:
    def __init__(self, progress: Progress, config_files: Collection[Path] = ()) -> None:
        self.versions: dict[str, str] = {}  # the commit or checksum of each source
        self.revisions: set[Revision] = set()
        self.warnings: list[str] = []
        self._progress, self._revisions = progress, Revisions(progress, self._warn)
        self._worktrees = Worktrees(config_files)
        self._pointers, self._contents = set[str](), set[str]()  # among the files of the compared revisions
        self._empty_submodules: set[frozenset[str]] = set()  # of each of those revisions

    def add(self, sources: Iterable[FetchedSource], tree: Tree, stack: contextlib.ExitStack) -> list[object]:
        """Add their files to the tree, where they can be read until `stack` closes. Returns what enters the id."""
        identity: list[object] = []
        for source in sources:
            with _naming_the_line_of(source):
                if isinstance(source, GitSource):
                    version, members = self._from_git(source, stack)
                else:
                    assert isinstance(source, UrlSource)
                    version, members = self._from_url(source, stack)
                for name, member in members.items():
                    tree.add(f"{source.into}/{name}", member)
            # One commit gives other files once a submodule or an LFS file is there.
            sizes = sorted((name, member.size) for name, member in members.items())
            identity.append([source.into, version, sizes])
        if links := tree.remove_outward_links():
            names = [f"{name} (to {link.target}, from {link.source})" for name, link in links.items()]
            self._warn(f"links that lead out of the working folder are left out: {some(names)}")
        return sorted(identity, key=repr)

    def _from_url(self, source: UrlSource, stack: contextlib.ExitStack) -> tuple[str, dict[str, Member]]:
        path = downloads.download(source, self._progress)
        self.versions[source.shown] = f"sha256 {source.sha256}"
        return source.sha256, archives.members_of(path, downloads.file_name(source), source.shown, stack)

    def _from_git(self, source: GitSource, stack: contextlib.ExitStack) -> tuple[str, dict[str, Member]]:
        repository, commit, rev, remark = self._revisions.of_source(source)
        described = f"{source.shown} at {rev or 'HEAD'}"
        committed, edits = self._with_submodules(source.git, repository, commit, described, stack), Edits()
        if rev in ("", WORKTREE):
            edits = self._worktrees.edits(repository, commit, committed, with_untracked=rev == WORKTREE)
        members = edits.applied_to(committed)
        if source.side:
            self._require_equal_lfs(source, members)
            self._require_equal_submodules(source, members)
        name = source.side.name if source.side else f"{source.shown} at {WORKTREE}" if edits.changed else described
        if name not in self.versions:
            self.revisions.add(Revision(source.shown, commit.hash, edits.digest, is_base=name == BASE))
            self._note(name, commit, remark, edits)
        version = f"{commit.hash}:{repository.git('rev-parse', '--show-prefix')}"
        return f"{version}:{edits.digest}" if edits.changed else version, members

    def _note(self, name: str, commit: Commit, remark: str, edits: Edits) -> None:
        remarks = [remark, edits.changed and f"with uncommitted changes to {some(list(edits.changed))}"]
        told = printable(commit.subject + "".join(f" ({each})" for each in remarks if each))
        self.versions[name] = f"{commit.hash} {told}"
        self._progress.say(f"Source: {name} is {commit.hash[:12]} {told}")
        if edits.left_out:
            self._progress.say(
                f"Untracked files are left out: {some(edits.left_out)}. To ship them, `git add` them, or set "
                f"`rev: {WORKTREE}`."
            )

    def _require_equal_lfs(self, source: GitSource, members: dict[str, Member]) -> None:
        """A clone has often fetched only the LFS files that it has checked out, and so not those of the base."""
        for name, member in members.items():
            (self._pointers if member.is_lfs_pointer else self._contents).add(name)
        if unequal := sorted(self._pointers & self._contents):
            raise UsageError(
                f"{source.shown}: one revision would get the content of {some(unequal)}, and the other only a Git LFS "
                "pointer; run `git lfs fetch --all` in a clone, and give `git` its folder"
            )

    def _require_equal_submodules(self, source: GitSource, members: dict[str, Member]) -> None:
        """A checkout lacks a submodule of the base that has since been moved or removed."""
        parents = {name.rpartition("/")[0] for name in members}
        filled = {str(folder) for parent in parents for folder in (Path(parent), *Path(parent).parents)}
        own = frozenset(name for name, member in members.items() if member.is_folder and name not in filled)
        if unequal := sorted({name for other in self._empty_submodules for name in own ^ other}):
            raise UsageError(
                f"{source.shown}: the submodule {some(unequal)} would arrive empty in only one revision; run `git "
                "submodule update --init`, or if it has been moved or removed, give `git` a URL, such as file:///..."
            )
        self._empty_submodules.add(own)

    def _with_submodules(
        self, location: str, repository: Repository, commit: Commit, source: str, stack: contextlib.ExitStack
    ) -> dict[str, Member]:
        """A checkout gives the submodules that are checked out in it. A remote repository's are fetched."""
        commits.fetch_missing(repository, commit, self._progress)
        files, is_local = commits.files_of(repository, commit, source, stack), os.path.isabs(location)
        pointers = [name for name, member in files.members.items() if member.is_lfs_pointer]
        if is_local:
            places = {path: f"{location}/{path}" for path in files.submodules if Path(location, path, ".git").exists()}
        else:
            places = commits.submodule_urls(repository, commit, location)
        for path, rev in files.submodules.items():
            if path in places:
                try:
                    inner = self._revisions.resolve(places[path], rev, is_submodule=not is_local)
                except ClusterbenchError as error:
                    remedy = "run `git fetch` in it" if is_local else "or clone the source, and give `git` its folder"
                    raise ClusterbenchError(f"{source} needs the submodule {path}: {error}; {remedy}") from None
                members = self._with_submodules(places[path], *inner, f"{path} in {source}", stack)
                files.members |= {f"{path}/{name}": member for name, member in members.items()}
        in_a_clone = "there" if is_local else "in a clone, and give `git` its folder"
        if absent := [path for path in files.submodules if path not in places]:
            self._warn(
                f"{source}: these submodules arrive empty: {some(absent)}; if you need them, run "
                f"`git submodule update --init --recursive --checkout` {in_a_clone}"
            )
        if pointers:
            self._warn(
                f"{source}: these Git LFS files arrive as pointers, without their content: "
                f"{some(pointers)}; if you need them, run `git lfs fetch --all` {in_a_clone}"
            )
        return files.members

    def _warn(self, message: str) -> None:
        message = message.encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
        if message not in self.warnings:
            self.warnings.append(message)


@contextlib.contextmanager
def _naming_the_line_of(source: FetchedSource) -> Iterator[None]:
    try:
        yield
    except ClusterbenchError as error:
        kind = UsageError if isinstance(error, UsageError) else ClusterbenchError
        raise kind(f"{source.origin}: files: {error}") from None
