"""The tar of a point's input files, which is named by its content."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clusterbench.config.keys.fetched import FetchedSource
from clusterbench.config.keys.settings import Settings
from clusterbench.config.own_output import is_own_output
from clusterbench.hosts import operations
from clusterbench.hosts.host import Host
from clusterbench.node.format.plan import encode
from clusterbench.progress import Progress
from clusterbench.sources.fetcher import Fetcher
from clusterbench.sources.tree import Member, Tree

Listed = Sequence[tuple[str, Path]]  # files and folders of this machine, each after the name under which it arrives


@contextmanager
def bundled(listed: Listed, fetched: Iterable[FetchedSource], fetcher: Fetcher) -> Iterator[tuple[str, Tree]]:
    """Its name in the run directory, and its files."""
    local, tree = _local(listed), Tree()
    for name, path in local:
        tree.add(name, Member.of_path(path))
    with ExitStack() as open_sources:
        yield f"Files/{_content_digest(local, fetcher.add(fetched, tree, open_sources))}.tar", tree


def upload(tree: Tree, host: Host, path: str, progress: Progress) -> None:
    with tempfile.NamedTemporaryFile() as file:
        tree.write(file)
        file.flush()
        host.upload(Path(file.name), path, progress)


def listed_in(settings: Settings) -> Listed:
    return [pair for entry in (*settings.local_files, *settings.templates) for pair in entry]


def local_digest(listed: Listed) -> str:
    return _content_digest(_local(listed), [])


def _local(listed: Listed) -> Listed:
    return sorted({member for name, path in listed for member in _members(name, path)})


def _members(name: str, path: Path, above: frozenset[Path] = frozenset()) -> Iterator[tuple[str, Path]]:
    """Links are followed. What changes by itself is left out, since it would make every measurement look new."""
    if path.is_file():
        yield name, path
    elif path.is_dir() and path.resolve() not in above:
        yield name, path
        for child in path.iterdir():
            if child.name not in (".git", "__pycache__") and not is_own_output(child):
                yield from _members(os.path.normpath(f"{name}/{child.name}"), child, above | {path.resolve()})


def _content_digest(local: Listed, fetched: list[object]) -> str:
    content = hashlib.sha256(b"".join(map(encode, fetched)))
    for name, path in dict(local).items():
        checksum = operations.checksum(str(path)) if path.is_file() else ""
        content.update(os.fsencode(f"{name}\0{checksum}\0{path.stat().st_mode & 0o100}\0"))
    return content.hexdigest()[:16]
