"""RecordIO, TFRecord and text lines. The readers never seek, so they work on a FIFO."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import IO, Literal, NamedTuple

from clusterbench.errors import ClusterbenchError

Piece = bytes | memoryview

MAX_RECORD_BYTES = 256 << 20
_PIECE_BYTES = 4 << 20

_MAGIC = struct.pack("<I", 0xCED7230A)
_RECORDIO_HEADER = struct.Struct("<4sI")
_LENGTH_BITS = 29
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
# MXNet cuts a record where it holds the magic number, and restores that on reading. SageMaker does not.
_BETWEEN_PARTS = {"dmlc": _MAGIC, "sagemaker": b""}


class CorruptRecord(ClusterbenchError):
    """A stream is truncated or damaged in the frame that starts at `offset`."""

    def __init__(self, offset: int, fault: str) -> None:
        super().__init__(f"byte {offset}: {fault}")
        self.offset = offset


def read_recordio(
    stream: IO[bytes], dialect: Literal["dmlc", "sagemaker"] = "dmlc", max_record_bytes: int = MAX_RECORD_BYTES
) -> Iterator[bytes]:
    """Yield the records of a RecordIO stream. `dialect` says how the parts of a multipart record are joined."""
    if dialect not in _BETWEEN_PARTS:
        raise ValueError(f"unknown RecordIO dialect '{dialect}'; choose from {', '.join(_BETWEEN_PARTS)}")
    offset = start = 0
    joined: bytearray | None = None
    while header := _read(stream, 8, offset, may_end=True):
        magic, word = _RECORDIO_HEADER.unpack(header)
        flag, length = divmod(word, 1 << _LENGTH_BITS)
        if magic != _MAGIC:
            raise CorruptRecord(offset, f"expected RecordIO's magic number, found {magic.hex()}")
        if flag > _LAST:
            raise CorruptRecord(offset, f"unknown continuation flag {flag}")
        if joined is None and flag in (_MIDDLE, _LAST):
            raise CorruptRecord(offset, "a later part of a record has no first part")
        if joined is not None and flag in (_WHOLE, _FIRST):
            raise CorruptRecord(offset, f"a record starts inside the multipart record at byte {start}")
        if joined is not None:
            joined += _BETWEEN_PARTS[dialect]
        if (total := length + len(joined or b"")) > max_record_bytes:
            raise _too_long(offset, total, max_record_bytes)
        payload = _read(stream, length, offset)
        padding = -length % 4
        if padding and any(_read(stream, padding, offset)):
            raise CorruptRecord(offset, "the padding is not zero")
        if flag == _WHOLE:
            yield payload
        elif joined is None:
            start, joined = offset, bytearray(payload)
        else:
            joined += payload
            if flag == _LAST:
                yield bytes(joined)
                joined = None
        offset += 8 + length + padding
    if joined is not None:
        raise CorruptRecord(start, "truncated: a multipart record has no last part")


def read_tfrecord(stream: IO[bytes], max_skipped: int = 0, max_record_bytes: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    """Yield the records of a TFRecord stream. Up to `max_skipped` in a row are dropped if they fail their checksum."""
    masked_crc = _masked_crc()
    offset = skipped = 0
    while header := _read(stream, 12, offset, may_end=True):
        if masked_crc(header[:8]) != header[8:]:
            raise CorruptRecord(offset, "the TFRecord length fails its checksum")
        length = int.from_bytes(header[:8], "little")
        if length > max_record_bytes:
            raise _too_long(offset, length, max_record_bytes)
        payload = _read(stream, length, offset)
        if masked_crc(payload) == _read(stream, 4, offset):
            skipped = 0
            yield payload
        elif (skipped := skipped + 1) > max_skipped:
            raise CorruptRecord(offset, "the record fails its checksum")
        offset += 16 + length


def read_lines(stream: IO[bytes], max_record_bytes: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    """Yield each line without its newline. The last line need not end in one."""
    offset = 0
    while line := stream.readline(max_record_bytes + 1):
        record = line.removesuffix(b"\n")
        if len(record) > max_record_bytes:
            raise _too_long(offset, len(record), max_record_bytes)
        yield record
        offset += len(line)


def frame_recordio(*parts: Piece) -> Sequence[Piece]:
    """The record is never split into several frames, so both dialects read it alike."""
    length = sum(map(len, parts))
    if length >> _LENGTH_BITS:
        raise ValueError(f"a RecordIO frame cannot hold {length:,} bytes; use TFRecord")
    return _RECORDIO_HEADER.pack(_MAGIC, length), *parts, bytes(-length % 4)


def frame_tfrecord(*parts: Piece) -> Sequence[Piece]:
    masked_crc, record = _masked_crc(), b"".join(parts)
    length = len(record).to_bytes(8, "little")
    return length + masked_crc(length), record, masked_crc(record)


def frame_line(*parts: Piece) -> Sequence[Piece]:
    if b"\n" in (record := b"".join(parts)):
        raise ValueError("a line cannot hold a newline; use RecordIO or TFRecord")
    return record, b"\n"


class Format(NamedTuple):
    title: str  # This is SageMaker's spelling of the name.
    read: Callable[..., Iterator[bytes]]
    frame: Callable[..., Sequence[Piece]]  # It takes and returns pieces, so that a large record is not copied.
    framed_bytes: Callable[[int], int]

    def write(self, stream: IO[bytes], records: Iterable[bytes]) -> None:
        for record in records:
            stream.writelines(self.frame(record))


FORMATS = {
    "recordio": Format("RecordIO", read_recordio, frame_recordio, lambda length: 8 + length + -length % 4),
    "tfrecord": Format("TFRecord", read_tfrecord, frame_tfrecord, lambda length: 16 + length),
    "textline": Format("TextLine", read_lines, frame_line, lambda length: length + 1),
}


def format_named(name: str) -> Format:
    if name.lower() not in FORMATS:
        titles = ", ".join(known.title for known in FORMATS.values())
        raise ClusterbenchError(f"unknown record format '{name}'; choose from {titles}")
    return FORMATS[name.lower()]


def _read(stream: IO[bytes], count: int, offset: int, may_end: bool = False) -> bytes:
    """Read exactly `count` bytes. Reading in pieces keeps a corrupt length from allocating more than really arrives."""
    data = stream.read(count if count < _PIECE_BYTES else _PIECE_BYTES)
    if len(data) == count or (may_end and not data):
        return data
    gathered = bytearray(data)
    while missing := count - len(gathered):
        if not (data := stream.read(min(missing, _PIECE_BYTES))):
            raise CorruptRecord(offset, f"truncated: the stream ends at least {missing:,} bytes before this frame does")
        gathered += data
    return bytes(gathered)


def _too_long(offset: int, length: int, limit: int) -> CorruptRecord:
    fault = f"a record of {length:,} bytes or more is over the limit of {limit:,}"
    return CorruptRecord(offset, f"{fault}; if it is genuine, raise max_record_bytes")


@cache
def _masked_crc() -> Callable[[bytes], bytes]:
    import google_crc32c  # It is imported here so that an image which reads only RecordIO can do without it.

    def masked_crc(data: bytes) -> bytes:
        crc: int = google_crc32c.value(data)
        return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")

    return masked_crc
