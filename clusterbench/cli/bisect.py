"""clusterbench bisect CONFIG RUN GOOD..BAD"""

from functools import partial
from typing import Any

import click

from clusterbench.cli import options
from clusterbench.cli.display import display, echo


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(readable=False))
@click.argument("run", type=click.Path(readable=False))
@click.argument("commits", metavar="GOOD..BAD")
@click.option("--metric", metavar="NAME", help="[default: the one that has changed most]")
@click.option("--where", "-w", multiple=True, metavar="NAME=VALUE", help="Choose the point, as in n=256.")
@options.profile_option
@options.config_options
@click.option("--fresh", is_flag=True, help="Measure everything again, and keep the old results aside.")
@options.retry_option
@options.output_option
@options.ssh_options
@click.pass_context
def bisect(
    context: click.Context,
    /,
    path: str,
    sites: tuple[str, ...],
    assignments: tuple[str, ...],
    where: tuple[str, ...],
    **arguments: Any,
) -> None:
    """Find the commit of the config's git source that changed a metric.

    To resume it, repeat the command, or use `clusterbench run`.
    """
    from clusterbench.config.load import load_config
    from clusterbench.findings.run_outline import run_outline
    from clusterbench.report.formats.terminal import show
    from clusterbench.steps.bisect import bisect

    with display() as progress:
        outcome = bisect(load_config(path, sites, assignments, where=where), progress=progress, **arguments)
    show(partial(run_outline, outcome.findings))
    echo([f"\nResults: {outcome.folder}"])
    context.exit(outcome.exit_status)
