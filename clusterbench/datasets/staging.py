"""At deploy time, put the data of a `dataset` key where the nodes can read it, unless it is there already."""

import hashlib
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

from isal.isal_zlib import crc32

from clusterbench.config.keys.sources import DatasetSource
from clusterbench.datasets.build import build, differences
from clusterbench.datasets.formats import FORMATS
from clusterbench.datasets.manifest import Manifest, read_manifest
from clusterbench.datasets.s3 import S3Store
from clusterbench.datasets.shape import NAMED, SIZE_KEYS, Shape, check_name, shape_for
from clusterbench.datasets.stores import Store, explained, folder_on, is_s3
from clusterbench.datasets.verify import no_dataset
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts.host import Host
from clusterbench.node.format.dataset import Dataset
from clusterbench.progress import Progress

FOLDER = "Datasets"
UNNAMED = "synthetic"


def check(source: DatasetSource) -> None:
    """Raise ValueError for what can be known to be wrong without looking at any data."""
    if not source.source:
        if not source.name and _given(source).keys().isdisjoint(SIZE_KEYS):
            raise ValueError(f"names no data; give a name such as {min(NAMED)}, a shape, or a source")
        shape_for(source.name or UNNAMED, _given(source))
    elif "://" in source.source and not source.source.startswith("s3://"):
        raise ValueError(f"source '{source.source}' is an unknown kind of address; give a folder or s3://bucket/prefix")
    elif source.name:
        check_name(source.name)


def stage(source: DatasetSource, host: Host, run: str, progress: Progress) -> Dataset:
    """Build or download the data into the run directory, unless it already lies in a folder on the host."""
    name = source.name or UNNAMED
    if not source.source:
        shape = shape_for(name, _given(source))
        # A sweep may give one name many shapes, and each needs a folder of its own.
        suffix = "" if NAMED.get(name) == shape else "-" + hashlib.sha256(repr(shape).encode()).hexdigest()[:12]
        folder = f"{FOLDER}/{name}{suffix}"
        manifest, _ = build(shape, folder_on(host, f"{run}/{folder}"), progress=progress)
    elif is_s3(source.source):
        _, bucket, manifest = _find(source, source.source, S3Store)
        folder = f"{FOLDER}/{name}-{manifest.digest[:12]}"
        _download(bucket, manifest, folder_on(host, f"{run}/{folder}"), progress)
    else:
        folder, _, manifest = _find(source, posixpath.normpath(source.source), lambda path: folder_on(host, path))
    shape = manifest.shape
    return Dataset(
        folder=folder,
        digest=manifest.digest,
        files=shape.total_files,
        file_bytes=shape.file_bytes,
        format=shape.format,
        mode=source.mode,
        channels=list(source.channel),
        epochs=source.epochs,
        hyperparameters={
            "channel": source.channel[0],
            "epochs": str(source.epochs),
            "dimension": str(shape.dimension),
            "record_format": FORMATS[shape.format].title,
            "records_per_epoch": str(shape.total_records),
            "bytes_per_epoch": str(shape.total_bytes),
            **source.hyperparameters,
        },
    )


def _given(source: DatasetSource) -> dict[str, Any]:
    return {key.name: value for key in fields(Shape) if (value := getattr(source, key.name)) is not None}


def _find(source: DatasetSource, place: str, open_store: Callable[[str], Store]) -> tuple[str, Store, Manifest]:
    """Find the complete dataset that a source means. A source may be the dataset's own folder, or the one above."""
    own = posixpath.basename(place.rstrip("/")) == source.name
    candidates = [place] if not source.name else [posixpath.join(place, source.name), *([place] if own else [])]
    for location in candidates:
        store = open_store(location)
        with explained(store):
            sizes = store.sizes()
            if manifest := read_manifest(store, sizes):
                break
    else:
        raise no_dataset(store, bool(sizes))
    for name, fault in manifest.faults(sizes).items():
        raise ClusterbenchError(f"{store.location}/{name}: {fault}; run `clusterbench dataset build` again")
    promised = {key: getattr(NAMED[source.name], key) for key in SIZE_KEYS} if source.name in NAMED else {}
    if different := differences(manifest.shape, promised | _given(source)):
        raise UsageError(f"{store.location}: has {different}; correct the config, or build the dataset that it means")
    return location, store, manifest


def _download(bucket: Store, manifest: Manifest, store: Store, progress: Progress) -> None:
    def downloaded(shape: Shape, distinct: int) -> Iterator[bytes]:
        name, crc = shape.copies_of(distinct)[0], 0
        for block in bucket.read(name):
            crc = crc32(block, crc)
            yield block
        if crc != manifest.checksums[distinct]:
            raise ClusterbenchError(f"{bucket.location}/{name}: fails its checksum; run `clusterbench dataset verify`")

    build(manifest.shape, store, progress=progress, content=downloaded)
