"""Keeping a copy of a remote repository in the cache."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from clusterbench.config.keys.credentials import credentials_in, shown_url
from clusterbench.config.keys.names import HIDDEN
from clusterbench.errors import ClusterbenchError
from clusterbench.progress import Progress
from clusterbench.sources.cache import cache_entry
from clusterbench.sources.repository import Commit, GitFailed, Repository

# The last is a pattern, since a remote's HEAD may name no branch, and git fails if a plain name is missing.
USUAL_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD*:refs/default/HEAD*")
FETCH_SETTINGS = (
    "gc.auto=0",  # other deploys read without the lock, so no object may ever go
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
LOGIN_HELPER = r"""!printf 'username=%s\npassword=%s\n' "$CLUSTERBENCH_GIT_USER" "$CLUSTERBENCH_GIT_PASSWORD" #"""


class Remote:
    """Its branches are fetched at most once, so that all points of a deploy see the same commits."""

    def __init__(self, url: str, progress: Progress, warn: Callable[[str], None], is_submodule: bool = False) -> None:
        self.url, self._progress, self._warn, self._is_submodule = url, progress, warn, is_submodule
        self._failures: dict[tuple[str, ...], str] = {}  # for each fetch so far; empty if it worked

    def commit(self, rev: str) -> tuple[Repository, Commit]:
        with cache_entry("git", self.url, self._progress) as folder:
            copy = Repository(folder / "copy.git", shown_url(self.url))
            if not copy.folder.exists():
                _make_empty(copy, "sha1")
            start = re.split(r"[~^]", rev)[0]
            is_hash = re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", start)
            if is_hash and _is_whole(copy, start):
                return copy, copy.commit(rev)
            failure = self._fetch(copy, *([f"+{start}:{start}"] if start.startswith("refs/") else USUAL_REFS))
            if is_hash and not failure and not _is_whole(copy, start):  # on no branch, as a pull request's may be
                self._fetch(copy, f"+{start}:refs/commits/{start}")
            if failure and not _is_whole(copy, rev):
                raise ClusterbenchError(
                    f"cannot fetch {copy.shown} ({failure}); check the URL, your login and this machine's network"
                )
            commit = copy.commit(rev)
            is_short_hash = len(start) >= 7 and commit.hash.startswith(start.lower())
            if failure and not is_short_hash:
                self._warn(
                    f"cannot fetch {copy.shown} ({failure}), so {rev} is taken as it was last fetched, at "
                    f"{commit.hash[:12]}; it may have moved since"
                )
            return copy, commit

    def _fetch(self, copy: Repository, *refs: str) -> str:
        """Returns why it failed, if it did."""
        if refs not in self._failures:
            self._progress.say(f"Fetching {copy.shown}")
            _remove_leftovers(copy.folder)
            url, settings, env = _with_login_apart(self.url)
            if not (sys.stdin and sys.stdin.isatty()):
                env["GIT_TERMINAL_PROMPT"] = "0"
            if self._is_submodule:  # the repository chose this URL, so git's stricter rules for protocols hold
                env["GIT_PROTOCOL_FROM_USER"] = "0"
            options = [word for setting in (*FETCH_SETTINGS, *settings) for word in ("-c", setting)]
            try:
                if not copy.git("for-each-ref", "--count=1"):  # so far, the kind of its hashes is a guess
                    listing = copy.git(*options, "ls-remote", "--", url, env=env)
                    algorithm = "sha256" if re.match(r"\w{64}", listing) else "sha1"
                    if algorithm != copy.git("rev-parse", "--show-object-format"):
                        _make_empty(copy, algorithm)
                copy.git(*options, "fetch", "--quiet", "--prune", "--update-shallow", "--", url, *refs, env=env)
                self._failures[refs] = ""
            except GitFailed as error:
                secrets = "|".join(map(re.escape, credentials_in(self.url))) or "(?!)"
                self._failures[refs] = re.sub(secrets, HIDDEN, error.cause) or "git was stopped"
        return self._failures[refs]


def _make_empty(copy: Repository, algorithm: str) -> None:
    draft = Repository(copy.folder.with_name("draft"), copy.shown)
    if copy.folder.exists():  # it goes as a whole, in case we are killed
        shutil.rmtree(draft.folder, ignore_errors=True)
        copy.folder.rename(draft.folder)
    shutil.rmtree(draft.folder, ignore_errors=True)
    draft.folder.mkdir()
    draft.git("init", "--bare", "--template=", env={"GIT_DEFAULT_HASH": algorithm, "GIT_DEFAULT_REF_FORMAT": "files"})
    draft.git("symbolic-ref", "HEAD", "refs/default/HEAD")
    draft.folder.rename(copy.folder)


def _is_whole(copy: Repository, rev: str) -> bool:
    """A fetch that was killed may have left a commit without its files."""
    commit = copy.find(rev)
    return bool(commit and copy.answer("rev-list", "--quiet", "--objects", commit.hash, "--not", "--all") is not None)


def _remove_leftovers(folder: Path) -> None:
    """Those of a git that was killed. Its locks would stop every later fetch."""
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def _with_login_apart(url: str) -> tuple[str, list[str], dict[str, str]]:
    """The URL, git's settings and its variables. A password goes by variable, which other users cannot list."""
    parts = urlsplit(url) if url.lower().startswith(("http://", "https://")) else None
    if not parts or parts.password is None:
        return url, [], {}
    host = parts.netloc.rpartition("@")[2]
    # The empty helper turns off the user's own, which might store the password.
    settings = ["credential.helper=", f"credential.{parts.scheme}://{host}.helper={LOGIN_HELPER}"]
    login = {
        "CLUSTERBENCH_GIT_USER": unquote(parts.username or ""),
        "CLUSTERBENCH_GIT_PASSWORD": unquote(parts.password),
    }
    return parts._replace(netloc=host).geturl(), settings, login
