"""The files of a commit, read from git's objects.

`git archive` would not do: it drops what is marked `export-ignore`, as benchmarks often are, and its result depends on
the user's git settings.
"""

import contextlib
import io
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.progress import Progress
from clusterbench.sources.repository import Commit, GitFailed, Repository
from clusterbench.sources.tree import Limits, Member
from clusterbench.wording import counted

SUBMODULE, LINK, EXECUTABLE = "160000", "120000", "100755"
LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")
LFS_POINTER_SIZES = range(120, 150)


@dataclass
class CommitFiles:
    members: dict[str, Member] = field(default_factory=dict)
    submodules: dict[str, str] = field(default_factory=dict)  # the commit of each path


def fetch_missing(repository: Repository, commit: Commit, progress: Progress) -> None:
    """What a partial clone lacks of the commit, all at once. Git would open a connection for each file."""
    settings = repository.answer("config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$") or ""
    if not (remote := re.search(r"^remote\.(.*)\.promisor true|^extensions\S+ (.*)", settings, re.MULTILINE)):
        return
    options = (
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--recurse-submodules=no",
        "--filter=blob:none",
        "--stdin",
    )
    try:
        rows = repository.git("ls-tree", "-r", commit.hash)  # without sizes, this needs no file
        objects = repository.git("rev-list", "--objects", "--no-walk", "--missing=print", commit.hash)
        absent = set(re.findall(r"^\?(\w+)", objects, re.MULTILINE))
        if wanted := absent.intersection(re.findall(r"^\d+ blob (\w+)", rows, re.MULTILINE)):
            progress.say(f"Fetching {counted(len(wanted), 'file')} into the partial clone {repository.shown}")
            fetch = "-c", "fetch.negotiationAlgorithm=noop", "fetch", *options, "--", remote[1] or remote[2]
            repository.git(*fetch, stdin="".join(f"{blob}\n" for blob in wanted))
    except GitFailed as error:
        raise ClusterbenchError(
            f"{repository.shown} is a partial clone, and cannot fetch the files of {commit.hash[:12]} ({error.cause}); "
            "check your login and this machine's network, or use a full clone"
        ) from None


def files_of(repository: Repository, commit: Commit, source: str, stack: contextlib.ExitStack) -> CommitFiles:
    """All have the commit's time, so that `make` takes a committed `configure` for up to date."""
    found, limits = CommitFiles(), Limits(source)
    blobs = stack.enter_context(contextlib.closing(_Blobs(repository)))
    lfs_store = repository.folder / repository.git("rev-parse", "--git-common-dir") / "lfs/objects"
    for row in filter(None, repository.git("ls-tree", "-r", "-z", "--long", commit.hash).split("\0")):
        details, name = row.split("\t", 1)
        mode, _, blob, size = details.split()
        if mode == SUBMODULE:
            member, found.submodules[name] = Member(source, commit.time), blob
        elif not size.isdecimal():
            raise blobs.missing()
        elif mode == LINK:
            member = Member(source, commit.time, target=os.fsdecode(blobs.read(blob)))
        else:
            member = Member(source, commit.time, partial(blobs.open, blob), int(size), mode == EXECUTABLE)
            if member.size in LFS_POINTER_SIZES and (pointer := LFS_POINTER.fullmatch(blobs.read(blob))):
                if stored := _lfs_content(lfs_store, pointer[1].decode(), int(pointer[2])):
                    member = replace(member, content=stored.content, size=stored.size)
                else:
                    member = replace(member, is_lfs_pointer=True)
        limits.count(member.size)
        found.members[name] = member
    if not found.members and (part := repository.git("rev-parse", "--show-prefix")):
        raise UsageError(f"{source} has no folder {part}; commit it, or name another folder or `rev`")
    return found


def _lfs_content(store: Path, checksum: str, size: int) -> Member | None:
    path = store / checksum[:2] / checksum[2:4] / checksum
    return Member.of_path(path) if path.is_file() and path.stat().st_size == size else None


def submodule_urls(repository: Repository, commit: Commit, url: str) -> dict[str, str]:
    """By path, as the commit's .gitmodules has them. Those with `update = none` are left out, as git leaves them."""
    listing = repository.answer("config", "--blob", f"{commit.hash}:.gitmodules", "--list", "-z") or ""
    settings = dict(row.partition("\n")[::2] for row in listing.split("\0"))
    names = [key.removesuffix(".url") for key in settings if key.endswith(".url")]
    return {
        settings[f"{name}.path"]: _joined(url, settings[f"{name}.url"])
        for name in names
        if f"{name}.path" in settings and settings.get(f"{name}.update") != "none"
    }


def _joined(base: str, url: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    scheme_and_host = re.match(r"[^:]*://[^/]*|[^:]*:|", base)
    assert scheme_and_host
    return scheme_and_host[0] + os.path.normpath(os.path.join(base[scheme_and_host.end() :], url))


class _Blobs:
    """One git process that gives file after file."""

    def __init__(self, repository: Repository) -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._repository, self._process = repository, repository.start("cat-file", "--batch", **pipes)

    def read(self, blob: str) -> bytes:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        requests.write(f"{blob}\n".encode())
        requests.flush()
        header = replies.readline().split()
        if len(header) != 3 or len(content := replies.read(int(header[2]))) < int(header[2]):
            raise self.missing()
        replies.readline()
        return content

    @contextlib.contextmanager
    def open(self, blob: str) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self.read(blob))

    def missing(self) -> ClusterbenchError:
        return ClusterbenchError(
            f"{self._repository.shown} lacks files of the commit; run `git fsck` in {self._repository.folder}, or "
            "clone it anew"
        )

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
