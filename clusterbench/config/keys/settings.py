"""The keys that describe one benchmark."""

import glob
import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from clusterbench.config.keys.sources import DatasetSource, ImageSource
from clusterbench.config.keys.values import (
    ConfigSection,
    Count,
    Duration,
    Filled,
    Line,
    Lines,
    Number,
    Regex,
    Text,
    Whole,
    existing,
    folder_of,
    one_or_more,
    path_of,
)
from clusterbench.config.own_output import is_own_output, is_run_directory
from clusterbench.node.format.plan import Mount

SHELL_KEYS = ("command", "prepare", "before")


def _short_for(key: str, section: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=section | Text
    )


def _input_files(value: Any) -> tuple[tuple[str, Path], ...]:
    """Pairs of name in the working folder and source. What lies under the config's folder keeps its relative path."""
    path, folder = path_of(value), folder_of(value)
    if is_run_directory(path):
        raise ValueError(f"'{value}' is a run directory, which is never shipped; name the files in it that you need")
    found = [] if path.exists() else glob.glob(os.path.expanduser(value), root_dir=folder, recursive=True)
    found = [name for name in found if not _is_our_output(Path(name), folder)]
    if not found:
        existing(value)
    sources = {name: folder / os.path.expanduser(name) for name in sorted(found) or [value]}
    return tuple(
        (os.path.normpath(name) if _is_inside(name) else os.path.basename(os.path.abspath(path)), path)
        for name, path in sources.items()
    )


def _is_our_output(name: Path, folder: Path) -> bool:
    """`**` would otherwise match more at each deploy, and make every measurement look new."""
    return "__pycache__" in name.parts or any(is_own_output(folder / part) for part in (name, *name.parents[:-1]))


def _is_inside(name: str) -> bool:
    return not name.startswith(("/", "~")) and ".." not in Path(name).parts


def _in_working_folder(name: str) -> str:
    if not _is_inside(name):
        raise ValueError(f"'{name}' is outside the working folder; give a relative path without '..'")
    return os.path.normpath(name)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"'{name}' cannot name a variable; use letters, digits and _")
    return name


def _with_absolute_source(dataset: Any) -> Any:
    source = dataset.get("source") if isinstance(dataset, dict) else None
    return dataset | {"source": str(path_of(source))} if isinstance(source, str) and "://" not in source else dataset


def _mount(value: Any) -> Mount:
    match = re.fullmatch(r"([^:,\n]+)(?::(/[^:,\n]*))?(?::(ro|rw))?", value) if isinstance(value, str) else None
    if not match:
        raise ValueError(f"'{value}' is not a mount; write /on/node:/in/container or /on/node:/in/container:ro")
    source = os.path.normpath(folder_of(value) / os.path.expanduser(match[1]))
    return Mount(source, str(PurePosixPath(match[2] or source)), match[3] == "ro")


InputFiles = Annotated[
    tuple[Annotated[tuple[tuple[str, Path], ...], PlainValidator(_input_files, json_schema_input_type=str)], ...],
    one_or_more(str),
]
WorkingFile = Annotated[Line, AfterValidator(_in_working_folder)]


class MetricRule(ConfigSection):
    """How to read a number from a measurement's output. Give `regex` or `json`."""

    regex: Regex | None = None
    """The number is the group `value`, else the first unnamed group. Other named groups make a table."""
    json_: Line | None = None
    """A JMESPath expression."""
    by: Lines = ()
    """With `json`, for a list of objects: the fields that name a row."""
    value: Line | None = None
    """With `by`: the field that holds the number. Default: the one named like the metric."""
    file: WorkingFile | None = None
    """Read this file of the working folder instead of the output."""
    unit: Text = ""
    better: Literal["higher", "lower"] | None = None
    min: Number | None = None
    max: Number | None = None

    model_config = ConfigSection.model_config | {"alias_generator": lambda name: name.rstrip("_")}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.regex and self.json_:
            raise ValueError("has both regex and json; keep one")
        if (self.by and not self.json_) or (self.value and not self.by):
            raise ValueError("`by` needs `json`, and `value` needs `by`; in a regex, named groups make a table")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has min above max, so nothing could pass; swap them")
        if self.regex and self.row_names and re.compile(self.regex).groups == len(self.row_names):
            raise ValueError("has no group for the number; add (?P<value>...)")
        for expression in filter(None, [self.json_, self.value]):
            _check_jmespath(expression)
        return self

    @property
    def row_names(self) -> tuple[str, ...]:
        pattern = re.compile(self.regex or "")
        return self.by or tuple(name for name in pattern.groupindex if name != "value" and pattern.groups > 1)


def _check_jmespath(expression: str) -> None:
    import jmespath

    try:
        jmespath.compile(expression)
    except jmespath.exceptions.JMESPathError as error:
        raise ValueError(f"bad JMESPath: {str(error).splitlines()[0].rstrip(':')}; see jmespath.org") from None


class OutputCheck(ConfigSection):
    regex: Regex
    file: WorkingFile | None = None
    """Look in this file of the working folder instead of the output."""


Checks = Annotated[
    tuple[Annotated[OutputCheck, _short_for("regex", OutputCheck)], ...], one_or_more(OutputCheck | Text)
]


class Mpi(ConfigSection):
    nodes: Count = 1
    ranks_per_node: Count = 1
    launcher: Literal["srun", "mpirun"] = "srun"
    """Locally it is always mpirun."""
    plugin: Line | None = None
    """For `srun --mpi`. Default: pmix where Slurm has it, else the site's default."""
    options: Lines = ()
    """More arguments for the launcher."""
    interface: Line | None = None
    """The network interface for TCP and NCCL traffic."""


class Settings(ConfigSection):
    """A benchmark at one point. The shell keys still hold their placeholders."""

    command: Filled | None = None
    """What to time. Without it, the image's own entry point."""
    files: InputFiles = ()
    """Copied with the run, and found in the command's working folder."""
    prepare: Filled | None = None
    """Untimed, once per worker for each distinct text and `env`. Its outputs join `files`."""
    before: Filled | None = None
    """Untimed, before each measurement."""
    templates: InputFiles = ()
    """Files in which placeholders are filled for each point."""
    workdir: Line | None = None
    """Where working folders are made. Default: node-local; under the run directory for MPI."""
    env: dict[Annotated[str, AfterValidator(_variable)], Text] = {}
    repeats: Count = 1
    warmup: Whole = 0
    """Untimed runs before a slot first measures a point."""
    timeout: Duration | None = None
    """For each measurement."""
    retries: Whole = 1
    task_size: Count | None = None
    """Measurements in each task; for Tensile, size entries in each shard."""
    metrics: dict[str, Annotated[MetricRule, _short_for("regex", MetricRule)]] = {}
    expect: Checks = ()
    """What the output must match."""
    reject: Checks = ()
    """What the output must not match."""
    artifacts: Annotated[tuple[WorkingFile, ...], one_or_more(str)] = ()
    """Files to keep from the working folder."""
    image: Annotated[ImageSource, _short_for("ref", ImageSource)] | None = None
    mounts: Annotated[
        tuple[Annotated[Mount, PlainValidator(_mount, json_schema_input_type=str)], ...], one_or_more(str)
    ] = ()
    mpi: Mpi | None = None
    dataset: (
        Annotated[DatasetSource, BeforeValidator(_with_absolute_source), _short_for("name", DatasetSource)] | None
    ) = None
    slots: Count = 1
    """Measurements at once in one worker, each on its own CPUs and GPUs."""
