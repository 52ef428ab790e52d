"""Images pass through in chunks, so that their size does not matter."""

from collections.abc import Generator, Iterable, Iterator
from typing import IO

from clusterbench.progress import Progress

Chunks = Generator[bytes, None, None]
CHUNK_SIZE = 1 << 20


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_SIZE):
        yield chunk


def counted(chunks: Iterable[bytes], progress: Progress, activity: str, estimate: int | None) -> Iterator[bytes]:
    done = reported = 0
    for chunk in chunks:
        yield chunk
        done += len(chunk)
        if done - reported >= CHUNK_SIZE:
            progress.update(activity, done, max(estimate, done + 1) if estimate else None, "bytes")
            reported = done
    progress.update(activity, done, done, "bytes")


class ForwardFile:
    """Chunks as a file that seeks forwards. With it, tarfile skips a layer without the copies of its stream mode."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def read(self, size: int) -> bytes:
        return b"".join(self._take(size))

    def seek(self, position: int) -> int:
        for _ in self._take(position - self._position):
            pass
        return self._position

    def _take(self, size: int) -> Iterator[memoryview]:
        while size > 0:
            if not self._rest:
                if (chunk := next(self._chunks, None)) is None:
                    return
                self._rest = memoryview(chunk)
            piece, self._rest = self._rest[:size], self._rest[size:]
            self._position += len(piece)
            size -= len(piece)
            yield piece
