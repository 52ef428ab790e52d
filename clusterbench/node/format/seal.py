"""The seal with which a file of records ends if all of its task has passed at the first try.

It is the last record's last field, and a checksum of the task's version and all the bytes before it. So a reader can
take a sealed file for finished and sound without decoding it, and any damage or later change breaks the seal.
"""

from __future__ import annotations

from binascii import crc32
from collections.abc import Mapping, Sequence

from .plan import Group, encode

ENDING = b',"seal":"%08x"}\n'


class Sealer:
    """It encodes the records of one file, in their order."""

    def __init__(self, version: str, groups: Sequence[Group]) -> None:
        self._checksum = crc32(version.encode())
        self._due = sum(len(group.points) for group in groups)
        self._is_spotless = True

    def line(self, record: Mapping[str, object]) -> bytes:
        self._is_spotless &= record["status"] in ("started", "ok") and "step" not in record
        self._due -= record["status"] == "ok"
        data = encode(record)
        if self._is_spotless and not self._due:
            return data[:-1] + ENDING % crc32(data[:-1], self._checksum)
        self._checksum = crc32(data + b"\n", self._checksum)
        return data + b"\n"


def is_sealed(version: str, files: Mapping[str, bytes]) -> bool:
    """`files` maps the names of the task's record files to their content."""
    if len(files) != 1:
        return False
    (data,) = files.values()
    before = memoryview(data)[: -len(ENDING % 0)]
    return data.endswith(ENDING % crc32(before, crc32(version.encode())))
