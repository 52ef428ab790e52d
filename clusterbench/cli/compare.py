"""clusterbench compare BASE NEW"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from clusterbench.cli.options import fail_on_option, min_effect_option, ssh_options


@click.command()
@click.argument("base")
@click.argument("new")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write comparison.csv, comparison.json, report.html and report.md here.",
)
@fail_on_option
@min_effect_option("as in NEW's config, else 2%")
@ssh_options
@click.pass_context
def compare(context: click.Context, /, base: str, new: str, output: Path | None, **options: Any) -> None:
    """Test whether NEW is better or worse than BASE.

    Each is a run directory, [user@]host:folder, the folder of a downloaded report, or its results.json.
    """
    from clusterbench.findings.two_runs_outline import contrast_outline
    from clusterbench.report.formats.terminal import show
    from clusterbench.steps.compare import compare

    found = compare(base, new, output, **options)
    show(partial(contrast_outline, found))
    click.echo(f"Report: {output / 'report.html'}" if output else "Add --output DIR for the full report.")
    context.exit(found.exit_status)
