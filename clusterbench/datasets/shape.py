"""What a synthetic dataset consists of, and the datasets that have names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from clusterbench.datasets.example import envelope
from clusterbench.datasets.formats import FORMATS, MAX_RECORD_BYTES
from clusterbench.errors import suggestion
from clusterbench.node.format.dataset import file_name

SIZE_KEYS = ("dimension", "records", "files", "copies")
MAX_FILES = 1_000_000  # A file's name has room for six digits.
MAX_DIMENSION = MAX_RECORD_BYTES // 8 - 8


@dataclass(frozen=True)
class Shape:
    """There are `copies` of each of `files` distinct files. A file has `records` records of `dimension` float64s."""

    dimension: int = 65536
    records: int = 200
    files: int = 1
    copies: int = 1
    classes: int = 2
    format: str = "recordio"
    seed: int = 0

    def __post_init__(self) -> None:
        for key, least in {**dict.fromkeys((*SIZE_KEYS, "classes"), 1), "seed": 0}.items():
            if type(value := getattr(self, key)) is not int or not least <= value < 1 << 63:
                raise ValueError(f"{key} cannot be {value}; give a whole number from {least} up, of at most 18 digits")
        if self.format not in ("recordio", "tfrecord"):
            raise ValueError(f"unknown format '{self.format}'; choose from recordio, tfrecord")
        if self.dimension > MAX_DIMENSION:
            raise ValueError(f"dimension {self.dimension} makes too large a record; give at most {MAX_DIMENSION}")
        if self.total_files > MAX_FILES:
            raise ValueError(f"files times copies is over {MAX_FILES:,}; put more records in fewer files")

    @property
    def total_files(self) -> int:
        return self.files * self.copies

    @property
    def total_records(self) -> int:
        return self.records * self.total_files

    @property
    def total_bytes(self) -> int:
        return self.file_bytes * self.total_files

    @property
    def file_bytes(self) -> int:
        rounds, rest = divmod(self.records, self.classes)
        return rounds * self._bytes_of_labels_below(self.classes) + self._bytes_of_labels_below(rest)

    def copies_of(self, distinct: int) -> list[str]:
        """Name all the copies of one distinct file. They are numbered consecutively."""
        return [file_name(distinct * self.copies + copy, self.format) for copy in range(self.copies)]

    def file_names(self) -> list[str]:
        return [file_name(number, self.format) for number in range(self.total_files)]

    def _bytes_of_labels_below(self, end: int) -> int:
        """Add up one record for each label below `end`. Labels are varints, so the records differ in size."""
        total, label = 0, 0
        while label < end:
            wider = max(128, label * 128)  # From this label on, the varint takes one more byte.
            record = 8 * self.dimension + sum(map(len, envelope(8 * self.dimension, label)))
            total += (min(wider, end) - label) * FORMATS[self.format].framed_bytes(record)
            label = wider
        return total


NAMED = {
    "1GB.100MBFiles": Shape(records=200, files=1, copies=10),
    "1GB.1MBFiles": Shape(records=2, files=50, copies=20),
    "50GB.100MBFiles": Shape(records=200, files=1, copies=500),
    "50GB.1MBFiles": Shape(records=2, files=50, copies=1000),
}


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+=-]{0,99}", name, re.ASCII):
        raise ValueError(f"'{name}' cannot name a dataset; use up to 100 letters, digits, dots and dashes")


def shape_for(name: str, given: Mapping[str, Any]) -> Shape:
    """Start from the named dataset's shape, or else from the default one, and change the given keys."""
    check_name(name)
    if name not in NAMED and given.keys().isdisjoint(SIZE_KEYS):
        raise ValueError(
            f"unknown dataset '{name}'; give it a shape ({', '.join(SIZE_KEYS)}), or {suggestion(name, NAMED)}"
        )
    return replace(NAMED.get(name, Shape()), **given)


def describe_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.0f} PB"
