"""What a plan's points are, which task holds each, and how to read their output. Only the command reads this."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from clusterbench.node.format.plan import Group, encode, read_groups

EarlierLabels = dict[str, list[tuple[int, dict[str, str]]]]  # by task: up to which round it ran under which labels


@dataclass(frozen=True, slots=True)
class Comparison:
    parameter: str
    baseline: str
    followers: tuple[str, ...] = ()  # `cases` columns that change with the parameter
    min_effect: float = 0.02


@dataclass(frozen=True, slots=True)
class Benchmark:
    name: str
    parameters: tuple[str, ...] = ()
    comparison: Comparison | None = None
    scaling: tuple[str, ...] = ()  # the parameters that set the number of MPI ranks or threads
    scaling_kind: str | None = None  # weak or strong, if the config says which
    derived: tuple[str, ...] = ()  # the `vars` that depend on a parameter
    each_node: bool | None = None  # None in format 1, where it holds for the whole run


class IndexedPoint(NamedTuple):
    id: str
    benchmark: int  # a position in `Index.benchmarks`
    values: list[str]  # of that benchmark's parameters
    reading: int  # a position in `Index.readings`
    image: str
    derived: Sequence[str] = ()  # the values of that benchmark's
    ranks: int = 0  # in all, where they or their threads vary
    cores: int = 0


class IndexedTask(NamedTuple):
    """A group stays in its first task for good, so that one folder holds all that is known of it."""

    groups: list[Group]
    retired: list[Group]  # no longer in the config; their results count again if they come back
    node: str  # with `each_node`
    slot: int | None
    size: int | None  # the `task_size` by which it was cut

    @property
    def known(self) -> list[Group]:
        return [*self.groups, *self.retired]


@dataclass(frozen=True)
class Index:
    benchmarks: list[Benchmark] = field(default_factory=list)
    readings: list[dict[str, Any]] = field(default_factory=list)  # `metrics`, `expect` and `reject`
    points: list[IndexedPoint] = field(default_factory=list)
    tasks: dict[str, IndexedTask] = field(default_factory=dict)
    used_names: list[str] = field(default_factory=list)  # of tasks, past ones included
    warnings: list[str] = field(default_factory=list)  # that a reader of the results must see too
    merging: dict[str, Any] = field(default_factory=dict)  # the workload's own
    earlier_labels: EarlierLabels = field(default_factory=dict)

    def encode(self) -> bytes:
        return encode({**vars(self), "benchmarks": [asdict(benchmark) for benchmark in self.benchmarks]})

    @classmethod
    def decode(cls, data: bytes) -> "Index":
        fields = json.loads(data)
        fields.update(
            benchmarks=[_benchmark(**benchmark) for benchmark in fields["benchmarks"]],
            points=[IndexedPoint(*point) for point in fields["points"]],
            tasks={
                name: IndexedTask(read_groups(groups), read_groups(retired), *rest)
                for name, (groups, retired, *rest) in fields["tasks"].items()
            },
        )
        return cls(**fields)

    def planned(self) -> Iterator[tuple[str, IndexedTask]]:
        return ((name, assignment) for name, assignment in self.tasks.items() if assignment.groups)


def _benchmark(comparison: dict[str, Any] | None, **fields: Any) -> Benchmark:
    compared = replace(Comparison(**comparison), followers=tuple(comparison["followers"])) if comparison else None
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Benchmark(comparison=compared, **fields)


def measurements_in(groups: list[Group]) -> int:
    return sum(len(group.points) for group in groups)
