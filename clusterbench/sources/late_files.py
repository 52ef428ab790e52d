"""A point's files at any commit, made long after the deploy. To ship every commit at once would take too long."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from clusterbench.config.keys.fetched import GitSource, UrlSource
from clusterbench.config.keys.settings import Settings
from clusterbench.errors import UsageError
from clusterbench.progress import SILENT
from clusterbench.sources.bundles import bundled, listed_in, local_digest
from clusterbench.sources.fetcher import Fetcher
from clusterbench.sources.tree import Tree
from clusterbench.wording import some


@dataclass(frozen=True)
class LateFiles:
    """It is stored as JSON, and so without any login. The cache has the commits since the deploy."""

    parameter: str  # whose values are the commits
    listed: list[list[str]] | dict[str, str]  # the other files' names and paths; earlier runs have a mapping
    digest: str  # of those
    sources: list[dict[str, str]]

    @classmethod
    def of(cls, parameter: str, settings: Settings) -> "LateFiles":
        listed = listed_in(settings)
        sources = [
            each.model_dump(exclude={"rev"}) | {"git" if isinstance(each, GitSource) else "url": each.shown}
            for each in settings.fetched_files
        ]
        return cls(parameter, [[name, os.path.abspath(path)] for name, path in listed], local_digest(listed), sources)

    def bundled(self, point: Mapping[str, str]) -> AbstractContextManager[tuple[str, Tree]]:
        pairs = self.listed.items() if isinstance(self.listed, dict) else self.listed
        listed = [(name, Path(path)) for name, path in pairs]
        if local_digest(listed) != self.digest:
            raise UsageError(
                f"{some([str(path) for _, path in listed])} changed since the deploy, and would be mistaken for a "
                "change between commits; undo that, or repeat the first command to start over"
            )
        sources = [
            GitSource.model_construct(None, **each, rev=point[self.parameter])
            if "git" in each
            else UrlSource.model_construct(None, **each)
            for each in self.sources
        ]
        return bundled(listed, sources, Fetcher(SILENT))
