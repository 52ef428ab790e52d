"""A git repository on this machine: the user's own, or the cache's copy of a remote one."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clusterbench.errors import ClusterbenchError, UsageError

# A git hook, and so a deploy that one starts, inherits these. They would beat the folder that the config names.
INHERITED = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
)  # fmt: skip
SETTINGS = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}


class GitFailed(ClusterbenchError):
    def __init__(self, repository: str, output: bytes) -> None:
        lines = [line for line in output.decode(errors="replace").splitlines() if line.strip()]
        self.cause = " ".join(line.removeprefix("fatal: ").strip() for line in lines[:4])
        super().__init__(f"{repository}: git failed ({self.cause}); check the repository with `git fsck`")


class Commit(NamedTuple):
    hash: str
    subject: str
    time: int  # when it was committed, in seconds since 1970


@dataclass(frozen=True)
class Repository:
    folder: Path  # it may be a subfolder of a checkout, and then only that part is shipped
    shown: str

    def start(self, *arguments: str, env: Mapping[str, str] = {}, **pipes: Any) -> "subprocess.Popen[bytes]":
        environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
        # Git 3 enters no bare repository that it comes upon, but this one is named. --git-dir would tell it so, and
        # also skip its check of the owner.
        named = ["-c", "safe.bareRepository=all"] if os.path.isfile(self.folder / "HEAD") else []
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *named, *arguments], env={**environment, **SETTINGS, **env}, **pipes
            )
        except FileNotFoundError:
            raise ClusterbenchError(f"{self.shown} needs git, which this machine lacks; install it") from None

    def git(self, *arguments: str, env: Mapping[str, str] = {}, stdin: str = "") -> str:
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self.start(*arguments, env=env, **pipes) as process:
            output, errors = process.communicate(stdin.encode())
        if process.returncode:
            raise GitFailed(self.shown, errors)
        return os.fsdecode(output).removesuffix("\n")

    def answer(self, *arguments: str) -> str | None:
        """The output, or None where git fails to say no."""
        try:
            return self.git(*arguments)
        except GitFailed:
            return None

    def log(self, *arguments: str) -> list[Commit]:
        lines = self.git("rev-list", "--encoding=UTF-8", "--format=%H %ct %s", *arguments, "--").split("\n")
        rows = [line.split(" ", 2) for line in lines if line and not line.startswith("commit ")]
        return [Commit(full, _blank_controls(subject), int(time or 0)) for full, time, subject in rows]

    def find(self, rev: str) -> Commit | None:
        if all(self.answer("show-ref", "--verify", f"refs/{kind}/{rev}") for kind in ("heads", "tags")):
            raise UsageError(f"'{rev}' is both a branch and a tag of {self.shown}; write heads/{rev} or tags/{rev}")
        found = None if rev.startswith(("-", "^")) else self.answer("rev-parse", "--verify", f"{rev}^{{commit}}")
        return self.log("--max-count=1", found)[0] if found else None

    def commit(self, rev: str) -> Commit:
        if found := self.find(rev):
            return found
        raise UsageError(f"{self.shown} has no commit '{rev}'; {self._remedy(rev)}")

    def _remedy(self, rev: str) -> str:
        if self.find(f"origin/{rev}"):
            return f"did you mean 'origin/{rev}'?"
        if len((self.answer("rev-parse", f"--disambiguate={rev}") or "").split()) > 1:
            return "several hashes start like that, so give more digits"
        if self.is_shallow:
            return f"it is a shallow clone, so run `{self.fetch_command(rev)}` there"
        if rev.partition("/")[0] in self.git("remote").split():
            return f"check its spelling, or run `{self.fetch_command(rev)}` there"
        if not self.git("rev-list", "--max-count=1", "--all"):
            return "it has no commits at all, so commit first"
        branches = self.git(
            "for-each-ref", "--count=5", "--sort=-committerdate", "--format=%(refname:short)", "refs/heads"
        )
        return "give a branch, a tag or a hash" + (
            f" (newest branches: {', '.join(branches.split())})" if branches else ""
        )

    def fetch_command(self, rev: str) -> str:
        """One that brings all history and every branch, since a clone in CI often follows only its own."""
        remotes = self.git("remote").split()
        remote = next((name for name in (rev.partition("/")[0], "origin", *remotes) if name in remotes), "origin")
        deepen = ["--unshallow"] if self.is_shallow else []
        return shlex.join(["git", "fetch", *deepen, "--tags", remote, f"+refs/heads/*:refs/remotes/{remote}/*"])

    def is_branch(self, rev: str) -> bool:
        name = self.answer("rev-parse", "--symbolic-full-name", rev) or ""
        return rev not in ("HEAD", "@") and name.startswith(("refs/heads/", "refs/remotes/"))

    @property
    def is_checkout(self) -> bool:
        return self.git("rev-parse", "--is-inside-work-tree") == "true"

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"


def local_repository(folder: str) -> Repository:
    repository = Repository(Path(folder), folder)
    try:
        repository.git("rev-parse", "--git-dir")
    except GitFailed as error:
        has_remedy = "safe.directory" in error.cause
        remedy = "" if has_remedy else "; correct the path, or list it under `files` without `git:`"
        raise UsageError(f"{folder} cannot be read as a git repository ({error.cause}){remedy}") from None
    return repository


def _blank_controls(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
