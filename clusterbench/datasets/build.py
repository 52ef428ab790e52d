"""Fill a store with a dataset, doing only what is missing."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from isal.isal_zlib import crc32

from clusterbench.datasets.manifest import MANIFEST, Manifest, checksum, read_manifest
from clusterbench.datasets.shape import Shape, describe_bytes
from clusterbench.datasets.stores import Store, explained
from clusterbench.datasets.synthetic import generate
from clusterbench.datasets.transfer import Transfer
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.progress import SILENT, Progress

UNFINISHED = "unfinished.json"  # It is written first, so that a later build knows the shape of the files it finds.
DATA_FILE = re.compile(r"file_\d{6}\.(recordio|tfrecord)")
_DRAFT = re.compile(rf"\.({DATA_FILE.pattern}|{MANIFEST}|{UNFINISHED})\.\w+\.tmp")

# Given a shape and the number of one of its distinct files, this yields that file's bytes.
Content = Callable[[Shape, int], Iterable[bytes]]


def build(
    shape: Shape, store: Store, overwrite: bool = False, progress: Progress = SILENT, content: Content = generate
) -> tuple[Manifest, bool]:
    """Return the manifest, and whether anything had to be written. Files that are not a dataset's are left alone."""
    with explained(store):
        sizes = store.sizes()
        manifest = None if overwrite else read_manifest(store, sizes)
        if manifest and manifest.shape != shape:
            raise UsageError(
                f"{store.location}: holds a dataset with {differences(manifest.shape, asdict(shape))}; "
                "choose another name, or replace it with --overwrite"
            )
        if manifest and not manifest.faults(sizes):
            return manifest, False

        marker = Manifest(shape, ()).encode()
        was_begun = UNFINISHED in sizes and b"".join(store.read(UNFINISHED)) == marker
        names, size = set(shape.file_names()), shape.file_bytes
        resuming = not overwrite and (manifest or was_begun)
        kept = {name for name in names if sizes.get(name) == size} if resuming else set()
        stale = {name for name in sizes.keys() - kept if DATA_FILE.fullmatch(name) or _DRAFT.fullmatch(name)}
        if not (overwrite or manifest or UNFINISHED in sizes) and stale - names:
            raise UsageError(
                f"{store.location}: holds {min(stale - names)} but no manifest; "
                "choose another name, or replace the files with --overwrite"
            )
        needed = (len(names) - len(kept)) * size
        _check_space(store, needed, freed=sum(sizes[name] for name in stale))

        # In this order, an interruption never leaves a manifest or a marker beside files of another shape.
        store.delete([MANIFEST])
        store.delete(sorted(stale))
        store.write(UNFINISHED, [marker])
        transfer = Transfer(f"Writing {store.location.rpartition('/')[2]}", needed, store.calls_at_once, progress)
        manifest = Manifest(shape, _fill(shape, store, kept, content, transfer))
        store.write(MANIFEST, [manifest.encode()])
        store.delete([UNFINISHED])
        transfer.finish()
        return manifest, True


def differences(shape: Shape, wanted: dict[str, object]) -> str:
    found = asdict(shape)
    return ", ".join(f"{key} {found[key]} (not {value})" for key, value in wanted.items() if found[key] != value)


def _check_space(store: Store, needed: int, freed: int) -> None:
    free = store.prepare()
    if free is not None and needed > free + freed:
        raise ClusterbenchError(
            f"{store.location}: not enough space: the dataset needs {describe_bytes(needed)} and "
            f"{describe_bytes(free + freed)} is free; make room, or choose another place"
        )


def _fill(shape: Shape, store: Store, kept: set[str], content: Content, transfer: Transfer) -> tuple[int, ...]:
    """Write each distinct file once and have the store copy it, which saves uploads. Return the checksums."""
    checksums = [0] * shape.files
    originals = [min(kept.intersection(names) or names) for names in map(shape.copies_of, range(shape.files))]
    size = shape.file_bytes

    def summed(distinct: int) -> Iterator[bytes]:
        for block in transfer.counted(content(shape, distinct)):
            checksums[distinct] = crc32(block, checksums[distinct])
            yield block

    def write(distinct: int) -> None:
        if originals[distinct] in kept:
            checksums[distinct] = checksum(store.read(originals[distinct]))
        else:
            store.write(originals[distinct], summed(distinct))

    def batches() -> Iterator[tuple[str, list[str]]]:
        for distinct, original in enumerate(originals):
            missing = [name for name in shape.copies_of(distinct) if name != original and name not in kept]
            for start in range(0, len(missing), store.copies_per_call):
                yield original, missing[start : start + store.copies_per_call]

    def copy(batch: tuple[str, list[str]]) -> None:
        store.copy(*batch)
        transfer.count(len(batch[1]) * size)

    transfer.each(write, range(shape.files))
    transfer.each(copy, batches())
    return tuple(checksums)
