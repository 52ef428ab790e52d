"""What a word of shell text runs on this machine, known by its content.

Workers and the submitting host both use this. An SSH host is sent this file, so it stands alone, needs only an old
Python's standard library, and its public functions take and return only built-in types.
"""

from __future__ import annotations

import glob
import hashlib
import os
import re
import stat
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

DISTRIBUTION = re.compile(r"(/usr)?/(s?bin|lib(32|64|exec)?)/|/usr/share/|/(etc|dev|proc|sys|System)/")
ENVIRONMENT_VARIABLES = ("LOADEDMODULES", "VIRTUAL_ENV", "CONDA_PREFIX")
LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-([^{}]*))?\}")


class Inspector:
    """It reads a file again only if that has changed."""

    def __init__(self) -> None:
        self._checksums: dict[object, str] = {}
        self._libraries: dict[object, list[str]] = {}

    def program(
        self, word: str, is_run: bool, variables: Mapping[str, str], ignored: tuple[str, ...] = ()
    ) -> dict[str, Any] | None:
        """Its `path`, its `content`, and the checksums of its `files`. None if the word names no program.

        With `is_run` any file counts, as the word is a command or an interpreter's script. Without, its first bytes
        must say that it is a program. One that is wholly the distribution's has no path and no files, and so
        has one whose paths all start with an `ignored` prefix.
        """
        try:
            path = _find(expand(word, variables), variables)
            if not path or not (is_run or _starts_like_program(path)):
                return None
            files = {file: self.checksum(file) for file in self._parts(path, variables) if not file.startswith(ignored)}
        except OSError:
            return None
        return {"path": path if files else "", "content": _digest(files.values()), "files": files}

    def _parts(self, path: str, variables: Mapping[str, str]) -> list[str]:
        """The program, its shared libraries, and for a Python its packages; without the distribution's."""
        loader = {name: variables[name] for name in LOADER_VARIABLES if variables.get(name)}
        own = [] if _is_distributions(path) else [path]
        if own or loader:
            key = _version(path), tuple(loader.items())
            if key not in self._libraries:
                self._libraries[key] = _libraries(path, loader)
            own += self._libraries[key]
        if os.path.basename(path).startswith("python"):
            prefix = glob.escape(os.path.dirname(os.path.dirname(path)))
            own += [each for each in glob.glob(f"{prefix}/lib/python*/site-packages") if not _is_distributions(each)]
        return own

    def checksum(self, path: str) -> str:
        """Of a file's content; for a folder of Python packages, of their names and versions."""
        if os.path.isdir(path):
            packages = (name for name in os.listdir(path) if name.endswith("-info"))
            return _digest(sorted(name for name in packages if not name.startswith("clusterbench-")))
        key = _version(path)
        if key not in self._checksums:
            self._checksums[key] = _checksum(path)
        return self._checksums[key]


def expand(text: str, variables: Mapping[str, str]) -> str:
    """With the values of `~` and of those variables that are known."""
    text = VARIABLE.sub(lambda match: variables.get(match[1] or match[2], match[3] or match[0]), text)
    return os.path.expanduser(text)


def with_assignments(variables: Mapping[str, str], assignments: Iterable[Sequence[str]]) -> dict[str, str]:
    return {**variables, **{name: expand(text, variables) for name, text in assignments}}


def environment(variables: Mapping[str, str]) -> dict[str, Any]:
    """The loaded modules and the venv, in the shape of a program."""
    loaded = " ".join(variables[name] for name in ENVIRONMENT_VARIABLES if variables.get(name))
    return {"path": loaded, "content": _digest([loaded]), "files": {}}


def changed_at(paths: Iterable[str]) -> float:
    """When one of these files, or a link on the way to it, last changed; by the file system's own clock."""
    times = [0.0]
    for path in filter(os.path.exists, paths):
        times.append(os.stat(path).st_ctime)
        while path != os.path.dirname(path):
            times += [os.lstat(path).st_ctime] if os.path.islink(path) else []
            path = os.path.dirname(path)
    return max(times)


def survey(names: Mapping[str, Sequence[Any]], run: str) -> dict[str, tuple[str, str]]:
    """For the submitting host: the content and path of each `ProgramName`; both empty if it names no program."""
    inspector, inherited, found = Inspector(), dict(os.environ), {}
    for key, (word, is_run, env, assignments, _) in names.items():
        variables = with_assignments({**inherited, **dict(env)}, assignments)
        program = inspector.program(word, is_run, variables, (f"{run}/",)) if word else environment(os.environ)
        found[key] = (program["content"], program["path"]) if program else ("", "")
    return found


def replaced(notes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """For the submitting host: those of the workers' notes whose files have since got another content."""
    inspector = Inspector()

    def differs(note: Mapping[str, Any], path: str) -> bool:
        is_newer = os.access(path, os.R_OK) and changed_at([path]) > note["changed"]
        return is_newer and inspector.checksum(path) != note["files"][path]

    return [name for name, note in notes.items() if any(differs(note, path) for path in note["files"])]


def tree_checksum(path: str, markers: Sequence[str]) -> str:
    """Of a file, or of all in a folder. A folder that holds one of the markers is our own output, and is left out."""
    path = expand(path, os.environ)
    if not os.path.isdir(path):
        return _checksum(path)
    checksums, seen = [], set()
    for parent, folders, files in os.walk(path, followlinks=True):
        if os.path.realpath(parent) in seen or set(markers).intersection(files):
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(set(folders) - {".git", "__pycache__"})
        for file in filter(os.path.isfile, (os.path.join(parent, name) for name in sorted(files))):
            checksums += [os.path.relpath(file, path), _checksum(file)]
    return _digest(checksums)


def _find(word: str, variables: Mapping[str, str]) -> str | None:
    """A relative path lies among the `files`, whose content is known already."""
    if "/" in word:
        return os.path.normpath(word) if word.startswith("/") and os.path.isfile(word) else None
    paths = (f"{folder}/{word}" for folder in variables.get("PATH", "").split(":") if folder.startswith(("/", "~")))
    return next((path for path in map(os.path.expanduser, paths) if _is_executable(path)), None)


def _is_executable(path: str) -> bool:
    return os.access(path, os.X_OK) and stat.S_ISREG(os.stat(path).st_mode)


def _is_distributions(path: str) -> bool:
    return bool(DISTRIBUTION.match(os.path.realpath(path)))


def _starts_like_program(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))


def _libraries(path: str, loader: Mapping[str, str]) -> list[str]:
    try:
        listing = subprocess.run(["ldd", path], capture_output=True, env={"PATH": os.defpath, **loader}).stdout
    except FileNotFoundError:
        return []
    paths = re.findall(r"^\t(?:.* => )?(/.*) \(0x\w+\)$", os.fsdecode(listing), re.MULTILINE)
    return [library for library in paths if not _is_distributions(library)]


def _version(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(path: str) -> str:
    checksum = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            checksum.update(block)
    return checksum.hexdigest()[:16]


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(texts))).hexdigest()[:16]
