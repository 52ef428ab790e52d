"""The commands that act on a run. Each imports what it needs only when called, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Any

import click

from clusterbench.cli import options
from clusterbench.cli.display import StderrProgress, display, echo
from clusterbench.errors import UsageError
from clusterbench.wording import printable_lines

STEP_FLAGS = {
    "deploy_only": {"deploy"},
    "run_only": {"run"},
    "results_only": {"results"},
    "run_and_results_only": {"run", "results"},
}


def _execute(steps: set[str], **arguments: Any) -> None:
    from clusterbench.cli.pipeline import Pipeline

    sys.exit(Pipeline(steps, **arguments).execute())


@click.command()
@click.argument("paths", nargs=-1, metavar="CONFIG RUN", type=click.Path(readable=False))
@click.option("--deploy-only", is_flag=True, help="Only write the run directory.")
@click.option("--run-only", is_flag=True, help="Only measure what is missing.")
@click.option("--results-only", is_flag=True, help="Only merge, with CONFIG's metrics if it is given.")
@click.option("--run-and-results-only", is_flag=True, help="Measure and merge.")
@options.config_options
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only benchmarks with this tag; a,b means either.")
@click.option("--where", "-w", multiple=True, metavar="NAME=VALUE", help="Only these points, as in benchmark='osu*'.")
@options.against_option
@options.profile_option
@options.label_option
@click.option("--dry-run", is_flag=True, help="Print the plan and the scripts, and write nothing.")
@click.option("--fresh", is_flag=True, help="Measure everything again, and keep the old results aside.")
@options.detach_option
@options.retry_option
@options.interrupt_option
@options.fail_on_option
@options.output_option
@options.parameters_option
@options.ssh_options
def deploy(paths: tuple[str, ...], **arguments: Any) -> None:
    """Deploy a config, run it, and merge the results.

    RUN is a folder on the shared file system, or [user@]host:folder. Deploying into it again measures only what
    is new, changed or missing.
    """
    chosen = [steps for flag, steps in STEP_FLAGS.items() if arguments.pop(flag)]
    if len(chosen) > 1:
        raise UsageError("the step flags exclude each other; give at most one")
    if len(paths) > 2:
        raise UsageError(f"'{paths[2]}' is one argument too many; give CONFIG and RUN, and quote a path with spaces")
    steps = chosen[0] if chosen else {"deploy", "run", "results"}
    config, address = (*paths, None, None)[:2] if "deploy" in steps else (None, None, *paths)[-2:]
    _execute(steps, config=config, address=address, **arguments)


@click.command()
@options.run_argument
@options.detach_option
@options.retry_option
@options.interrupt_option
@options.output_option
@options.ssh_options
@click.option("--background", metavar="LOG", hidden=True)
def run(background: str | None, **arguments: Any) -> None:
    """Measure what is missing, or attach to the run's jobs."""
    if background:
        from clusterbench.cli.pipeline import run_in_background

        sys.exit(run_in_background(arguments["address"], arguments["ssh"], background))
    _execute({"run", "results"} if arguments["output"] else {"run"}, **arguments)


@click.command()
@options.run_argument
@options.fail_on_option
@options.output_option
@options.parameters_option
@options.ssh_options
def results(**arguments: Any) -> None:
    """Merge what the nodes have written into a report."""
    _execute({"results"}, **arguments)


@click.command()
@options.run_argument
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@options.ssh_options
def status(address: str | None, as_json: bool, ssh: Any) -> None:
    """Show progress, failures, and why jobs are pending."""
    import json
    import shlex

    from clusterbench.cli.last_run import recall
    from clusterbench.cli.summaries import describe_status
    from clusterbench.rundir.address import open_run
    from clusterbench.steps.status import status

    with open_run(*recall(address, ssh), StderrProgress()) as directory:
        summary = status(directory)
    echo([json.dumps(vars(summary), indent=2)] if as_json else describe_status(summary))
    if not as_json and summary.failed:
        echo([f"For their output: clusterbench logs {shlex.quote(summary.run)}"])
    if not as_json and summary.state == "stopped":
        resume = f"clusterbench run {shlex.quote(summary.run)}"
        echo([f"To resume: {'raise max_node_hours, and deploy again' if summary.is_spent else resume}"])


@click.command()
@options.run_argument
@click.option("--where", "-w", "filters", multiple=True, metavar="NAME=VALUE", help="As in n=256 or node=node3.")
@click.option("--all", "everything", is_flag=True, help="Every attempt, not only the first few failures.")
@click.option("--follow", "-f", is_flag=True, help="Print output as it comes, until the run ends.")
@options.ssh_options
def logs(address: str | None, filters: tuple[str, ...], everything: bool, follow: bool, ssh: Any) -> None:
    """Show the output of failed measurements, or of chosen ones."""
    from clusterbench.cli.last_run import recall
    from clusterbench.rundir.address import open_run
    from clusterbench.supervision import logs

    with open_run(*recall(address, ssh), StderrProgress()) as directory:
        last_heading = None
        for heading, output in logs.follow(directory, filters) if follow else ():
            click.echo(b"" if heading == last_heading else f"\n==> {printable_lines(heading)}\n".encode(), nl=False)
            click.echo(output, nl=False)
            last_heading = heading
        for heading, output in logs.excerpts(directory, filters, everything) if last_heading is None else ():
            click.secho(f"==> {printable_lines(heading)}", bold=True)
            click.echo(output, nl=not output.endswith(b"\n"))
            last_heading = heading
        if last_heading is None:
            click.echo("Nothing has run yet.")


class WithCommand(click.Command):
    """What follows `--` is the user's command, also where RUN is left out."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command(cls=WithCommand)
@options.run_argument
@click.option("--where", "-w", multiple=True, metavar="NAME=VALUE", help="Choose the point, as in n=256.")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="Copy the working folder here.")
@click.pass_context
def shell(context: click.Context, address: str | None, where: tuple[str, ...], output: Path | None) -> None:
    """Open a shell where one point runs, or run `-- COMMAND` there."""
    from clusterbench.cli.last_run import recall
    from clusterbench.deployment.visit import visit
    from clusterbench.rundir.address import open_run, split_address

    address, _ = recall(address, None)
    if host := split_address(address)[0]:
        raise UsageError(f"shell needs a run on this machine; log in to {host}, and run it there")
    with open_run(address) as directory:
        sys.exit(visit(directory, where, context.meta["command"], output))


@click.command()
@options.run_argument
@options.ssh_options
def cancel(address: str | None, ssh: Any) -> None:
    """End all of the run's jobs. What is measured is kept."""
    from clusterbench.cli.last_run import recall
    from clusterbench.steps.cancel import cancel

    address, ssh = recall(address, ssh)
    with display() as progress:
        cancel(address, ssh=ssh, progress=progress)
