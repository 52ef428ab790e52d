"""The file that says that a dataset is complete, and what it holds."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

from isal.isal_zlib import crc32

from clusterbench.datasets.shape import Shape
from clusterbench.datasets.stores import Store
from clusterbench.errors import ClusterbenchError

MANIFEST = "manifest.json"
VERSION = 1


@dataclass(frozen=True)
class Manifest:
    shape: Shape
    checksums: tuple[int, ...]  # There is one CRC-32 for each distinct file, and its copies share it.

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()

    def encode(self) -> bytes:
        fields = {"version": VERSION, "shape": asdict(self.shape), "crc32": self.checksums}
        return json.dumps(fields, indent=1).encode() + b"\n"

    def faults(self, sizes: Mapping[str, int]) -> dict[str, str]:
        """Say which files are missing or have the wrong size. This needs only a listing, and reads no data."""
        size = self.shape.file_bytes
        return {
            name: f"ends at byte {sizes[name]}, not {size}" if name in sizes else "is missing"
            for name in self.shape.file_names()
            if sizes.get(name) != size
        }


def read_manifest(store: Store, sizes: Mapping[str, int]) -> Manifest | None:
    """Return None if `sizes`, the store's listing, has no manifest."""
    if MANIFEST not in sizes:
        return None
    text = b"".join(store.read(MANIFEST))
    try:
        fields = json.loads(text)
        manifest = Manifest(Shape(**fields["shape"]), tuple(fields["crc32"]))
        if fields["version"] == VERSION and len(manifest.checksums) == manifest.shape.files:
            return manifest
    except (ValueError, KeyError, TypeError):
        pass
    raise ClusterbenchError(
        f"{store.location}/{MANIFEST}: damaged, or not from this version of clusterbench; "
        "run `clusterbench dataset build` with --overwrite"
    )


def checksum(blocks: Iterable[bytes]) -> int:
    crc = 0
    for block in blocks:
        crc = crc32(block, crc)
    return crc
