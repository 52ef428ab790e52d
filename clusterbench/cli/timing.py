"""clusterbench time COMMAND..."""

import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from clusterbench.cli import options
from clusterbench.cli.display import display, echo
from clusterbench.progress import Progress


class WithoutRemarks(Progress):
    """Only warnings and the count get through."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown

    def warn(self, message: str) -> None:
        self._shown.warn(message)

    def update(self, activity: str, done: int, total: int | None, unit: str = "") -> None:
        self._shown.update(activity, done, total, unit)


@click.command("time")
@click.argument("commands", nargs=-1, required=True, metavar="COMMAND...")
@click.option("--on", "address", metavar="RUN", help="Run on the cluster, with the files that the commands name.")
@options.profile_option
@options.output_option
@options.config_options
@options.ssh_options
@click.pass_context
def time_commands(
    context: click.Context,
    /,
    commands: tuple[str, ...],
    address: str | None,
    profile: bool,
    output: Path | None,
    sites: tuple[str, ...],
    assignments: tuple[str, ...],
    backend: str | None,
    ssh: Any,
) -> None:
    """Time a shell command, or compare several with the first.

    Several are measured in pairs until the answer is settled, or for 15 s; change that with --set repeats.time=1m.
    The exit status is 0 unless a command fails.
    """
    from clusterbench.config.timing import timing_config
    from clusterbench.findings.timing_outline import timing_outline
    from clusterbench.report.formats.terminal import show
    from clusterbench.rundir.address import open_run
    from clusterbench.steps.deploy import deploy
    from clusterbench.steps.load import load
    from clusterbench.steps.results import results
    from clusterbench.steps.run import measure_and_profile

    if profile and len(commands) == 1:
        raise click.UsageError("--profile explains a difference; give a second command")
    config = timing_config(commands, not address, sites, assignments)
    place = nullcontext(address) if address else tempfile.TemporaryDirectory(prefix="clusterbench-time-")
    with place as run, display() as shown, open_run(run, ssh, shown) as directory:
        progress = shown if address else WithoutRemarks(shown)
        backend = backend if address else "local"
        deploy(config, directory, profile=profile, backend=backend, fresh=True, progress=progress)
        measure_and_profile(directory, progress, cancel_on_interrupt=True)
        outcome = results(directory, output=output, just_ran=True, progress=progress) if address or output else None
        findings = outcome.findings if outcome else load(run).findings  # nobody would see a report
    show(partial(timing_outline, findings))
    echo([f"\nResults: {outcome.folder}"] if outcome else [])
    context.exit(int(bool(findings.failures) or findings.collected.is_open))
