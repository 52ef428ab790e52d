"""clusterbench clean RUN"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from clusterbench.cli.display import display, echo
from clusterbench.cli.options import ssh_options
from clusterbench.wording import counted, quantity

if TYPE_CHECKING:
    from clusterbench.steps.clean import Cleaning


@click.command()
@click.argument("run", type=click.Path(readable=False))
@click.option("--keep", default=1, show_default=True, metavar="N", help="Leave the last N runs whole.")
@click.option("--dry-run", is_flag=True, help="Say what would be freed, and remove nothing.")
@ssh_options
def clean(run: str, **options: Any) -> None:
    """Free the disk space of finished runs. Every number stays.

    It removes images, sources, builds and the logs of passed measurements. RUN's runs are those in Previous/, and
    then the current one.
    """
    from clusterbench.steps.clean import clean

    with display() as progress:
        cleaning = clean(run, progress=progress, **options)
    echo(_describe(cleaning, options["dry_run"]))


def _describe(cleaning: "Cleaning", dry_run: bool) -> Iterator[str]:
    freed, removed = ("Would free", "Would remove") if dry_run else ("Freed", "Removed")
    if cleaning.freed:
        yield f"{freed} {quantity(sum(cleaning.freed.values()), 'B')} in {cleaning.run}."
        yield from (f"  {kind}: {quantity(size, 'B')}" for kind, size in cleaning.freed.items())
    else:
        yield f"Nothing to free in {cleaning.run}."
    if cleaning.tags:
        yield f"{removed} {counted(len(cleaning.tags), 'image tag')} from this machine's container engine."
    if cleaning.kept > 1:
        yield f"The last {cleaning.kept:,} runs stay whole."
    elif cleaning.is_unfinished:
        yield "The last run stays whole, since it is not finished."
    elif cleaning.kept:
        yield "The last run stays whole; to clean it too, add --keep 0."
