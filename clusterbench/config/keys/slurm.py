"""The `slurm` keys: what each job asks for."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, PlainValidator, model_validator

from clusterbench.config.keys.resources import Resources
from clusterbench.config.keys.values import ConfigSection, Count, Flag, Line, Lines, TimeLimit
from clusterbench.node.format.plan import digest, encode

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
GPU_OPTION = re.compile(r"-G|--gpus|--gres=(.*,)?gpu\b")
HARDWARE_OPTION = re.compile(r"-[CGc]|--(constraint|cpus-per|gres|gpus|gpu-freq|cpu-freq|hint|threads-per-core)")


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:@+\[\]/-]+", text):
        raise ValueError(f"'{text}' is not a Slurm name or list; remove spaces, quotes and other punctuation")
    return text


def normalise_options(options: Iterable[str]) -> list[str]:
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
    """What an sbatch option sets, however it is spelled. Each kind of --gres is a setting of its own."""
    name = option.partition("=")[0] if option.startswith("--") else option[:2]
    return option.partition(":")[0] if name == "--gres" else SAME_SETTING.get(name, name)


def _sbatch_options(options: tuple[str, ...]) -> tuple[str, ...]:
    arguments = normalise_options(options)
    for argument in arguments:
        for long, short in (OWN_OPTIONS | KEYED_OPTIONS).items():
            if argument.partition("=")[0] == long or argument[:2] == short:
                remedy = f"use the key slurm.{long[2:]}" if long in KEYED_OPTIONS else "remove it"
                raise ValueError(f"clusterbench sets {long} itself; {remedy}")
    return tuple(arguments)


class Gpus(int):
    """How many, and of which type if that matters."""

    type = ""

    @property
    def gres(self) -> str:
        return ":".join(filter(None, ["gpu", self.type, str(int(self))]))


def _gpus(value: Any) -> Gpus:
    if not (match := re.fullmatch(r"(?:([\w.+-]+):)?(\d{1,9})", str(value))):
        raise ValueError(f"'{value}' is not a whole number; write one such as 4, or a type and a number, as in a100:4")
    gpus = Gpus(match[2])
    gpus.type = match[1] or ""
    return gpus


def _megabytes(value: Any) -> int:
    """As in Slurm, a bare number is megabytes, prefixes are powers of 1024, and 0 stands for all."""
    match = re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])i?B?)?", str(value), re.IGNORECASE)
    if value != "all" and not (match and float(match[1])):
        raise ValueError(
            f"'{value}' is not an amount of memory; write it as 500M or 64G, or `all` for the whole node's"
        )
    return math.ceil(float(match[1]) * 1024 ** ("KMGT".index((match[2] or "M").upper()) - 1)) if match else 0


Word = Annotated[Line, AfterValidator(_word)]


class SlurmKeys(ConfigSection):
    partition: Word | None = None
    account: Word | None = None
    time: TimeLimit | None = None
    """The limit of each job. A bare number is minutes."""
    gpus: Annotated[Gpus, PlainValidator(_gpus, json_schema_input_type=int | str)] = Gpus(0)
    """On each node: a number, or a type and a number, as in a100:4."""
    memory: Annotated[int, PlainValidator(_megabytes, json_schema_input_type=int | str)] | None = None
    """On each node, as in 64G; `all` is the whole node's. Default: the site's."""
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

    @model_validator(mode="after")
    def _has_one_memory(self) -> Self:
        if self.memory is not None and self.has_memory_option:
            raise ValueError("has both `memory` and a --mem option; keep one")
        return self

    @property
    def has_memory_option(self) -> bool:
        return "--mem" in map(setting_of, self.options)

    def resources(self) -> Resources:
        return Resources(int(self.gpus), self.cpus, self.partition, self.nodelist, self.exclude)

    def size_key(self) -> tuple[bool, float, float]:
        """A sort key by which the request with the most memory, and then the most time, comes last."""
        return self.memory == 0, self.memory or 0, self.time or 0

    def summary(self) -> str:
        """For people: the keys that most often tell one benchmark's jobs from another's."""
        memory = self.memory is not None and (f"{self.memory:,} MB" if self.memory else "all memory")
        return ", ".join(
            map(
                str,
                filter(
                    None,
                    [
                        self.partition and f"partition {self.partition}",
                        self.gpus and self.gpus.gres,
                        memory,
                        self.nodelist,
                    ],
                ),
            )
        )

    def identity(self) -> str:
        return digest(encode([vars(self), self.gpus.type]))[:6]

    def hardware(self) -> list[Any]:
        """The part of the request that can change a value, for ids. Time limits, accounts and node lists cannot."""
        options = sorted(filter(HARDWARE_OPTION.match, self.options))
        return [
            self.clusters,
            self.partition,
            self.gpus.gres if self.gpus.type else self.gpus,
            self.cpus,
            self.exclusive,
            options,
        ]

    def whole_run_differences(self, top: "SlurmKeys") -> list[str]:
        return [
            key
            for key in ("clusters", "login_shell")
            if key in self.model_fields_set and getattr(self, key) != getattr(top, key)
        ]

    def sharing_problems(self, slots: int) -> Iterator[str]:
        for kind, count in (("gpus", self.gpus), ("cpus", self.cpus)):
            if count and count < slots:
                yield f"{slots} slots cannot each have their own of {count} {kind}; use fewer, or raise slurm.{kind}"
        if slots > 1 and not self.gpus and any(map(GPU_OPTION.match, self.options)):
            yield "the slots would share the GPUs that slurm.options asks for; give their number as slurm.gpus"

    def has_other_login_shell(self, earlier: Mapping[str, Any]) -> bool:
        """Than that stored config."""
        return self.login_shell != (str((earlier.get("slurm") or {}).get("login_shell")).lower() == "true")
