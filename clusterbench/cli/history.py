"""clusterbench history SOURCE..."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from clusterbench.cli.options import min_effect_option, ssh_options


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--accept", multiple=True, metavar="LABEL=VALUE", help="Accept the steps that began at this run.")
@click.option("--since", metavar="LABEL=VALUE", help="Leave out the runs before this one.")
@click.option(
    "--where",
    multiple=True,
    metavar="NAME=PATTERN",
    help="Keep only what has this label, benchmark, metric or parameter.",
)
@min_effect_option("as in the latest config, else 3%")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write history.csv, steps.csv, report.html and report.md here.",
)
@ssh_options
@click.pass_context
def history(context: click.Context, /, sources: tuple[str, ...], output: Path | None, **options: Any) -> None:
    """Find when runs got slower or faster, and what changed then.

    Each SOURCE is a run directory with its earlier results, [user@]host:folder, the folder of a downloaded report, or
    its results.json. The exit status is 3 for as long as the present level is worse than an earlier one. Runs with
    `compare` are followed by their ratio to the baseline, which leaves the machine out.
    """
    from clusterbench.report.formats.terminal import show
    from clusterbench.run_history.outline import history_outline
    from clusterbench.steps.history import history

    found = history(sources, output, **options)
    show(partial(history_outline, found))
    click.echo(f"Report: {output / 'report.html'}" if output else "Add --output DIR for the full report.")
    context.exit(found.exit_status)
