"""From a repository's name and a revision to a commit."""

import os
from collections.abc import Callable

from clusterbench.config.keys.fetched import GitSource
from clusterbench.errors import UsageError
from clusterbench.progress import SILENT, Progress
from clusterbench.sources.remotes import Remote
from clusterbench.sources.repository import Commit, Repository, local_repository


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
        problem = "this shallow clone lacks the commits between them; run `git fetch --unshallow` there"
    else:
        problem = "they have no history in common; give two commits of one branch"
    raise UsageError(f"{good}..{bad} in {source.shown}: {problem}")
