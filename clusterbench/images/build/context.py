"""The build context: a folder without what .dockerignore names, and without run directories."""

import io
import json
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from clusterbench.errors import UsageError
from clusterbench.node.plan import MANIFEST, is_our_folder

_HIDDEN_DOCKERFILE = ".clusterbench.Dockerfile"


@contextmanager
def pack(folder: Path, dockerfile: Path, exclude: Path | None) -> Iterator[tuple[IO[bytes], str]]:
    """A tar of the context, and the Dockerfile's name in it."""
    folder = folder.resolve()
    try:
        paths, _ = _walk(folder, folder, _Ignored(folder, dockerfile), exclude.resolve() if exclude else None)
    except re.error as error:
        raise UsageError(f"{folder}: .dockerignore has a bad pattern ({error.msg}); correct it") from error
    members: dict[str, Path | bytes] = {path.relative_to(folder).as_posix(): path for path in paths}
    if dockerfile in paths and not dockerfile.is_symlink():
        name = dockerfile.relative_to(folder).as_posix()
    else:  # the builder needs it, but COPY should not find it
        name = _HIDDEN_DOCKERFILE
        members |= {name: dockerfile.read_bytes(), ".dockerignore": f".dockerignore\n{name}\n".encode()}
    with as_tar(members) as tar:
        yield tar, name


@contextmanager
def as_tar(members: Mapping[str, Path | bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for name, content in members.items():
                if isinstance(content, Path):
                    tar.add(content, name, recursive=False, filter=_owned_by_root)
                else:
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        file.seek(0)
        yield file


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    # A rootless engine cannot unpack ids outside its range. Whole seconds keep the headers plain,
    # and `docker build -` knows a tar only by a plain header at its start.
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = max(0, int(member.mtime))
    return member


class _Ignored:
    """The rules of .dockerignore. The SDK's own matcher disregards case, so `build` would drop a BUILD file."""

    def __init__(self, folder: Path, dockerfile: Path) -> None:
        candidates = (Path(f"{dockerfile}.dockerignore"), folder / ".dockerignore", folder / ".containerignore")
        text = next((path.read_text("utf-8-sig", "surrogateescape") for path in candidates if path.is_file()), "")
        text = text.replace("[^", "[!")  # as fnmatch spells it
        lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#")]
        self._rules = [
            (posixpath.normpath(line.removeprefix("!").strip()).lstrip("/"), not line.startswith("!")) for line in lines
        ]

    def covers(self, path: PurePosixPath) -> bool:
        from docker.utils.fnmatch import fnmatchcase

        names = [str(name) for name in (path, *path.parents[:-1])]
        for pattern, ignores in reversed(self._rules):
            if any(fnmatchcase(name, pattern) for name in names):
                return ignores
        return False

    def may_spare_within(self, folder: PurePosixPath) -> bool:
        return any(
            pattern.startswith(f"{folder}/") or re.search(r"\*\*|[*?[].*/", pattern)
            for pattern, ignores in self._rules
            if not ignores
        )


def _walk(root: Path, folder: Path, ignored: _Ignored, exclude: Path | None) -> tuple[list[Path], bool]:
    """What to send from within `folder`, and whether a run directory lies in there."""
    paths: list[Path] = []
    holds_runs = False
    for path in sorted(folder.iterdir()):
        name = PurePosixPath(path.relative_to(root))
        wanted = not ignored.covers(name)
        if not wanted and not ignored.may_spare_within(name):
            continue
        if path.is_symlink() or not path.is_dir():
            paths += [path] if wanted else []
        elif path == exclude or _is_run_directory(path):
            holds_runs = True
        else:
            within, above_runs = _walk(root, path, ignored, exclude)
            holds_runs |= above_runs
            # A folder that is there only to hold runs would change the image too.
            if within or (wanted and not above_runs):
                paths += [path, *within]
    return paths, holds_runs


def _is_run_directory(folder: Path) -> bool:
    try:
        # The markers also cover a run whose deploy failed before it had a manifest, and the report of a remote one.
        if is_our_folder(folder):
            return True
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(manifest, dict) and "clusterbench" in manifest
