"""A sweep: points times repeats, shuffled and cut into tasks."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.checks import MAX_MEASUREMENTS, too_large
from clusterbench.config.keys.settings import Settings
from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Group, Point, Pool
from clusterbench.rundir.index import Index, IndexedPoint, IndexedTask, measurements_in
from clusterbench.workloads.points import OutputRules, describe, make_point, point_id, surroundings
from clusterbench.workloads.workload import Split, SplitContext

MAX_TASKS = 2000


class Needs(NamedTuple):
    """Groups can share a task only if these are equal."""

    slots: int
    mpi_nodes: int
    task_size: int | None

    def pool_name(self, node: str) -> str:
        shape = f"mpi{self.mpi_nodes}" if self.mpi_nodes else f"slots{self.slots}"
        return f"{node}-{shape}" if node else shape


class Variant(NamedTuple):
    id: str
    repeats: int
    retries: int
    needs: Needs


Place = tuple[str, int | None]  # the node and slot to which a task is pinned, if any
Wanted = dict[Place, dict[str, tuple[Group, Needs]]]  # by the group's key


class SweepWorkload:
    def check(self, config: Config) -> list[str]:
        problems: dict[str, None] = {}
        for benchmark in (benchmark for benchmark in config.benchmarks if "dataset" in benchmark.keys):
            from clusterbench.datasets.staging import check

            for dataset in {id(settings.dataset): settings.dataset for _, settings in benchmark.points()}.values():
                try:
                    check(dataset)  # type: ignore[arg-type]
                except ValueError as error:
                    problems[f"{benchmark.keys['dataset'].origin}: dataset: {error}"] = None
        if problems:
            raise UsageError(*problems)
        return []

    def split(self, config: Config, context: SplitContext) -> Split:
        sweep_points = SweepPoints(config, context)
        groups = _shuffled(sweep_points.families, context.seed)
        wanted: Wanted = _placed(groups, context.nodes, config) if config.site.each_node else {("", None): groups}
        tasks, needs = _assign(wanted, context)
        pools = {name: sweep_points.pool(needs[name], tasks[name].node) for name in needs}
        used_names = sorted({*context.previous.used_names, *tasks})
        return Split(replace(sweep_points.index, tasks=tasks, used_names=used_names), sweep_points.points, pools)


class SweepPoints:
    """Every point of a config. A family is the variants of one comparison, or else one point."""

    def __init__(self, config: Config, context: SplitContext) -> None:
        self._shipper, self._readings = context.shipper, OutputRules()
        self._surroundings, self._runtime = surroundings(config, context.backend), config.site.runtime
        self._ranks: dict[int, int] = defaultdict(int)  # the most on one node, for each node count
        self.index = Index([describe(benchmark) for benchmark in config.benchmarks], self._readings.all)
        self.points: dict[str, Point] = {}
        self.families: list[list[Variant]] = []
        for position, benchmark in enumerate(config.benchmarks):
            self._add(position, benchmark)

    def _add(self, position: int, benchmark: BenchmarkConfig) -> None:
        sweep = benchmark.sweep
        shared = [name for name in sweep.names if name not in (sweep.compared, *sweep.followers())]
        families: dict[Any, list[Variant]] = defaultdict(list)
        for parameters, settings in benchmark.points():
            point = make_point(benchmark.name, parameters, settings, self._shipper)
            context = benchmark.name, sorted(parameters.items()), settings.slots, point.image and self._runtime
            key = point_id(point, *context, self._surroundings)
            self.points[key] = point
            values = [parameters[name] for name in sweep.names]
            self.index.points.append(
                IndexedPoint(key, position, values, self._readings.position(settings), point.image)
            )
            family = tuple(parameters[name] for name in shared) if sweep.compared else key
            families[family].append(Variant(key, settings.repeats, settings.retries, self._needs(settings)))
        self.families += families.values()
        if sweep.compared and any(map(self._has_twins, families.values())):
            self.index.warnings.append(
                f"{benchmark.name}: variants of {sweep.compared} have the same commands, files, environment and image, "
                "so they cannot differ; unless that is meant, check where the parameter is used"
            )

    def _has_twins(self, family: list[Variant]) -> bool:
        points = [self.points[variant.id] for variant in family]
        return len({point_id(point, point.parameters) for point in points}) < len(points)

    def _needs(self, settings: Settings) -> Needs:
        if mpi := settings.mpi:
            self._ranks[mpi.nodes] = max(self._ranks[mpi.nodes], mpi.ranks_per_node)
        return Needs(settings.slots, mpi.nodes if mpi else 0, settings.task_size)

    def pool(self, needs: Needs, node: str) -> Pool:
        return Pool(needs.pool_name(node), needs.slots, needs.mpi_nodes, self._ranks[needs.mpi_nodes], node)


def _shuffled(families: list[list[Variant]], seed: int) -> dict[str, tuple[Group, Needs]]:
    """In random order, so that a slow node cannot look like a trend, nor going first like a difference."""
    generator, groups = random.Random(seed), []
    for family in families:
        needs = max((variant.needs for variant in family), key=lambda needs: needs.mpi_nodes)
        retries = max(variant.retries for variant in family)
        for repeat in range(max(variant.repeats for variant in family)):
            points = [variant.id for variant in family if repeat < variant.repeats]
            generator.shuffle(points)
            groups.append((Group(tuple(points), repeat, retries), needs))
    generator.shuffle(groups)
    return {group.key: (group, needs) for group, needs in groups}


def _placed(groups: dict[str, tuple[Group, Needs]], nodes: Sequence[str], config: Config) -> Wanted:
    """Every slot gets the same order, so that all are measured beside the same neighbours."""
    total = len(nodes) * sum(len(group.points) * needs.slots for group, needs in groups.values())
    if total > MAX_MEASUREMENTS:
        raise UsageError(f"{config.path}: on {len(nodes)} nodes, {too_large(total)}")
    slots = range(max(needs.slots for _, needs in groups.values()))
    by_slot = [{key: entry for key, entry in groups.items() if slot < entry[1].slots} for slot in slots]
    return {(node, slot): dict(by_slot[slot]) for node in nodes for slot in slots}


def _assign(wanted: Wanted, context: SplitContext) -> tuple[dict[str, IndexedTask], dict[str, Needs]]:
    """Groups that an earlier deploy put in a task stay there. The others, which `wanted` keeps, get new tasks."""
    tasks, needs = {}, {}
    for name, old in context.previous.tasks.items():
        here, known = wanted.get((old.node, old.slot), {}), old.known
        kept = {group.key: here[group.key] for group in known if group.key in here}
        has_started = name in context.started
        if not has_started and (not kept or any(need.task_size != old.size for _, need in kept.values())):
            continue
        groups = [group._replace(retries=here.pop(group.key)[0].retries) for group in known if group.key in kept]
        retired = [group for group in known if group.key not in kept and has_started]
        tasks[name] = old._replace(groups=groups, retired=retired)
        if kept:
            needs[name] = next(iter(kept.values()))[1]
    taken = set(context.previous.used_names)
    names = (name for number in count() if (name := f"task_{number:04d}") not in taken)
    total = sum(len(group.points) for groups in wanted.values() for group, _ in groups.values())
    for (node, slot), remaining in wanted.items():
        alike = defaultdict(list)
        for group, need in remaining.values():
            alike[need].append(group)
        for need, groups in alike.items():
            # A pinned task has no one to share with, so it may as well be one.
            size = need.task_size or (measurements_in(groups) if node else total // MAX_TASKS + 1)
            for chunk in _chunks(groups, size):
                name = next(names)
                tasks[name], needs[name] = IndexedTask(chunk, [], node, slot, need.task_size), need
    return tasks, needs


def _chunks(groups: list[Group], size: int) -> Iterator[list[Group]]:
    chunk, measurements = [], 0
    for group in groups:
        chunk.append(group)
        measurements += len(group.points)
        if measurements >= size:
            yield chunk
            chunk, measurements = [], 0
    if chunk:
        yield chunk
