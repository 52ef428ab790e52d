"""All that is ever done on a host.

An SSH host sends this file to the other machine and calls it there. So it stands alone, needs only an old Python's
standard library, and takes and returns only built-in types.
"""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import shutil
import stat
import subprocess
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence

NOT_FOUND, TIMED_OUT = 127, 124
UNREPEATABLE = ("run_once",)  # a host may repeat every other operation after a dropped connection


def run(argv: Sequence[str], timeout: float = 120, variables: Mapping[str, str] | None = None) -> tuple[int, str, str]:
    """The exit status, output and error output of a program."""
    try:
        # In a session of its own, so that Ctrl-C cannot cut a submission in half.
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            start_new_session=True,
            env={**users_environment(), **(variables or {})},
        )
    except FileNotFoundError:
        return NOT_FOUND, "", f"{argv[0]}: command not found"
    except subprocess.TimeoutExpired:
        return TIMED_OUT, "", f"timed out after {timeout:g} s"
    return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def users_environment() -> dict[str, str]:
    """Where no locale is set, Python sets LC_CTYPE as it starts, and every job would inherit that."""
    variables = dict(os.environ)
    if variables.get("LC_CTYPE") == "C.UTF-8":
        with contextlib.suppress(FileNotFoundError), open("/proc/self/environ", "rb") as at_start:
            del variables["LC_CTYPE"]
            for entry in os.fsdecode(at_start.read()).split("\0"):
                if entry.startswith("LC_CTYPE="):
                    variables["LC_CTYPE"] = entry.partition("=")[2]
    return variables


def run_once(
    argv: Sequence[str], timeout: float = 120, variables: Mapping[str, str] | None = None
) -> tuple[int, str, str]:
    return run(argv, timeout, variables)


def which(program: str) -> str | None:
    return shutil.which(program)


def resolve(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def names(folder: str) -> list[str]:
    """A folder's entries; none if it does not exist. It drops the cached listing, as `names` on a node does."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return []
    try:
        with contextlib.suppress(AttributeError, OSError):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        return sorted(os.listdir(descriptor))
    finally:
        os.close(descriptor)


def sizes(folder: str) -> dict[str, int]:
    """The size of each file in a folder; none if it does not exist."""
    try:
        entries = list(os.scandir(folder))
    except FileNotFoundError:
        return {}
    return {entry.name: entry.stat().st_size for entry in entries if entry.is_file()}


def sizes_below(root: str, folders: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each folder of `root`, the size of every file in it or deeper, by its path from that folder."""

    def walk(folder: str, prefix: str) -> Iterator[tuple[str, int]]:
        for name in names(folder):
            path = f"{folder}/{name}"
            if os.path.isdir(path):
                yield from walk(path, f"{prefix}{name}/")
            else:
                yield prefix + name, os.path.getsize(path)

    return {folder: dict(walk(f"{root}/{folder}", "")) for folder in folders}


def modified(path: str) -> float:
    return os.stat(path).st_mtime


def read(paths: Sequence[str], start: int = 0) -> dict[str, bytes]:
    """The files that exist, from `start` on; a negative one counts from the end."""
    found = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            try:
                found[path] = _read_from(path, start)
            except OSError as error:
                if error.errno != errno.ESTALE:
                    raise
                found[path] = _read_from(path, start)  # on NFS, another machine has just deleted or replaced it
    return found


def _read_from(path: str, start: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start if start >= 0 else max(0, os.fstat(file.fileno()).st_size + start))
        return file.read()


def read_new(folder: str, subfolders: Sequence[str], suffix: str, offsets: Mapping[str, int]) -> dict[str, bytes]:
    """What each `folder/<subfolder>/*<suffix>` holds past its offset, by its name relative to `folder`."""
    found = {}
    for subfolder in set(names(folder)).intersection(subfolders):
        files = [file for file in names(f"{folder}/{subfolder}") if file.endswith(suffix) and not file.startswith(".")]
        for name in (f"{subfolder}/{file}" for file in files):
            for data in read([f"{folder}/{name}"], offsets.get(name, 0)).values():
                found[name] = data
    return found


def names_in(folder: str, subfolders: Sequence[str]) -> dict[str, list[str]]:
    return {subfolder: names(f"{folder}/{subfolder}") for subfolder in subfolders}


def poll(
    argv: Sequence[str], folder: str, subfolders: Sequence[str], suffix: str, offsets: Mapping[str, int]
) -> tuple[tuple[int, str, str] | None, dict[str, bytes]]:
    """`run`, then `read_new`: in that order, a job that has ended has written all that it will."""
    return run(argv) if argv else None, read_new(folder, subfolders, suffix, offsets)


def checksum(path: str) -> str | None:
    """A file's SHA-256; None if it does not exist."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                digest.update(block)
    except FileNotFoundError:
        return None
    return digest.hexdigest()


@contextlib.contextmanager
def _draft(path: str) -> Iterator[str]:
    """Yield an unused name beside `path`, and afterwards remove any file that still has it."""
    folder, name = os.path.split(path)
    os.makedirs(folder or ".", exist_ok=True)
    draft = os.path.join(folder, f".{name[:100]}.{uuid.uuid4().hex}.tmp")
    try:
        yield draft
    except OSError as error:
        if error.filename is not None and draft not in (error.filename, error.filename2):
            raise
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def _fill(draft: str, blocks: Iterable[bytes], mode: int = 0o666) -> None:
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.writelines(blocks)
        file.flush()
        os.fsync(file.fileno())  # a full disk may show only here


def write_blocks(path: str, blocks: Iterable[bytes], mode: int = 0o666) -> None:
    """The file appears whole or not at all."""
    with _draft(path) as draft:
        _fill(draft, blocks, mode)
        os.replace(draft, path)


def write(files: Mapping[str, bytes], executable: bool = False) -> None:
    """Write the files in order. Each appears whole or not at all."""
    for path, data in files.items():
        write_blocks(path, [data], 0o777 if executable else 0o666)


def copy(source: str, destinations: Sequence[str]) -> None:
    """Each copy appears whole or not at all."""
    for path in destinations:
        with _draft(path) as draft:
            shutil.copyfile(source, draft)
            with open(draft, "rb") as file:
                os.fsync(file.fileno())  # otherwise the disk would still be busy during the first measurements
            os.replace(draft, path)


def write_changed(files: Mapping[str, bytes]) -> None:
    """`write`, but leave a file that is as it should be: a node may be reading it."""
    for path, data in files.items():
        if read([path]).get(path) != data:
            write({path: data})


def create(path: str, data: bytes) -> bool:
    """Write a file unless it exists. True if it now holds this data, which must therefore be unique to the caller."""
    with _draft(path) as draft:
        _fill(draft, [data])
        try:
            os.link(draft, path)
        except OSError as error:
            existing = read([path]).get(path)  # some file systems tell the loser of a race EPERM, not EEXIST
            if existing is not None or error.errno == errno.EEXIST:
                return existing == data
            if error.errno in (errno.EPERM, errno.ENOSYS, errno.ENOTSUP):
                raise OSError(errno.ENOTSUP, "the file system has no hard links") from None
            raise
    return True


def make_folders(folders: Sequence[str]) -> None:
    for folder in folders:
        os.makedirs(folder, exist_ok=True)


def move(destinations: Mapping[str, str]) -> None:
    """Rename those of the paths that exist, in order."""
    for source, destination in destinations.items():
        if os.path.lexists(source):
            os.makedirs(os.path.dirname(destination), exist_ok=True)
            os.rename(source, destination)


def remove(paths: Sequence[str]) -> None:
    """In order. A link is removed, and never followed. A folder may be read-only, as Go's module cache is."""
    for path in paths:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            mode = os.lstat(path).st_mode
            if not stat.S_ISDIR(mode):
                os.unlink(path)
                continue
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(path, mode | stat.S_IRWXU)
            remove([f"{path}/{name}" for name in names(path)])
            os.rmdir(path)


def removable_bytes(paths: Sequence[str]) -> dict[str, int | None]:
    """For each path that exists, what removing them all frees; None if a link or `..` leads to it.

    A file with several hard links counts once, and only if all of them are among these.
    """
    links: dict[tuple[int, int], int] = {}  # by file: how many have been met

    def size(path: str) -> int:
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                return sum(size(f"{path}/{name}") for name in names(path))
        except (FileNotFoundError, PermissionError):
            return 0
        file = status.st_dev, status.st_ino
        links[file] = links.get(file, 0) + 1
        return status.st_size if links[file] == status.st_nlink else 0

    def is_direct(path: str) -> bool:
        return os.path.normpath(path) == path and os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)

    return {path: size(path) if is_direct(path) else None for path in paths if os.path.lexists(path)}


def sync_folders(folders: Sequence[str]) -> None:
    """Have the names in them survive a power cut."""
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems have no such call
                raise
        finally:
            os.close(descriptor)


def discard(paths: Sequence[str], trash: str) -> None:
    """Remove folders even if a file in them is in use. NFS keeps that one, which stays in `trash` till next time."""
    move({path: f"{trash}/{os.urandom(8).hex()}" for path in paths})
    shutil.rmtree(trash, ignore_errors=True)


def variable(name: str) -> str:
    return os.environ.get(name, "")


def machine() -> tuple[str, int]:
    """Its name, and how many CPUs this process may use."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return os.uname().nodename, cpus or 1


def free_bytes(folder: str) -> int:
    return shutil.disk_usage(folder).free
