"""Fetching the sources of one deploy, and noting what its report must say of them."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from clusterbench.config.keys.fetched import FetchedSource, GitSource, UrlSource
from clusterbench.config.own_output import is_own_output
from clusterbench.errors import ClusterbenchError, UsageError, some
from clusterbench.progress import Progress
from clusterbench.sources import archives, commits, downloads
from clusterbench.sources.repository import Commit, Repository
from clusterbench.sources.revisions import Revisions
from clusterbench.sources.tree import Member, Tree


class Fetcher:
    def __init__(self, progress: Progress) -> None:
        self.versions: dict[str, str] = {}  # the commit or checksum of each source
        self.commits: set[tuple[str, str]] = set()  # each git source, with its commit
        self.warnings: list[str] = []
        self._progress, self._revisions = progress, Revisions(progress, self._warn)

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
        repository, commit = self._revisions.resolve(source.git, source.rev)
        if (name := f"{source.shown} at {source.rev}") not in self.versions:
            self.versions[name] = f"{commit.hash} {commit.subject}"
            self.commits.add((source.shown, commit.hash))
            self._progress.say(f"Source: {name} is {commit.hash[:12]} {commit.subject}")
            self._note_uncommitted(source, repository, commit)
        version = f"{commit.hash}:{repository.git('rev-parse', '--show-prefix')}"
        return version, self._with_submodules(source.git, repository, commit, name, stack)

    def _with_submodules(
        self, location: str, repository: Repository, commit: Commit, source: str, stack: contextlib.ExitStack
    ) -> dict[str, Member]:
        """A checkout gives the submodules that are checked out in it. A remote repository's are fetched."""
        commits.fetch_missing(repository, commit, self._progress)
        files, is_local = commits.files_of(repository, commit, source, stack), os.path.isabs(location)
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
        if files.lfs_pointers:
            self._warn(
                f"{source}: these Git LFS files arrive as pointers, without their content: "
                f"{some(files.lfs_pointers)}; if you need them, run `git lfs fetch --all` {in_a_clone}"
            )
        return files.members

    def _note_uncommitted(self, source: GitSource, repository: Repository, commit: Commit) -> None:
        config = (source.origin.folder / Path(source.origin.label).name).resolve()  # it counts as it is now

        def names(paths: list[Path]) -> list[str]:
            return [os.path.relpath(path, source.git) for path in paths if path != config and not is_own_output(path)]

        changed, untracked = map(names, repository.uncommitted(commit))
        if changed:
            self._warn(
                f"{source.shown}: uncommitted changes are left out ({some(changed)}); commit them to measure them"
            )
        if untracked:
            self._progress.say(f"Untracked files of {source.shown} are not in the commit: {some(untracked)}")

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
