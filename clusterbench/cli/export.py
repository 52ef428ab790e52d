"""clusterbench export SOURCE --format FORMAT"""

from typing import Any

import click

from clusterbench.cli.options import ssh_options

MOST_DOUBTS = 10


@click.command()
@click.argument("source")
@click.option("--format", type=click.Choice(["bencher", "github", "openmetrics"]), required=True)
@click.option("--better", type=click.Choice(["lower", "higher"]), help="Only the metrics of this direction.")
@ssh_options
@click.pass_context
def export(context: click.Context, /, source: str, **options: Any) -> None:
    """Print a run's medians for Bencher, github-action-benchmark or Prometheus.

    SOURCE is a run directory, [user@]host:folder, the folder of a downloaded report, or its results.json. A point that
    has lost a measurement is left out, and the exit status is then 1.
    """
    from clusterbench.report.sections.parts import first_lines
    from clusterbench.steps.export import export
    from clusterbench.wording import printable

    found = export(source, **options)
    click.echo(found.text.encode(), nl=False)  # each format is UTF-8, whatever the locale
    if found.doubts:
        click.echo("The export is incomplete:", err=True)
    for line in first_lines(found.doubts, MOST_DOUBTS, "reason"):
        click.echo(f"  {line}", err=True)
    for note in found.notes:
        click.echo(printable(note), err=True)
    context.exit(found.exit_status)
