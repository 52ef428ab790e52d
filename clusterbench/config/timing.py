"""The config of `clusterbench time`: an ordinary one, whose parameter `command` holds the commands."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clusterbench.config.layers.includes import Sites
from clusterbench.config.load import Config, load_config
from clusterbench.config.named_files import named_files
from clusterbench.errors import UsageError
from clusterbench.node.format.placeholders import OPENING

TIME_FOR_ONE, TIME_FOR_SEVERAL = "1.5s", "15s"
READS_OUTPUT = ("metrics", "expect", "reject", "invalid")


def timing_config(commands: Sequence[str], is_here: bool, sites: Sequence[str], overrides: Sequence[str]) -> Config:
    """It runs in the current folder, or else on copies of the files there that the commands name."""
    if not all(map(str.strip, commands)):
        raise UsageError("a command is empty; give each in quotes, as in: clusterbench time 'gzip -c f' 'zstd -c f'")
    # Equal values would count once, so a comment tells equal commands apart.
    names = [f"{each} # {place + 1}" if each in commands[:place] else each for place, each in enumerate(commands)]
    keys: dict[str, Any] = {"name": "time", "cases": [{"command": name} for name in names], "retries": 0, "workers": 1}
    keys["repeats"] = {"time": TIME_FOR_SEVERAL if len(names) > 1 else TIME_FOR_ONE}
    if len(names) > 1:
        keys["compare"] = {"command": names[0]}
    if not is_here:
        keys["files"] = [_as_text(path) for path in named_files("\n".join(commands), Path.cwd())]
    enter = f"cd {_as_text(shlex.quote(str(Path.cwd())))}\n" if is_here else ""

    def loaded(start: str) -> Config:
        given: Sites = sites or (False if is_here else None)  # the usual site file is about the cluster
        return load_config({**keys, "command": f"{start}{enter}{{{{ command | raw }}}}"}, given, overrides)

    config = loaded("exec >/dev/null\n")  # keeping the output would be timed too
    return loaded("") if any(key in config.benchmarks[0].keys for key in READS_OUTPUT) else config


def _as_text(text: str) -> str:
    return text.replace("{{", f"{{{{ {OPENING} }}}}")
