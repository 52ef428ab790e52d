"""The `clusterbench` command: its spellings, and its exit statuses."""

import atexit
import gc
import io
import os
import signal
import stat
import sys
from typing import Any

import click

from clusterbench.cli import commands, setting_up
from clusterbench.cli.bisect import bisect
from clusterbench.cli.clean import clean
from clusterbench.cli.compare import compare
from clusterbench.cli.dataset import dataset
from clusterbench.cli.export import export
from clusterbench.cli.history import history
from clusterbench.cli.timing import time_commands
from clusterbench.errors import ClusterbenchError, suggestion
from clusterbench.version import __version__
from clusterbench.wording import printable_lines

INTERRUPTED = 130
PARAMETERS = "--benchmark-parameters"


class CommandGroup(click.Group):
    """Whatever starts with no command's name is `deploy`, as Tensile's driver and the bare step flags need."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help", "--version") and not ctx.resilient_parsing:
            if args[0].isalpha() and not os.path.exists(args[0]) and not any("-only" in word for word in args):
                ctx.fail(f"there is no command or file '{args[0]}'; {suggestion(args[0], self.commands)}")
            args = ["deploy", *args]
        return super().parse_args(ctx, _one_parameter_to_a_flag(args))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _one_parameter_to_a_flag(arguments: list[str]) -> list[str]:
    """Tensile's flag takes any number of values, which click's cannot."""
    spelled: list[str] = []
    for word in arguments:
        if spelled[-2:-1] == [PARAMETERS] and "=" in word and not word.startswith("-"):
            spelled.append(PARAMETERS)
        spelled.append(word)
    return spelled


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="clusterbench %(version)s")
def cli() -> None:
    """Run a benchmark across a Slurm cluster, and get a result that can be trusted.

    \b
      clusterbench time 'gzip -6 -c f' 'zstd -3 -c f'
      clusterbench init gemm example
      clusterbench deploy example/gemm.yaml run1

    \b
    Also: clusterbench --run-only | --results-only | --run-and-results-only [RUN]
          clusterbench CONFIG RUN [--benchmark-parameters KEY=VALUE ...]

    Exit status: 0 all well; 1 something failed or is missing; 2 bad usage or config; 3 a regression, a slow node
    or a missed limit or reference; 130 interrupted.
    """


for command in (
    time_commands,
    *(commands.deploy, commands.run, commands.results, commands.status, commands.logs, commands.shell),
    *(commands.cancel, clean),
    *(compare, history, bisect, export),
    *(setting_up.init, setting_up.doctor, setting_up.readers, dataset, setting_up.schema, setting_up.completion),
):
    cli.add_command(command)


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


def _hang_up(*_: Any) -> None:
    """The terminal has gone. Neither writing to it nor the shell's second signal may keep us from ending workers."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with open(os.devnull, "wb") as nothing:
        for descriptor in (1, 2):
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.dup2(nothing.fileno(), descriptor)
    raise KeyboardInterrupt


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale that lacks a character is no reason to fail
    gc.set_threshold(1_000_000, 20, 100)  # a large plan is millions of objects, none of them garbage
    atexit.register(gc.freeze)  # nor need they be searched on the way out
    try:
        sys.exit(cli.main(prog_name="clusterbench", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)
    except (ClusterbenchError, OSError) as error:
        click.echo(printable_lines(str(error)), err=True)
        sys.exit(getattr(error, "exit_status", 1))
