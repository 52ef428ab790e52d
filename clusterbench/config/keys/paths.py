"""The entry `{path, into}` of `files`: files of this machine that arrive at another place than their own."""

import glob
import os
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path

from clusterbench.config.keys.validation import unknown_key
from clusterbench.config.keys.values import ConfigSection, Line, WorkingFile, path_of
from clusterbench.config.yaml.tree import Keys


class PathSource(ConfigSection):
    """A file, what a folder holds, or what a pattern matches."""

    path: Line
    into: WorkingFile = "."
    """Where it arrives, within the working folder."""


def moved(entry: Keys, found: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """The names under which the entry's files arrive. A pattern's matches keep what follows its fixed folders."""
    for key in entry.keys() - PathSource.model_fields:
        raise ValueError(unknown_key(key, list(PathSource.model_fields)))
    into, top = PathSource.model_validate(entry).into, path_of(entry["path"])
    if not top.exists():
        below = list(dropwhile(lambda part: not glob.has_magic(part), Path(str(entry["path"])).parts))
        top = top.parents[len(below) - 1]
    elif not top.is_dir():
        top = top.parent
    for path in found:
        yield os.path.normpath(Path(into, os.path.relpath(path, top))), path
