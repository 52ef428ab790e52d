"""Read a dataset back, and say where it differs from what was written."""

from collections.abc import Iterable
from itertools import zip_longest

from clusterbench.datasets.build import DATA_FILE
from clusterbench.datasets.manifest import Manifest, checksum, read_manifest
from clusterbench.datasets.stores import Store, as_file, explained
from clusterbench.datasets.synthetic import generate
from clusterbench.datasets.transfer import Transfer
from clusterbench.errors import ClusterbenchError
from clusterbench.progress import SILENT, Progress

FAULTS_SHOWN = 10


def verify(store: Store, progress: Progress = SILENT) -> Manifest:
    """Return the manifest if the dataset is sound. Otherwise raise an error that lists its faults."""
    with explained(store):
        sizes = store.sizes()
        manifest = read_manifest(store, sizes)
        if not manifest:
            raise no_dataset(store, bool(sizes))
        shape, names = manifest.shape, manifest.shape.file_names()
        faults = manifest.faults(sizes)
        whole = [(number // shape.copies, name) for number, name in enumerate(names) if name not in faults]
        transfer = Transfer("Verifying", len(whole) * shape.file_bytes, store.calls_at_once, progress)

        def check(file: tuple[int, str]) -> None:
            distinct, name = file
            if checksum(transfer.counted(store.read(name))) != manifest.checksums[distinct]:
                located = len(faults) < FAULTS_SHOWN and _locate_damage(manifest, distinct, store.read(name))
                faults[name] = located or "fails its checksum"

        transfer.each(check, whole)
        transfer.finish()
    faults |= {name: "is not in the manifest" for name in sizes.keys() - names if DATA_FILE.fullmatch(name)}
    if faults:
        lines = [f"{store.location}/{name}: {faults[name]}" for name in sorted(faults)[:FAULTS_SHOWN]]
        summary = f"{store.location}: faults in {len(faults):,} of {len(names):,} files; delete those and build again"
        raise ClusterbenchError("\n".join([*lines, summary]))
    return manifest


def no_dataset(store: Store, has_files: bool) -> ClusterbenchError:
    fault = "the dataset is incomplete, as it has no manifest" if has_files else "there is no dataset here"
    return ClusterbenchError(f"{store.location}: {fault}; check the name, or run `clusterbench dataset build`")


def _locate_damage(manifest: Manifest, distinct: int, blocks: Iterable[bytes]) -> str | None:
    """Name the first wrong byte. A checksum cannot say where it is, so the file is generated again and compared."""
    if checksum(generate(manifest.shape, distinct)) != manifest.checksums[distinct]:
        return None  # The dataset was built with a version of numpy that draws other numbers from the seed.
    file, offset = as_file(blocks), 0
    for right in generate(manifest.shape, distinct):
        if (found := file.read(len(right))) != right:
            within = next(index for index, (a, b) in enumerate(zip_longest(right, found)) if a != b)
            return f"is corrupt at byte {offset + within}"
        offset += len(right)
    return None
