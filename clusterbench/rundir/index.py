"""What a plan's points are, which task holds each, and how to read their output. Only the command reads this."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, NamedTuple

from clusterbench.config.stored_reference import Reference
from clusterbench.node.format.batches import Batch
from clusterbench.node.format.plan import Group, Task, encode, read_groups
from clusterbench.node.format.program_names import ProgramName
from clusterbench.rundir.benchmark import Benchmark

EarlierLabels = dict[str, list[tuple[int, dict[str, str]]]]  # by task: each earlier deploy's last round and labels
Pair = tuple[str, str]  # two nodes, that of rank 0 first
LOGIN_SHELL = "login_shell"  # among the generations, that of `slurm.login_shell`


class IndexedPoint(NamedTuple):
    id: str
    benchmark: int  # a position in `Index.benchmarks`
    values: Sequence[str]  # of that benchmark's parameters
    rules: int  # a position in `Index.output_rules`
    image: str
    derived: Sequence[str] = ()  # the values of that benchmark's
    ranks: int = 0  # in all, where they or their threads vary
    cores: int = 0


class IndexedTask(NamedTuple):
    """A group stays in its first task for good, so that one folder holds all that is known of it."""

    groups: list[Group]
    retired: list[Group]  # no longer in the config; their results count again if they come back
    node: str  # with `each_node`; with `each_pair` two, with a comma
    slot: int | None
    size: int | None  # the `task_size` by which it was cut

    @property
    def known(self) -> list[Group]:
        return [*self.groups, *self.retired]

    @property
    def pair(self) -> Pair | None:
        first, _, second = self.node.partition(",")
        return (first, second) if second else None

    @property
    def pin(self) -> str:
        """What its place adds to the ids of its groups and measurements."""
        return f".{self.node}" if self.pair else f".{self.node}.{self.slot}" if self.node else ""


class SeenProgram(NamedTuple):
    """As the submitting host has last seen it."""

    name: ProgramName
    content: str  # empty if it was not there
    path: str


@dataclass(frozen=True)
class Outside:
    """What the points depend on besides their config and files; see deployment/outside.py."""

    programs: dict[str, SeenProgram] = field(default_factory=dict)  # by key
    generations: dict[str, int] = field(default_factory=dict)  # by key: how often a deploy has found it changed
    settled: list[str] = field(default_factory=list)  # the workers' notes on earlier generations
    watched: dict[str, str] = field(default_factory=dict)  # the checksum of each `watch` path

    @classmethod
    def decode(cls, programs: dict[str, Any], **fields: Any) -> "Outside":
        return cls({key: SeenProgram(ProgramName(*name), *rest) for key, (name, *rest) in programs.items()}, **fields)


@dataclass
class Index:
    benchmarks: list[Benchmark] = field(default_factory=list)
    output_rules: list[dict[str, Any]] = field(default_factory=list)  # `metrics`, `expect` and `reject`
    points: list[IndexedPoint] = field(default_factory=list)
    tasks: dict[str, IndexedTask] = field(default_factory=dict)
    used_names: list[str] = field(default_factory=list)  # of tasks, past ones included
    warnings: list[str] = field(default_factory=list)  # that a reader of the results must see too
    merging: dict[str, Any] = field(default_factory=dict)  # the workload's own
    references: list[Reference] = field(default_factory=list)
    earlier_labels: EarlierLabels = field(default_factory=dict)
    bundles: list[str] = field(default_factory=list)  # the tars of `files`; unknown before format 3
    snapshots: dict[str, str] = field(default_factory=dict)  # those of a checkout; see deployment/snapshots.py
    outside: Outside | None = None  # None before format 3
    # Only in a steered run:
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)  # by benchmark: how to make its points
    tried: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)  # by id: past searches' points
    purposes: dict[str, str] = field(default_factory=dict)  # by the key and pin of each group that was steered to
    batches: int = 0  # the number of the last one that this holds
    added: list[Task] = field(default_factory=list)  # by those batches; the plan does not list them
    open_pools: list[str] = field(default_factory=list)  # those that may get more

    def add(self, batch: Batch) -> None:
        for point, rules in batch.index["points"]:
            if rules not in self.output_rules:
                self.output_rules.append(rules)
            self.points.append(IndexedPoint(*point)._replace(rules=self.output_rules.index(rules)))
        for task in batch.tasks:
            groups = read_groups(batch.contents[task.name]["groups"])
            node = task.pair or batch.index.get("nodes", {}).get(task.name, "")
            self.tasks[task.name] = IndexedTask(groups, [], node, task.slot, batch.index["sizes"][task.name])
        self.added += batch.tasks
        self.purposes |= batch.index["purposes"]
        self.open_pools = batch.open_pools

    def encode(self) -> bytes:
        return encode({**vars(self), "benchmarks": [asdict(benchmark) for benchmark in self.benchmarks]})

    @classmethod
    def decode(cls, data: bytes) -> "Index":
        fields = json.loads(data)
        fields.setdefault("output_rules", fields.pop("readings", []))  # as it was called before format 3
        ids = cache(lambda *keys: keys)  # so that the repeats of a point share them

        def groups_of(rows: list[Any]) -> list[Group]:
            return [Group(ids(*points), repeat, retries) for points, repeat, retries in rows]

        is_pinned = any(node for _, _, node, *_ in fields["tasks"].values())
        fields.update(
            benchmarks=[Benchmark.decode(each, is_pinned, bool(fields["merging"])) for each in fields["benchmarks"]],
            references=[Reference.decode(**each) for each in fields.get("references", ())],
            outside=fields.get("outside") and Outside.decode(**fields["outside"]),
            points=[IndexedPoint(*point) for point in fields["points"]],
            added=[Task(*task) for task in fields.get("added", ())],
            tasks={
                name: IndexedTask(groups_of(groups), groups_of(retired), *rest)
                for name, (groups, retired, *rest) in fields["tasks"].items()
            },
        )
        return cls(**fields)

    def parameters_of(self, point: IndexedPoint) -> dict[str, str]:
        return dict(zip(self.benchmarks[point.benchmark].parameters, point.values, strict=True))

    def planned(self) -> Iterator[tuple[str, IndexedTask]]:
        return ((name, assignment) for name, assignment in self.tasks.items() if assignment.groups)


def measurements_in(groups: list[Group]) -> int:
    return sum(len(group.points) for group in groups)
