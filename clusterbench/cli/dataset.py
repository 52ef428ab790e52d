"""clusterbench dataset build | list | verify"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clusterbench.cli.display import display
from clusterbench.errors import ClusterbenchError, UsageError

if TYPE_CHECKING:
    from clusterbench.datasets.s3 import S3Store
    from clusterbench.datasets.shape import Shape
    from clusterbench.datasets.stores import FolderStore

COUNT = click.IntRange(min=1)


@click.group()
def dataset() -> None:
    """Build, list and verify synthetic datasets."""


@dataset.command()
@click.argument("name")
@click.argument("dest")
@click.option("--dimension", type=COUNT, metavar="N", help="float64 values in each record.  [default: 65536]")
@click.option("--records", type=COUNT, metavar="N", help="Records in each file.  [default: 200]")
@click.option("--files", type=COUNT, metavar="N", help="Distinct files.  [default: 1]")
@click.option("--copies", type=COUNT, metavar="N", help="Copies of each file.  [default: 1]")
@click.option("--classes", type=COUNT, metavar="N", help="Distinct labels.  [default: 2]")
@click.option("--format", type=click.Choice(["recordio", "tfrecord"], False), help="[default: recordio]")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="[default: 0]")
@click.option("--overwrite", is_flag=True, help="Replace the dataset if it exists.")
def build(name: str, dest: str, overwrite: bool, **given: Any) -> None:
    """Write the dataset NAME to DEST/NAME.

    NAME is one that `dataset list` shows, or any other with a shape. DEST is a folder or s3://bucket/prefix.
    A complete dataset is skipped, and an interrupted one is finished.
    """
    from clusterbench.datasets.build import build
    from clusterbench.datasets.shape import shape_for

    try:
        shape = shape_for(name, {key: value for key, value in given.items() if value is not None})
    except ValueError as error:
        raise UsageError(f"dataset build: {error}") from None
    store = _store(dest, name)
    with display() as progress:
        _, written = build(shape, store, overwrite, progress)
    outcome = "built" if written else "already complete, so skipped (--overwrite builds it again)"
    click.echo(f"{store.location}: {outcome}: {_summary(shape)}")


@dataset.command("list")
@click.argument("dest", required=False)
def list_(dest: str | None) -> None:
    """Show the named datasets, or those that are built in DEST."""
    from clusterbench.datasets.shape import NAMED

    rows = _built_in(dest) if dest else [(name, *_cells(shape)) for name, shape in NAMED.items()]
    if not rows:
        click.echo(f"{dest}: no datasets")
        return
    rows.insert(0, ("name", "dimension", "records", "files", "copies", "classes", "format", "seed", "bytes", ""))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells, remark in rows:
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=False))
        click.echo("  ".join([name.ljust(widths[0]), *numbers, remark]).rstrip())


@dataset.command()
@click.argument("place", nargs=-1, required=True, metavar="NAME DEST")
def verify(place: tuple[str, ...]) -> None:
    """Check every byte of DEST/NAME against its manifest.

    The dataset's own folder or address may stand in place of NAME DEST.
    """
    from clusterbench.datasets.verify import verify

    if len(place) > 2:
        raise click.UsageError("too many arguments; give NAME DEST")
    store = _store(*reversed(place))
    with display() as progress:
        manifest = verify(store, progress)
    click.echo(f"{store.location}: ok: {_summary(manifest.shape)}")


def _store(dest: str, name: str = "") -> "FolderStore | S3Store":
    from clusterbench.datasets.s3 import S3Store
    from clusterbench.datasets.stores import FolderStore, is_s3

    if not dest:
        raise UsageError("DEST is empty; give a folder, or s3://bucket/prefix")
    return S3Store(f"{dest}/{name}") if is_s3(dest) else FolderStore(Path(dest, name).expanduser())


def _built_in(dest: str) -> list[tuple[str, ...]]:
    from clusterbench.datasets.build import UNFINISHED
    from clusterbench.datasets.manifest import read_manifest
    from clusterbench.datasets.stores import explained

    parent = _store(dest)
    with explained(parent):
        names = parent.subfolders()
    rows = []
    for name in names:
        store = _store(dest, name)
        try:
            sizes = store.sizes()
            if manifest := read_manifest(store, sizes):
                rows.append((name, *_cells(manifest.shape, "incomplete" if manifest.faults(sizes) else "")))
            elif UNFINISHED in sizes:
                rows.append((name, *["-"] * 8, "incomplete"))
        except (OSError, ClusterbenchError):
            rows.append((name, *["-"] * 8, "unreadable"))
    return rows


def _cells(shape: "Shape", remark: str = "") -> list[str]:
    return [*map(str, vars(shape).values()), f"{shape.total_bytes:,}", remark]


def _summary(shape: "Shape") -> str:
    return f"{shape.total_records:,} records in {shape.total_files:,} files, {shape.total_bytes:,} bytes"
