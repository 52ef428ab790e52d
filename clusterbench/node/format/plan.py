"""What a deploy asks of the nodes. docs/run-directory.md describes the files."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple

from .image import Image

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
BUILDS = "Builds"
PROGRAMS = "Programs"
WORK = "Work"
LEDGER = "Ledger"
SHARED_STEPS = ("activate", "build", "prepare", "service")  # in their order; each serves many measurements
MARKER = ".clusterbench"  # the first file of every run directory
_ENCODER = json.JSONEncoder(separators=(",", ":"), default=vars)


def encode(value: Any) -> bytes:
    """Compact JSON. Dataclasses become objects."""
    return _ENCODER.encode(value).encode()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@dataclass(frozen=True)
class Layout:
    tasks: str = "Tasks"
    images: str = "Image"
    results: str = "Results"
    final: str = "Results/Final"
    logs: str = "Logs"
    job_script: str = "runBenchmark.sh"
    task_script: str = "enqueueTask.sh"


class Mount(NamedTuple):
    source: str
    target: str
    read_only: bool = False


@dataclass(frozen=True)
class Point:
    """How to run one combination of parameters. Placeholders are filled, except in `templates`."""

    label: str
    command: str = ""  # empty for the image's entry point
    prepare: str = ""
    before: str = ""
    env: dict[str, str] = field(default_factory=dict)
    files: str = ""  # a tar in the run directory, which holds the templates too
    templates: list[str] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)  # only where there are templates: their values
    workdir: str = ""
    image: str = ""  # a digest
    mounts: list[tuple[str, str, bool]] = field(default_factory=list)  # the fields of `Mount`
    mpi: dict[str, Any] = field(default_factory=dict)
    dataset: dict[str, Any] = field(default_factory=dict)
    shard: str = ""  # a file in the run directory with this point's share of the work
    warmup: int = 0
    timeout: float | None = None
    artifacts: list[str] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)  # regexes for the output of a failure that is expected
    activate: str = ""
    build: str = ""
    service: str = ""
    ready: str = ""  # succeeds once the service can be used; empty to wait for its port
    ready_timeout: float | None = None
    secrets: list[str] = field(default_factory=list)  # the names of variables
    build_timeout: float | None = None
    placeholders: list[str] | None = None  # those that its templates hold; None if that is unknown
    outside: str = ""  # changes with the `watch` paths, and whenever a deploy finds one of its programs replaced
    restart: str = "never"  # or `repeat` or `measurement`: when the service gets a new process
    first_restart: int = 0  # with `repeat`: the earlier repeats share one process,
    restart_every: int = 1  # and from then on so many do
    may_overload: bool = False  # its service. Then only its first repeat meets a process that has served others
    after: str = ""
    meters: list[str] = field(default_factory=list)  # the built-in metrics that are recorded only on request

    def between(self, pair: list[str]) -> Point:
        """With its ranks on just these two of the job's nodes."""
        return replace(self, mpi={**self.mpi, "hosts": pair})

    def key_of(self, step: str) -> str:
        """Points with the same one can share that step: it sees nothing in which they differ."""
        texts = [getattr(self, name) for name in SHARED_STEPS[: SHARED_STEPS.index(step) + 1]]
        filled = self.parameters if self.placeholders is None else [self.parameters[each] for each in self.placeholders]
        place = [self.files, self.image, self.mounts, self.workdir, self.outside]
        return digest(encode([texts, place, sorted(self.env.items()), filled]))

    @property
    def service_key(self) -> str:
        """Points with the same one can use the same running service. Empty without a service."""
        return self.service and digest(encode([self.key_of("service"), self.ready]))

    def process_key(self, repeat: int) -> str:
        """Measurements with the same one can meet the same process of the service. Empty if none can."""
        if self.restart != "repeat":
            return "" if self.restart == "measurement" else self.service_key
        turn = max(-1, (repeat - self.first_restart) // self.restart_every)
        if self.may_overload and repeat:
            return f"{self.service_key}.{self.label}.{-repeat if turn < 0 else turn}"
        return f"{self.service_key}.{turn}"


class Group(NamedTuple):
    """Measurements that run back to back and are retried together: one, or the variants of a comparison."""

    points: tuple[str, ...]  # in running order
    repeat: int
    retries: int

    @property
    def key(self) -> str:
        return f"{'+'.join(sorted(self.points))}.{self.repeat}"


def read_groups(rows: list[Any]) -> list[Group]:
    return [Group(tuple(points), repeat, retries) for points, repeat, retries in rows]


class Task(NamedTuple):
    name: str
    pool: str
    version: str  # Tasks/<name>/<version>.json holds its groups and points
    slot: int | None  # with `each_node`, the only slot that may take it
    pair: str = ""  # with `each_pair`, its two nodes, with a comma

    @property
    def nodes(self) -> list[str]:
        return self.pair.split(",")


def stage_of(groups: Iterable[Group]) -> int:
    """Under a budget, work is done stage by stage: all first repeats, the second, the next two, the next four..."""
    return min((group.repeat for group in groups), default=0).bit_length()


class Placement(str, Enum):
    """Where work runs."""

    ANYWHERE = "anywhere"
    NODE = "node"  # in each slot of one node
    PAIR = "pair"  # between two nodes, of a job that holds many


def pool_name(*parts: str) -> str:
    """From its place, if it has one, and its request."""
    return "-".join(filter(None, parts))


@dataclass(frozen=True)
class Pool:
    """One resource request, with its own workers and tasks."""

    name: str
    slots: int = 1
    mpi_nodes: int = 0
    mpi_ranks: int = 0  # on each node
    node: str = ""  # that it is placed on
    workers: int = 1
    options: list[str] = field(default_factory=list)  # for the scheduler's submit command
    mpi_cpus: int = 0  # on each node: the most that ranks with `threads` need
    gpus: int = 0  # on each node
    exclude: str = ""  # nodes that no job may use
    time_limit: float | None = None
    request: str = ""  # for people: how it differs from the other pools
    is_steered: bool = False  # batches add to its tasks
    placement: Placement = Placement.ANYWHERE
    max_nodes: int = 0  # of a job for pairs
    benchmark: str = ""  # that it is for alone, since that one needs another or is needed
    needs: list[str] = field(default_factory=list)  # the benchmarks that must have passed first, and theirs
    is_later: bool = False  # under a budget: it has further repeats, and waits for the other pools' first ones

    @property
    def job_nodes(self) -> int:
        """The most that one of its jobs holds."""
        return self.max_nodes or self.mpi_nodes or 1

    @classmethod
    def decode(cls, stored: dict[str, Any]) -> Pool:
        if "placement" not in stored:  # before format 3
            most = stored.pop("most_nodes", 0)
            stored.update(max_nodes=most, placement="pair" if most else "node" if stored["node"] else "anywhere")
        return cls(**{**stored, "placement": Placement(stored["placement"])})

    def workers_for(self, tasks: int, more_to_come: bool = False) -> int:
        return self.workers if more_to_come else max(1, min(self.workers, -(-tasks // self.slots)))


@dataclass(frozen=True)
class Plan:
    run_id: str
    name: str
    workload: str
    backend: str
    seed: int
    layout: Layout
    index: str  # the file that says what the points are, and how to read their output
    code: str  # the copy of this package
    scripts: str  # their digest
    pools: dict[str, Pool]
    tasks: list[Task]  # in the order in which to take them
    images: dict[str, Image]
    runtime: str | None
    interpreter: str  # the one that deployed the run
    cluster: str | None
    max_array: int  # 0 where the site has no job arrays
    node_wait: float
    fs_delay: float
    config: dict[str, Any]
    clusterbench: str  # the version that wrote it
    labels: dict[str, str] = field(default_factory=dict)  # such as the commit; they enter no id
    sources: dict[str, str] = field(default_factory=dict)  # the commit or checksum of each that deploy fetched
    secrets: list[str] = field(default_factory=list)  # the variables that jobs must be given, by name
    hardware: list[Any] = field(default_factory=list)  # what the backend gives unasked, as an allocation does
    max_node_hours: float | None = None
    first_batch: int = 0  # the number from which on batches are this plan's; 0 if it is not steered
    file: str = ""  # a copy of the manifest under a name that is written once, which no node can see stale
    format_version: int = FORMAT_VERSION

    @classmethod
    def decode(cls, data: bytes) -> Plan:
        fields = json.loads(data)
        # In format 1, these held for every pool.
        shared = {name: fields.pop(name) for name in ("gpus", "exclude", "time_limit") if name in fields}
        fields.update(
            layout=Layout(**fields["layout"]),
            pools={name: Pool.decode({**shared, **pool}) for name, pool in fields["pools"].items()},
            tasks=[Task(*task) for task in fields["tasks"]],
            images={key: Image(**image) for key, image in fields["images"].items()},
        )
        return cls(**fields)

    @property
    def is_pinned(self) -> bool:
        """Whether some of its jobs must each have one particular node."""
        return any(pool.placement is Placement.NODE for pool in self.pools.values())

    def task_file(self, task: Task) -> str:
        return f"{self.layout.tasks}/{task.name}/{task.version}.json"


class JobName(NamedTuple):
    """Jobs are found by name, since a submission can time out after it has succeeded, and then gives no id."""

    run: str
    pool: str
    round: int  # 0 for a job submitted by hand

    def __str__(self) -> str:
        return f"cb-{self.run}-{self.pool}-{self.round}"

    @classmethod
    def parse(cls, name: str) -> JobName:
        _, run, *pool, number = name.split("-")
        return cls(run, "-".join(pool), int(number))
