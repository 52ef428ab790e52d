"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]


def ssh_options(command: Command) -> Command:
    """The command gets `ssh`: an `Ssh`, or None if neither option was given."""

    @click.option("--ssh-config", type=click.Path(exists=True, dir_okay=False), help="In place of ~/.ssh/config.")
    @click.option(
        "--ssh", type=click.Choice(["paramiko", "openssh"]), help="[default: openssh if installed, else paramiko]"
    )
    @functools.wraps(command)
    def with_ssh(*arguments: Any, ssh_config: str | None, ssh: Any, **options: Any) -> None:
        from clusterbench.rundir.address import Ssh

        chosen = Ssh(Path(ssh_config).absolute() if ssh_config else None, ssh) if ssh_config or ssh else None
        command(*arguments, ssh=chosen, **options)

    return with_ssh


def label_pairs(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, str]]:
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"'{text}' is not NAME=VALUE; write it as in commit=4f2a9c1")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts)]


def _fraction(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from clusterbench.analysis.effects import parse_effect

    try:
        return parse_effect(text)
    except ValueError:
        raise click.BadParameter(f"'{text}' is not between 0% and 100%; write a percentage such as 2%") from None


def min_effect_option(default: str) -> Callable[[Command], Command]:
    help_text = f"The smallest change that counts as one.  [default: {default}]"
    return click.option("--min-effect", callback=_fraction, metavar="PERCENT", help=help_text)


def config_options(command: Command) -> Command:
    for option in (
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override a config key."),
        click.option(
            "--site",
            "sites",
            multiple=True,
            type=click.Path(),
            help="A later one wins. [default: ~/.config/clusterbench/site.yaml]",
        ),
        click.option(
            "--cluster-backend",
            "backend",
            type=click.Choice(["slurm", "local", "allocation"], case_sensitive=False),
            help="allocation is for nodes that you already hold. "
            "[default: slurm if sbatch is found or the config has `slurm:`]",
        ),
    ):
        command = option(command)
    return command


run_argument = click.argument("address", metavar="[RUN]", type=click.Path(readable=False), required=False)
against_option = click.option(
    "--against",
    metavar="REV",
    help="Compare the git source with this tag or commit, or with where it left this branch.",
)
profile_option = click.option("--profile", is_flag=True, help="Say in which functions the time has changed, by perf.")
label_option = click.option(
    "--label", "labels", multiple=True, callback=label_pairs, metavar="NAME=VALUE", help="Record this with the run."
)
detach_option = click.option("--detach", is_flag=True, help="Submit, and do not wait.")
retry_option = click.option("--retry-failed", is_flag=True, help="Measure the failures again too.")
interrupt_option = click.option("--cancel-on-interrupt", is_flag=True, help="Cancel the jobs on Ctrl-C or SIGTERM.")
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["worse", "inconclusive"]),
    default="worse",
    show_default=True,
    help="The verdict from which on the exit status is 3.",
)
output_option = click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Copy the reports here. [default for a remote run: a folder named after it]",
)
parameters_option = click.option(
    "--benchmark-parameters", "parameters", multiple=True, metavar="KEY=VALUE ...", help="Tensile's parameters."
)
