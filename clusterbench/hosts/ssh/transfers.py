"""Our side of uploads and downloads. The host's side is in `remote_files`."""

import hashlib
import itertools
import posixpath
import uuid
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.hosts.ssh import remote_files
from clusterbench.hosts.ssh.remote_files import BLOCK
from clusterbench.hosts.ssh.rpc import RpcSession
from clusterbench.progress import Progress


class ResumableUpload:
    """The partial file is named for its checksum, so any later upload of the same content can resume it."""

    def __init__(self, source: Path, destination: str, progress: Progress) -> None:
        self._source = source
        self._destination = destination
        self._progress = progress
        with source.open("rb") as file:
            self._checksum = hashlib.file_digest(file, "sha256").hexdigest()
            self._size = file.tell()
        folder, name = posixpath.split(destination)
        self._prefix = posixpath.join(folder, f".{hashlib.sha256(name.encode()).hexdigest()[:16]}.")
        self._partial = f"{self._prefix}{self._checksum[:16]}.part"

    def run(self, session: RpcSession) -> None:
        for _ in range(2):  # A resumed partial file may be damaged, so a second try starts from nothing.
            if self._has_copy_at(self._destination, session):
                return
            try:
                self._send_rest(session)
                if self._has_copy_at(self._partial, session):
                    session.call(remote_files.publish, self._partial, self._destination, self._prefix)
                    return
            except OSError as error:
                if error.filename == str(self._source):
                    raise
                if self._has_copy_at(self._destination, session):  # Another upload of the same file finished first.
                    return
                raise OSError(error.errno, error.strerror, self._destination) from error
            session.call(operations.remove, [self._partial])
        raise ClusterbenchError(
            f"{self._destination}: the upload does not match {self._source}; let nothing write to it, and try again"
        )

    def _has_copy_at(self, path: str, session: RpcSession) -> bool:
        return (
            session.call(remote_files.size, path) == self._size
            and session.call(operations.checksum, path) == self._checksum
        )

    def _send_rest(self, session: RpcSession) -> None:
        activity = f"Uploading {posixpath.basename(self._destination)}"
        offsets = range(session.call(remote_files.open_partial, self._partial), self._size, BLOCK)
        self._progress.update(activity, min(offsets.start, self._size), self._size, "bytes")
        with self._source.open("rb") as file:
            file.seek(offsets.start)
            blocks = ((self._partial, offset, file.read(BLOCK)) for offset in offsets)
            for offset, _ in zip(offsets, session.pipeline(remote_files.write_block, blocks), strict=True):
                self._progress.update(activity, min(offset + BLOCK, self._size), self._size, "bytes")


def download(
    session: RpcSession, folder: str, parts: Sequence[str], only: Sequence[str], target: Path, progress: Progress
) -> None:
    """Only plain files and folders are made, so nothing that arrives can lead out of `target`."""
    done = 0
    calls = itertools.repeat((uuid.uuid4().hex, folder, list(parts), list(only)))
    for chunks in itertools.takewhile(bool, session.pipeline(remote_files.next_chunks, calls)):
        if done >= BLOCK:
            progress.update("Downloading", done, None, "bytes")
        for name, offset, data in chunks:
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                raise ClusterbenchError(f"{folder}: will not fetch {name!r}, which lies outside it")
            path = target / name
            (path if data is None else path.parent).mkdir(parents=True, exist_ok=True)
            if data is not None:
                with path.open("ab" if offset else "wb") as file:
                    done += file.write(data)
    if done >= BLOCK:
        progress.update("Downloading", done, done, "bytes")
