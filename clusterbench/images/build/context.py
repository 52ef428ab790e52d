"""Pack a build context. It leaves out run directories, since they would change the image at every deploy."""

import io
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from docker.utils.fnmatch import fnmatchcase

from clusterbench.config.own_output import is_own_output
from clusterbench.errors import UsageError

_HIDDEN_DOCKERFILE = ".clusterbench.Dockerfile"


@contextmanager
def pack(folder: Path, dockerfile: Path, exclude: Path | None) -> Iterator[tuple[IO[bytes], str]]:
    """Yield a tar of the context, and the Dockerfile's name in that tar."""
    folder = folder.resolve()
    try:
        paths, _ = _walk(folder, folder, _IgnoreRules(folder, dockerfile), exclude.resolve() if exclude else None)
    except re.error as error:
        raise UsageError(f"{folder}: .dockerignore has a bad pattern ({error.msg}); correct it") from error
    members: dict[str, Path | bytes] = {path.relative_to(folder).as_posix(): path for path in paths}
    if dockerfile in paths and not dockerfile.is_symlink():
        name = dockerfile.relative_to(folder).as_posix()
    else:  # The Dockerfile is ignored or lies elsewhere. The builder still needs it, but COPY must not find it.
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
    # A rootless engine cannot unpack user ids outside its range. A fractional time would need an extended header,
    # and `docker build -` does not recognise a tar that starts with one.
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = max(0, int(member.mtime))
    return member


class _IgnoreRules:
    """The rules of .dockerignore. Docker's SDK has a matcher, but it ignores case: `build` would drop BUILD."""

    def __init__(self, folder: Path, dockerfile: Path) -> None:
        candidates = (Path(f"{dockerfile}.dockerignore"), folder / ".dockerignore", folder / ".containerignore")
        text = next((path.read_text("utf-8-sig", "surrogateescape") for path in candidates if path.is_file()), "")
        text = text.replace("[^", "[!")  # Docker negates a set of characters with ^, and fnmatch with !.
        lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("#")]
        self._rules = [
            (posixpath.normpath(line.removeprefix("!").strip()).lstrip("/"), not line.startswith("!")) for line in lines
        ]

    def ignores(self, path: PurePosixPath) -> bool:
        names = [str(name) for name in (path, *path.parents[:-1])]
        for pattern, ignores in reversed(self._rules):
            if any(fnmatchcase(name, pattern) for name in names):
                return ignores
        return False

    def may_keep_some_of(self, folder: PurePosixPath) -> bool:
        return any(
            pattern.startswith(f"{folder}/") or re.search(r"\*\*|[*?[].*/", pattern)
            for pattern, ignores in self._rules
            if not ignores
        )


def _walk(root: Path, folder: Path, rules: _IgnoreRules, exclude: Path | None) -> tuple[list[Path], bool]:
    """Return the paths to send from within `folder`, and whether a run directory lies somewhere below it."""
    paths: list[Path] = []
    holds_runs = False
    for path in sorted(folder.iterdir()):
        name = PurePosixPath(path.relative_to(root))
        wanted = not rules.ignores(name)
        if not wanted and not rules.may_keep_some_of(name):
            continue
        if not path.is_symlink() and (path == exclude or is_own_output(path)):
            holds_runs = True
        elif path.is_symlink() or not path.is_dir():
            if wanted:
                paths.append(path)
        else:
            within, above_runs = _walk(root, path, rules, exclude)
            holds_runs |= above_runs
            # Leave out a folder that holds nothing but runs, or the first deploy would change the image by making it.
            if within or (wanted and not above_runs):
                paths += [path, *within]
    return paths, holds_runs
