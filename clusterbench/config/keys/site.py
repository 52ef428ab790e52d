"""The keys that say where and how a run takes place. None of them takes a placeholder."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from clusterbench.config.keys.values import ConfigSection, Count, Duration, Flag, Line, Lines, Texts, TimeLimit, Whole
from clusterbench.node.format.plan import Layout

# Rounds and slots depend on these, so they cannot be left to `options`.
OWN_OPTIONS = {
    "--array": "-a", "--job-name": "-J", "--chdir": "-D", "--nodes": "-N", "--ntasks": "-n", "--wait": "-W",
    "--output": "-o", "--error": "-e", "--wrap": "", "--quiet": "-Q", "--ntasks-per-node": "",
}  # fmt: skip
KEYED_OPTIONS = {"--time": "-t", "--partition": "-p", "--nodelist": "-w", "--exclude": "-x", "--clusters": "-M"}
SAME_SETTING = {
    "-A": "--account", "-C": "--constraint", "-G": "--gpus", "-L": "--licenses", "-b": "--begin",
    "-c": "--cpus-per-task", "-d": "--dependency", "-m": "--distribution", "-q": "--qos",
    "--mem-per-cpu": "--mem", "--mem-per-gpu": "--mem",
}  # fmt: skip


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:@+\[\]/-]+", text):
        raise ValueError(f"'{text}' is not a Slurm name or list; remove spaces, quotes and other punctuation")
    return text


def one_to_an_item(options: Iterable[str]) -> list[str]:
    """One argument to an item: `--mem 4G` becomes `--mem=4G`, and `-C a100` becomes `-Ca100`."""
    arguments: list[str] = []
    for option in options:
        is_whole = re.match(r"--[\w-]+=(?!['\"])", option) and " --" not in option
        for word in [option] if is_whole else shlex.split(option):
            if word.startswith("-"):
                arguments.append(word)
            elif arguments and re.fullmatch(r"-\w|--[\w-]+", arguments[-1]):
                arguments[-1] += ("=" if arguments[-1].startswith("--") else "") + word
            else:
                raise ValueError(f"'{word}' is not an sbatch option; write it as in --qos=high")
    return arguments


def setting_of(option: str) -> str:
    """What an sbatch option sets, however it is spelled. Of two options for one setting, a job can have only one."""
    name = option.partition("=")[0] if option.startswith("--") else option[:2]
    return SAME_SETTING.get(name, name)


def _sbatch_options(options: tuple[str, ...]) -> tuple[str, ...]:
    arguments = one_to_an_item(options)
    for argument in arguments:
        for long, short in (OWN_OPTIONS | KEYED_OPTIONS).items():
            if argument.partition("=")[0] == long or argument[:2] == short:
                remedy = f"use the key slurm.{long[2:]}" if long in KEYED_OPTIONS else "remove it"
                raise ValueError(f"clusterbench sets {long} itself; {remedy}")
    return tuple(arguments)


Word = Annotated[Line, AfterValidator(_word)]


class SlurmKeys(ConfigSection):
    partition: Word | None = None
    account: Word | None = None
    time: TimeLimit | None = None
    """The limit of each job. A bare number is minutes."""
    gpus: Whole = 0
    """On each node."""
    cpus: Count | None = None
    """On each node. Default: all that the job gets."""
    nodelist: Word | None = None
    """The nodes to choose from."""
    exclude: Word | None = None
    """Nodes to keep off."""
    clusters: Word | None = None
    """The one cluster to submit to, at a site with several."""
    exclusive: Flag = True
    login_shell: Flag = False
    """Run each job in a login shell."""
    options: Annotated[Lines, AfterValidator(_sbatch_options)] = ()
    """More sbatch options."""


def _inside_run(path: str) -> str:
    normal = os.path.normpath(path)
    if normal.startswith("/") or normal.split("/")[0] in (".", "..") or re.search(r"[\\%]", path):
        raise ValueError(f"'{path}' does not lie inside the run directory; give a relative path without .., % or \\")
    return normal


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"'{name}' is not a plain file name; use letters, digits, ., _ and -")
    return name


Folder = Annotated[Line, AfterValidator(_inside_run)]
FileName = Annotated[Line, AfterValidator(_file_name)]


class LayoutKeys(ConfigSection):
    """What things are called in the run directory."""

    tasks: Folder = Layout.tasks
    images: Folder = Layout.images
    results: Folder = Layout.results
    final: Folder = Layout.final
    logs: Folder = Layout.logs
    job_script: FileName = Layout.job_script
    task_script: FileName = Layout.task_script

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        fixed = ["manifest.json", "runNode.sh", "Plans", "Rounds", "Node", "Files", "Datasets", "Previous", "Work"]
        others = [self.tasks, self.images, self.results, self.logs, self.job_script, self.task_script, *fixed]
        for index, name in enumerate(names := [self.final, *others]):
            for other in names[index + 1 :]:
                is_usual = index == 0 and other == self.results and name != other and name.startswith(f"{other}/")
                if not is_usual and (PurePosixPath(name).is_relative_to(other) or other.startswith(f"{name}/")):
                    raise ValueError(f"'{name}' and '{other}' overlap; give each a place of its own")
        return self


class TensileKeys(ConfigSection):
    """How Tensile's logic files are merged."""

    force_merge: Flag = False
    """A later task's row wins even if it is slower."""
    trim: Flag = True
    """Drop the leading dimensions from sizes."""


class Site(ConfigSection):
    name: Line | None = None
    """Default: the config file's name."""
    seed: Whole | None = None
    """For the order of measurements. Default: drawn at the first deploy, and recorded."""
    each_node: Flag = False
    """Run every measurement in every slot of every selected node."""
    node_wait: Duration = 900
    """With `each_node`: how long to wait for a busy node."""
    workers: Count | None = None
    """Jobs at once. Default: 1 locally; on Slurm the partition's nodes, at most 16."""
    runtime: Literal["docker", "podman", "apptainer"] | None = None
    """Default: the first that works on the node."""
    setup: Texts = ()
    """Shell lines that run before the worker."""
    python: Line | None = None
    """For the worker. Default: the first Python 3.9 or newer on the node."""
    fs_delay: Duration = 70
    """How late a file may show up on a network file system."""
    slurm: SlurmKeys | None = None
    layout: LayoutKeys = LayoutKeys()
    tensile: TensileKeys = TensileKeys()

    @property
    def local_workers(self) -> int:
        """How many divide the machine under the local backend."""
        return 1 if self.each_node else self.workers or 1
