"""The commands for getting started: examples, a check of the cluster, and help for shells and editors."""

import sys
from pathlib import Path
from typing import Any

import click

from clusterbench.cli import options
from clusterbench.cli.display import display, echo
from clusterbench.errors import UsageError, suggestion
from clusterbench.wording import printable_lines

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def _example_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from clusterbench.cli.examples import examples

    return [name for name in examples() if name.startswith(start)]


@click.command()
@click.argument("example", required=False, shell_complete=_example_names)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
def init(example: str | None, folder: Path) -> None:
    """Write a commented example into DIR, or list the examples."""
    import shlex

    from clusterbench.cli.examples import copy_example, examples, summary

    if not example:
        echo(f"{name:12} {summary(path)}" for name, path in examples().items())
        echo(["\nTo start from one: clusterbench init EXAMPLE DIR"])
        return
    config = copy_example(example, folder)
    site = ["--site", str(folder / "site.yaml")] if examples()[example].with_name("site.yaml").exists() else []
    echo([f"Wrote {config}. To run it: {shlex.join(['clusterbench', 'deploy', str(config), 'run1', *site])}"])


@click.command()
@click.argument("paths", nargs=-1, metavar="[CONFIG] RUN", type=click.Path(readable=False))
@options.config_options
@click.option("--wait", type=click.IntRange(1), default=300, show_default=True, help="Seconds that the job may queue.")
@options.ssh_options
def doctor(
    paths: tuple[str, ...], sites: tuple[str, ...], assignments: tuple[str, ...], backend: Any, wait: int, ssh: Any
) -> None:
    """Check Slurm, the run directory, Python, runtimes and GPUs with one short job."""
    import os

    from clusterbench.config.load import load_config
    from clusterbench.deployment.doctor import doctor
    from clusterbench.rundir.address import open_run

    if len(paths) not in (1, 2):
        raise UsageError("doctor needs RUN, with a CONFIG before it if you like, as in: clusterbench doctor /nfs/run1")
    *config_path, address = paths
    config = (
        load_config(paths[0], sites, assignments)
        if config_path
        else load_config(os.devnull, sites, ["command=true", *assignments])
    )
    has_problems = False
    with display() as progress, open_run(address, ssh, progress) as directory:
        for subject, outcome, text in doctor(config, directory, backend, wait, progress):
            click.echo(f"{click.style(f'{outcome:8}', fg=COLOURS[outcome])}{subject}: {printable_lines(text)}")
            has_problems |= outcome == "problem"
    sys.exit(int(has_problems))


@click.command()
@click.argument("name", required=False)
def readers(name: str | None) -> None:
    """List the ready-made readers, or show one."""
    from clusterbench.config.readers.merging import readers

    texts = {name: path.read_text(encoding="utf-8") for name, path in readers().items()}
    if not name:
        echo(f"{name:18} {text.splitlines()[0].lstrip('# ')}" for name, text in texts.items())
        echo(["\nTo use one, add `reader: NAME` to a config. To see its rules: clusterbench readers NAME"])
    elif name in texts:
        click.echo(texts[name], nl=False)
    else:
        raise UsageError(f"there is no reader '{name}'; {suggestion(name, texts)}")


@click.command()
def schema() -> None:
    """Print a JSON Schema of the config, for editors."""
    import json

    from clusterbench.config.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script that completes commands, as in: eval "$(clusterbench completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "clusterbench", "_CLUSTERBENCH_COMPLETE", f"{shell}_source")
