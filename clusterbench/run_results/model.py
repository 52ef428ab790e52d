"""What a run measured: the one shape that analysis and reports read."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from clusterbench.config.stored_reference import Reference
from clusterbench.node.format.built_ins import USAGE
from clusterbench.node.format.plan import Placement
from clusterbench.run_results.compact import compact
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.rundir.index import Pair

MeasurementStatus = Literal["ok", "failed", "timeout", "no_metric", "missing", "invalid"]
Labels = tuple[tuple[str, str], ...]
NO_USAGE = (None,) * len(USAGE)


def label(subject: str, labels: Iterable[tuple[str, str]]) -> str:
    """A point or a table row, as in `gemm n=256`."""
    return " ".join([subject, *(f"{name}={value}" for name, value in labels)])


def brief(reasons: Sequence[str]) -> str:
    return "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3} more" if len(reasons) > 3 else "")


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    min: float | None = None
    max: float | None = None
    is_primary: bool = True  # False for `seconds` where the config names other metrics
    unit_may_change: bool = False  # it is the printed one, so no bare number can be compared with this metric
    min_effect: float | None = None  # its own, in place of the benchmark's

    def effect_or(self, default: float) -> float:
        return default if self.min_effect is None else self.min_effect

    def allows(self, value: float) -> bool:
        """Whether it is within the limits."""
        return (self.min is None or self.min <= value) and (self.max is None or value <= self.max)


SECONDS = Metric("seconds", "s", "lower")


class Value(NamedTuple):
    metric: Metric  # its limits may differ from point to point
    value: float  # always finite
    row: Labels = ()  # for a table: the row's named groups, which act as parameters
    rounding: float = 0  # how far printing may have moved it: half of its last decimal. 0 without a decimal point


@compact(own=("seconds",), packed=("started", "log_span", "usage", "artifacts"))
@dataclass(unsafe_hash=True)
class Attempt:
    """One try at a measurement."""

    status: MeasurementStatus | Literal["interrupted"]
    reason: str
    node: str
    slot: int
    job: str
    started: float  # seconds since 1970, by the node's clock
    seconds: float | None
    exit_status: int | None
    log: str  # relative to the run directory
    log_span: tuple[int, int]  # byte offsets
    cpus: str = ""  # those that it could use, as in `0-3,8`
    gpus: str = ""
    artifacts: str = ""  # a folder, relative to the run directory
    node_list: str = ""  # under MPI: all of its nodes, with commas
    failed_node: str = ""  # under MPI: that of the rank that failed first
    is_running: bool = False
    usage: tuple[int | float | None, ...] = NO_USAGE  # a value for each name in `USAGE`
    unmetered: str = ""  # why its service's usage is unknown
    is_set_aside: bool = False  # by `--retry-failed`
    service: str = ""  # names the process of the service that it met; unknown before format 3

    def built_in(self, metric: str) -> float | None:
        return self.seconds if metric == "seconds" else self.usage[USAGE.index(metric)]

    @property
    def nodes(self) -> list[str]:
        return (self.node_list or self.node).split(",")

    @property
    def suspects(self) -> list[str]:
        """The nodes that its failure points at."""
        return [self.failed_node] if self.failed_node else self.nodes


@compact(own=("id", "parameters", "repeat", "group", "values", "attempts", "counted", "derived", "earlier_labels"))
@dataclass
class Measurement:
    """One planned execution of a command."""

    id: str
    benchmark: str
    parameters: Mapping[str, str]  # as spelled in the config
    repeat: int  # from 0
    task: str
    group: str  # the variants of one comparison that ran back to back share it
    status: MeasurementStatus
    reason: str = ""  # why it is not ok
    node: str = ""  # where the counted attempt ran; with `each_node`, set even when missing
    slot: int | None = None
    values: Sequence[Value] = ()  # `seconds` first. Only `ok` and `no_metric` have any
    attempts: Sequence[Attempt] = ()  # in order, failures that passed on retry included
    counted: Attempt | None = None
    log_tail: str = ""  # of the last attempt that failed
    image: str = ""  # digest
    derived: Mapping[str, str] | None = None  # the `vars` that depend on a parameter
    ranks: int = 0  # in all, where they or their threads vary
    cores: int = 0
    purpose: str = ""  # in a steered run: repeat, search, finalist, report, inside, across, all or retest
    earlier_labels: Mapping[str, str] | None = None  # those that it was made under, if the run has others since
    pair: Pair | None = None  # with `each_pair`

    @property
    def has_failed(self) -> bool:
        """By its exit status, its checks or its metrics. A missing or invalid one has not failed, nor passed."""
        return self.status not in ("ok", "missing", "invalid")

    @property
    def nodes(self) -> list[str]:
        return self.counted.nodes if self.counted else [self.node] if self.node else list(self.pair or ())


@dataclass(frozen=True, slots=True)
class Node:
    cpu: str = ""
    cpu_count: int = 0
    kernel: str = ""
    gpu: str = ""  # model
    gpu_driver: str = ""
    runtime: str = ""


@dataclass(frozen=True, slots=True)
class LogicSummary:
    """One merged Tensile logic file."""

    file: str
    kernels: int
    best: Sequence[tuple[tuple[int, ...], float, str]]  # size, efficiency and kernel name


@dataclass(frozen=True, slots=True)
class Reuse:
    """Measurements that earlier deploys made under the same labels."""

    measurements: int
    first: float  # when they began, in seconds since 1970
    last: float
    labels: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Profile:
    """One more run of a point, under a profiler. It is no measurement."""

    benchmark: str
    parameters: Mapping[str, str]
    launcher: str  # `perf`, or the user's own
    node: str = ""
    functions: Mapping[str, float] = field(default_factory=dict)  # under perf: the CPU seconds in each
    samples: int = 0
    cpu_seconds: float = 0  # of that whole run
    folder: str = ""  # of its files, relative to the run directory
    kept: int = 0  # how many that has
    too_large: Sequence[str] = ()  # the names of those that were not kept
    problem: str = ""  # why there is no profile
    log_tail: str = ""


class Extent(NamedTuple):
    """When and where a run's attempts were made."""

    start: float
    end: float
    nodes: set[str]


@dataclass(frozen=True)
class RunResults:
    name: str
    benchmarks: Sequence[Benchmark]
    measurements: Sequence[Measurement]  # in the config's order
    nodes: Mapping[str, Node] = field(default_factory=dict)
    partial: bool = False  # jobs were still queued or running
    is_open: bool = False  # its steering had not finished
    faults: Mapping[str, str] = field(default_factory=dict)  # node -> why it could not measure
    slot_faults: Mapping[str, str] = field(default_factory=dict)  # the same for single slots, as in `node3 slot 0`
    warnings: Sequence[str] = ()
    logic: Sequence[LogicSummary] = ()
    plain_metrics: Sequence[str] = ()  # all that the config names and that are no tables, with a value or not
    node_hours: float | None = None  # from each worker's start to its last measurement here
    has_printed_units: bool = False  # false in the reports of releases that did not read units
    references: Sequence[Reference] = field(default_factory=list)
    labels: Mapping[str, str] = field(default_factory=dict)  # of the latest deploy, such as the commit
    reused: Sequence[Reuse] = ()
    deployed: float | None = None  # in seconds since 1970; known only of a run in which nothing has been measured
    provenance: Mapping[str, Any] = field(default_factory=dict)  # JSON: version, seed, backend, images, config
    profiles: Sequence[Profile] = field(default_factory=list)
    # By the measurement's id, the folder with its `artifacts`. It is in no report, since a name may give a secret away.
    artifacts: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def is_suite(self) -> bool:
        return len(self.benchmarks) > 1

    @cached_property
    def extent(self) -> Extent | None:
        start, end, places = math.inf, 0.0, set()
        for attempt in (attempt for each in self.measurements for attempt in each.attempts):
            if started := attempt.started:
                start, end = min(start, started), max(end, started + (attempt.seconds or 0))
                places.add(attempt.node_list or attempt.node)
        return Extent(start, end, {node for place in places for node in place.split(",")}) if places else None

    @property
    def on_each_node(self) -> set[str]:
        """The names of those benchmarks."""
        return {each.name for each in self.benchmarks if each.placement is Placement.NODE}

    @property
    def noun(self) -> str:
        """What one of its measurements is called."""
        return "task" if self.logic else "measurement"

    @property
    def chosen(self) -> str:
        """The flags by which part of the config was chosen, if it was."""
        return str(self.provenance.get("config", {}).get("chosen", ""))

    def keys_of(self, benchmark: str) -> Mapping[str, Any]:
        """Its keys, as they were typed."""
        config = self.provenance.get("config", {})
        own = config.get("benchmarks", {}).get(benchmark, {})
        return {**config, **own, "metrics": {**(config.get("metrics") or {}), **(own.get("metrics") or {})}}
