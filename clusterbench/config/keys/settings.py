"""The keys that describe one benchmark."""

import glob
import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from clusterbench.config.keys.credentials import shown_url
from clusterbench.config.keys.fetched import FetchedSource, GitSource, UrlSource, fetched_source
from clusterbench.config.keys.metrics import Checks, Metrics
from clusterbench.config.keys.paths import PathSource, moved
from clusterbench.config.keys.repeats import Repeats
from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.keys.sources import DatasetSource, ImageSource
from clusterbench.config.keys.values import (
    ConfigSection,
    Count,
    Duration,
    Filled,
    Flag,
    Line,
    Lines,
    Regex,
    Text,
    Whole,
    WorkingFile,
    existing,
    folder_of,
    is_inside,
    one_or_more,
    path_of,
    short_for,
)
from clusterbench.config.own_output import is_own_output, is_run_directory
from clusterbench.config.yaml.tree import Keys
from clusterbench.node.format.built_ins import BUILT_IN_METRICS
from clusterbench.node.format.plan import Mount

SHELL_KEYS = ("command", "activate", "build", "prepare", "service", "before", "after")
LocalFiles = tuple[tuple[str, Path], ...]  # pairs of name in the working folder and source
SHIPPED_KEYS = ("files", "templates", "image", "mounts", "dataset", "watch")  # only a deploy can work these out


def _input_files(value: Any) -> LocalFiles:
    """What lies under the config's folder keeps its relative path."""
    if isinstance(value, str) and re.match(r"\w+://", value):
        raise ValueError(f"'{shown_url(value)}' is no path; under `files`, write it as {{url: ...}} or {{git: ...}}")
    path, folder = path_of(value), folder_of(value)
    if is_run_directory(path):
        raise ValueError(f"'{value}' is a run directory, which is never shipped; name the files in it that you need")
    found = [] if path.exists() else glob.glob(os.path.expanduser(value), root_dir=folder, recursive=True)
    found = [name for name in found if not _is_our_output(Path(name), folder)]
    if not found:
        existing(value)
    sources = {name: folder / os.path.expanduser(name) for name in sorted(found) or [value]}
    return tuple(
        (os.path.normpath(name) if is_inside(name) else os.path.basename(os.path.abspath(path)), path)
        for name, path in sources.items()
    )


def _files_entry(value: Any) -> LocalFiles | FetchedSource:
    if not isinstance(value, Keys):
        return _input_files(value)
    if "path" in value and not value.keys() & {"git", "url"}:
        return tuple(moved(value, [path for _, path in _input_files(value["path"])]))
    return fetched_source(value)


def _is_our_output(name: Path, folder: Path) -> bool:
    """`**` would otherwise match more at each deploy, and make every measurement look new."""
    return "__pycache__" in name.parts or any(is_own_output(folder / part) for part in (name, *name.parents[:-1]))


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


def _watched(value: Any) -> str:
    """`~` and variables are left for the host of the run directory."""
    return str(value) if str(value).startswith(("~", "$")) else os.path.normpath(path_of(value))


Templates = Annotated[
    tuple[Annotated[LocalFiles, PlainValidator(_input_files, json_schema_input_type=str)], ...], one_or_more(str)
]
InputFiles = Annotated[
    tuple[Annotated[LocalFiles | FetchedSource, PlainValidator(_files_entry)], ...],
    one_or_more(str | PathSource | UrlSource | GitSource),
]


class Mpi(ConfigSection):
    nodes: Count = 1
    ranks_per_node: Count = 1
    threads: Count | None = None
    """CPUs for each rank, and its OMP_NUM_THREADS. Default: an equal share of the node's CPUs, and no variable."""
    launcher: Literal["srun", "mpirun", "torch"] = "srun"
    """Locally, srun means mpirun. With torch, each rank gets the variables of torch.distributed, and needs no MPI."""
    plugin: Line | None = None
    """For `srun --mpi`. Default: the site's MpiDefault, else the one that suits the MPI on the node."""
    options: Lines = ()
    """More arguments for the launcher."""
    interface: Line | None = None
    """The network interface for TCP and NCCL traffic."""

    def stored(self) -> dict[str, Any]:
        """As a task file holds it. `threads` is left out unless it is set, so that ids from before it stay."""
        return self.model_dump(exclude=None if self.threads else {"threads"})


class ServiceKeys(ConfigSection):
    command: Filled
    """It must stay in the foreground, and listen on $CLUSTERBENCH_PORT."""
    ready: Filled | None = None
    """Tried until it succeeds. Default: until the port takes connections."""
    timeout: Duration = 600
    """For becoming ready."""
    restart: Literal["repeat", "measurement", "never"] = "repeat"
    """When it gets a new process. `measurement` is for a server whose caches flatter later points."""


class Settings(ConfigSection):
    """A benchmark at one point. The shell keys still hold their placeholders."""

    command: Filled | None = None
    """What to time. Without it, the image's own entry point."""
    files: InputFiles = ()
    """Copied with the run, and found in the command's working folder: paths, {path, into}, {url} or {git}."""
    watch: Annotated[
        tuple[Annotated[str, PlainValidator(_watched, json_schema_input_type=str)], ...], one_or_more(str)
    ] = ()
    """Files and folders outside `files`. A change in one measures anew."""
    activate: Filled | None = None
    """Untimed, such as `module load`. The variables that it sets hold for all later steps."""
    build: Filled | None = None
    """Like `prepare`, but made once for the run, and kept in its directory."""
    build_timeout: Duration | None = None
    """For each of `activate`, `build` and `prepare`. Default: 1h, or the job's time limit if that is less."""
    service: Annotated[ServiceKeys, short_for("command", ServiceKeys)] | None = None
    """A server that is started outside the timing, and serves many measurements."""
    secrets: Annotated[tuple[Annotated[Line, AfterValidator(_variable)], ...], one_or_more(str)] = ()
    """Variables that are passed on by name, and never stored."""
    prepare: Filled | None = None
    """Untimed, once per worker for each distinct text, `env` and filling of the templates. Its outputs join `files`."""
    before: Filled | None = None
    """Untimed, before each measurement."""
    after: Filled | None = None
    """Untimed, after each measurement, however that has ended."""
    templates: Templates = ()
    """Files in which placeholders are filled for each point."""
    workdir: Line | None = None
    """Where working folders are made. Default: node-local; under the run directory for MPI."""
    env: dict[Annotated[str, AfterValidator(_variable)], Text] = {}
    repeats: Repeats = 1
    """A number, or `auto` to stop once the answer is settled, which is short for {precision: 1%, max: 128}."""
    warmup: Whole = 0
    """Untimed runs before a slot first measures a point."""
    timeout: Duration | None = None
    """For each measurement."""
    retries: Whole = 1
    task_size: Count | None = None
    """Measurements in each task; for Tensile, size entries in each shard."""
    reader: Lines = ()
    """Ready-made metrics and checks, as `clusterbench readers` lists them. The config's own go on top."""
    metrics: Metrics = {}
    expect: Checks = ()
    """What the output must match."""
    reject: Checks = ()
    """What the output must not match."""
    invalid: Annotated[tuple[Regex, ...], one_or_more(str)] = ()
    """A failure whose output matches one of these is expected: it is not retried, and is no fault of the run."""
    artifacts: Annotated[tuple[WorkingFile, ...], one_or_more(str)] = ()
    """Files to keep from the working folder."""
    profile: Line | None = None
    """Run the variants of the worst changes once more: under `perf`, or behind a launcher of your own."""
    image: Annotated[ImageSource, short_for("ref", ImageSource)] | None = None
    mounts: Annotated[
        tuple[Annotated[Mount, PlainValidator(_mount, json_schema_input_type=str)], ...], one_or_more(str)
    ] = ()
    mpi: Mpi | None = None
    dataset: (
        Annotated[DatasetSource, BeforeValidator(_with_absolute_source), short_for("name", DatasetSource)] | None
    ) = None
    slots: Count = 1
    """Measurements at once in one worker, each on its own CPUs and GPUs."""
    each_node: Flag = False
    """Run every measurement in every slot of every selected node."""
    each_pair: Literal["quick", "all"] | None = None
    """Run it between pairs of the selected nodes, to find a bad node, link or switch."""
    slurm: SlurmKeys | None = None

    @property
    def built_in_metrics(self) -> list[str]:
        """Those that the config names, or uses in a formula."""
        rules = self.metrics
        named = {*rules, *(name for rule in rules.values() if rule.formula for name in rule.inputs)}
        found = [name for name in BUILT_IN_METRICS if name in named]
        return [name for name in found if not (name in rules and (rules[name].is_read or rules[name].formula))]

    def has_direction(self, metric: str) -> bool:
        rule = self.metrics.get(metric)
        return not rule or bool(rule.better) or metric in self.built_in_metrics

    @property
    def local_files(self) -> list[LocalFiles]:
        return [entry for entry in self.files if not isinstance(entry, FetchedSource)]

    @property
    def fetched_files(self) -> list[FetchedSource]:
        return [entry for entry in self.files if isinstance(entry, FetchedSource)]
