"""The entries of `files` that deploy fetches: a URL, or a revision of a git repository."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from clusterbench.config.keys.credentials import shown_url
from clusterbench.config.keys.validation import unknown_key
from clusterbench.config.keys.values import ConfigSection, Line, Text, WorkingFile, existing
from clusterbench.config.yaml.tree import Keys, Origin

WORKTREE = "WORKTREE"  # the `rev` of a checkout as it is now
REVISION, BASE, NEW = "revision", "base", "new"  # the parameter that `--against` adds, and its values


def _well_formed(url: str) -> str:
    try:
        urlsplit(url).port  # noqa: B018 - reading it is what checks it
    except ValueError:
        raise ValueError(
            f"'{shown_url(url)}' has a bad host or port; correct it, and write / ? # in a password as %2F %3F %23"
        ) from None
    return url


def _url(url: str) -> str:
    if not re.match(r"(?i)https?://[^/]|file:///", url):
        raise ValueError(
            f"'{shown_url(url)}' cannot be fetched; give a URL that starts with https://, http:// or file:///"
        )
    return _well_formed(url)


def _repository(value: Any) -> Any:
    """As for git, a colon before the first slash means another machine."""
    if not isinstance(value, str):
        return value
    return _well_formed(value) if re.match(r"\w[^/]*:", value) else existing(value)


def one_revision(rev: str) -> str:
    if not rev.strip() or rev.startswith(("-", "^")) or ".." in rev or ":" in rev:
        raise ValueError(f"'{rev}' does not name one commit; give a branch, a tag, a hash or the like of HEAD~3")
    return rev


class FetchedSource(ConfigSection):
    into: WorkingFile = "."
    """Where it arrives, within the working folder."""
    _origin: Origin = PrivateAttr(Origin("files", Path()))

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def location(self) -> str:
        """With its credentials."""
        raise NotImplementedError

    @property
    def shown(self) -> str:
        return shown_url(self.location)


class UrlSource(FetchedSource):
    """A tar or zip archive, which is unpacked, or any other file."""

    url: Annotated[Line, AfterValidator(_url)] = Field(repr=False)
    sha256: Annotated[Text, AfterValidator(lambda text: text.strip().lower())] = ""
    """The checksum of what is downloaded. Without it, deploy stops and prints it."""

    @property
    def location(self) -> str:
        return self.url


class Side(NamedTuple):
    """One of the two revisions that `--against` compares."""

    name: str  # BASE or NEW
    against: str


class GitSource(FetchedSource):
    """The files of one commit, or of a checkout."""

    git: Annotated[Line, BeforeValidator(_repository)] = Field(repr=False)
    """A repository's URL, or a folder of one on this machine."""
    rev: Annotated[Line, AfterValidator(one_revision)] = ""
    """A branch, a tag, a hash, the like of HEAD~3, or WORKTREE. Default: HEAD, with a checkout's edits."""
    _side: Side | None = PrivateAttr(None)

    @property
    def location(self) -> str:
        return self.git

    @property
    def side(self) -> Side | None:
        return self._side

    @property
    def follows_checkout(self) -> bool:
        """Whether an edit or a commit in its folder can change what it brings."""
        return os.path.isabs(self.git) and self.rev in ("", WORKTREE)

    def at(self, rev: str) -> "GitSource":
        return self.model_copy(update={"rev": rev})

    def as_side(self, side: Side) -> "GitSource":
        source = self.model_copy()
        source._side = side
        return source


def fetched_source(keys: Keys) -> FetchedSource:
    if ("url" in keys) == ("git" in keys):
        raise ValueError("needs exactly one of path, url and git; write the like of {git: ..., rev: ..., into: ...}")
    kind = UrlSource if "url" in keys else GitSource
    for key in keys:
        if key not in kind.model_fields:
            raise ValueError(unknown_key(shown_url(key), list(kind.model_fields)))
    source = kind.model_validate(keys)
    source._origin = keys.origin
    return source
