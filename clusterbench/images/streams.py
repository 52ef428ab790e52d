"""An image passes through in chunks, so that it need not fit in memory."""

import tarfile
from collections.abc import Generator, Iterable, Iterator
from types import SimpleNamespace
from typing import IO, cast

from clusterbench.progress import Progress

Chunks = Generator[bytes, None, None]
CHUNK_SIZE = 1 << 20


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_SIZE):
        yield chunk


def with_progress(chunks: Iterable[bytes], progress: Progress, activity: str, estimate: int | None) -> Iterator[bytes]:
    done = reported = 0
    for chunk in chunks:
        yield chunk
        done += len(chunk)
        if done - reported >= CHUNK_SIZE:
            progress.update(activity, done, max(estimate, done + 1) if estimate else None, "bytes")
            reported = done
    progress.update(activity, done, done, "bytes")


def read_as_tar(chunks: Iterator[bytes]) -> tarfile.TarFile:
    # In its stream mode, tarfile calls only read(), and buffers whatever amount that returns.
    file = SimpleNamespace(read=lambda size: next(chunks, b""))
    return tarfile.open(fileobj=cast(IO[bytes], file), mode="r|", bufsize=CHUNK_SIZE // 4)
