"""From a repository's name and a revision to a commit."""

import os
from collections.abc import Callable
from typing import NamedTuple

from clusterbench.config.keys.fetched import BASE, WORKTREE, GitSource
from clusterbench.errors import UsageError
from clusterbench.progress import SILENT, Progress
from clusterbench.sources.remotes import Remote
from clusterbench.sources.repository import Commit, Repository, local_repository


class Resolved(NamedTuple):
    repository: Repository
    commit: Commit
    rev: str  # WORKTREE if a checkout's edits and new files go on top of the commit, and empty if only its edits do
    remark: str = ""  # how `--against` has led to it


class Revisions:
    """Each is resolved once, so that a branch that moves during a deploy is still one commit."""

    def __init__(self, progress: Progress, warn: Callable[[str], None]) -> None:
        self._progress, self._warn = progress, warn
        self._remotes: dict[str, Remote] = {}
        self._resolved: dict[tuple[str, str], tuple[Repository, Commit]] = {}

    def resolve(self, location: str, rev: str, is_submodule: bool = False) -> tuple[Repository, Commit]:
        """`is_submodule` says that a repository has named the location, and not the user."""
        if (location, rev) not in self._resolved:
            if os.path.isabs(location) and not is_submodule:
                repository = local_repository(location)
                self._resolved[location, rev] = repository, repository.commit(rev)
            else:
                remote = self._remotes.setdefault(location, Remote(location, self._progress, self._warn, is_submodule))
                self._resolved[location, rev] = remote.commit(rev)
        return self._resolved[location, rev]

    def of_source(self, source: GitSource) -> Resolved:
        location, side, rev = source.git, source.side, source.rev
        if not rev and not (os.path.isabs(location) and local_repository(location).is_checkout):
            rev = "HEAD"
        elif not rev and side:
            rev = WORKTREE
        if not side or side.name != BASE:
            return self._at(source, rev)
        base = self._at(source, side.against)
        if not base.repository.is_branch(side.against):
            return base._replace(remark=side.against)
        commit = _merge_base(base, self._at(source, rev))
        return Resolved(base.repository, commit, commit.hash[:12], f"merge base with {side.against}")

    def _at(self, source: GitSource, rev: str) -> Resolved:
        if rev == WORKTREE and not (os.path.isabs(source.git) and local_repository(source.git).is_checkout):
            raise UsageError(f"{source.shown} has no working tree; give `git` a checkout's folder, or another `rev`")
        return Resolved(*self.resolve(source.git, "HEAD" if rev in ("", WORKTREE) else rev), rev)


def _merge_base(base: Resolved, new: Resolved) -> Commit:
    repository, tip, branch, rev = base.repository, base.commit, base.rev, new.rev.replace(WORKTREE, "HEAD")
    merging = new.rev == WORKTREE and repository.find("MERGE_HEAD")  # then the files hold that commit's changes too
    ours = [new.commit.hash, *([merging.hash] if merging else [])]
    found = repository.answer("merge-base", tip.hash, *ours)
    # Where a shallow clone cuts either line short, git may find an older common ancestor than the right one.
    if repository.is_shallow and (not found or repository.log("--max-parents=0", tip.hash, *ours, f"^{found}")):
        raise UsageError(
            f"{repository.shown} is a shallow clone, and lacks the commit at which {rev} left {branch}; run "
            f"`{repository.fetch_command(branch)}` there"
        )
    if not found:
        raise UsageError(
            f"{branch} and {rev} of {repository.shown} have no history in common; to compare with its tip, give "
            f"--against {tip.hash[:12]}"
        )
    return repository.commit(found)


def commits_between(source: GitSource, good: str, bad: str, progress: Progress = SILENT) -> list[Commit]:
    """`good`, and then the commits of GOOD..BAD along first parents, oldest first. So the last is `bad`."""
    revisions = Revisions(progress, progress.warn)
    repository, first = revisions.resolve(source.git, good)
    _, last = revisions.resolve(source.git, bad)

    def leads_to(earlier: Commit, later: Commit) -> bool:
        return repository.answer("merge-base", "--is-ancestor", earlier.hash, later.hash) is not None

    if first == last:
        problem = f"both are the commit {first.hash[:12]}; give an earlier one first"
    elif leads_to(first, last):
        return [first, *repository.log("--first-parent", "--reverse", f"{first.hash}..{last.hash}")]
    elif leads_to(last, first):
        problem = f"{bad} comes before {good}; write {bad}..{good}"
    elif base := repository.answer("merge-base", first.hash, last.hash):
        problem = f"{good} is no ancestor of {bad}; start from {base[:12]}, where they part"
    elif repository.is_shallow:
        problem = f"this shallow clone lacks the commits between them; run `{repository.fetch_command(good)}` there"
    else:
        problem = "they have no history in common; give two commits of one branch"
    raise UsageError(f"{good}..{bad} in {source.shown}: {problem}")
