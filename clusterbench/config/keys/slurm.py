"""The `slurm` keys: what each job asks for."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from clusterbench.config.keys.values import ConfigSection, Count, Flag, Line, Lines, TimeLimit, Whole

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
GPU_OPTION = re.compile(r"-G|--gpus|--gres=(.*,)?gpu")
HARDWARE_OPTION = re.compile(r"-[CGc]|--(constraint|cpus-per|gres|gpus|gpu-freq|cpu-freq|hint|threads-per-core)")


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

    def hardware(self) -> list[Any]:
        """The part of the request that can change a value, for ids. Time limits, accounts and node lists cannot."""
        options = sorted(filter(HARDWARE_OPTION.match, self.options))
        return [self.clusters, self.partition, self.gpus, self.cpus, self.exclusive, options]

    def sharing_problems(self, slots: int) -> Iterator[str]:
        for kind, count in (("gpus", self.gpus), ("cpus", self.cpus)):
            if count and count < slots:
                yield f"{slots} slots cannot each have their own of {count} {kind}; use fewer, or raise slurm.{kind}"
        if slots > 1 and not self.gpus and any(map(GPU_OPTION.match, self.options)):
            yield "the slots would share the GPUs that slurm.options asks for; give their number as slurm.gpus"

    def unseen_changes(self, earlier: Mapping[str, Any]) -> list[str]:
        """The keys that differ from an earlier deploy's and can change a value, but are in no id."""
        had_login_shell = str((earlier.get("slurm") or {}).get("login_shell")).lower() == "true"
        return [] if had_login_shell == self.login_shell else ["slurm.login_shell"]
