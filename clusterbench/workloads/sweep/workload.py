"""A sweep as a workload: every point of a config, with its id."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.settings import Settings
from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Point, Pool
from clusterbench.rundir.index import Index, IndexedPoint
from clusterbench.workloads.points import OutputRules, describe, make_point, point_id
from clusterbench.workloads.sweep.tasks import Needs, Variant, Wanted, assign, on_each_node, shuffled
from clusterbench.workloads.workload import Split, SplitContext


class SweepWorkload:
    name, noun = "sweep", "point"

    def check(self, config: Config, on_cluster: bool) -> list[str]:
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
        groups = shuffled(sweep_points.families, context.seed)
        wanted: Wanted = on_each_node(groups, context.nodes, config) if config.site.each_node else {("", None): groups}
        tasks, needs = assign(wanted, context)
        pools = {name: sweep_points.pool(needs[name], tasks[name].node) for name in needs}
        used_names = sorted({*context.previous.used_names, *tasks})
        return Split(replace(sweep_points.index, tasks=tasks, used_names=used_names), sweep_points.points, pools)


class SweepPoints:
    """Every point of a config. A family is the variants of one comparison, or else one point."""

    def __init__(self, config: Config, context: SplitContext) -> None:
        self._shipper, self._readings = context.shipper, OutputRules()
        self._surroundings, self._runtime = context.surroundings, config.site.runtime
        self._ranks: dict[int, int] = defaultdict(int)  # the most on one node, for each node count
        self._cpus: dict[int, int] = defaultdict(int)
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
                IndexedPoint(
                    key, position, values, self._readings.position(settings, benchmark.from_readers), point.image
                )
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
            self._cpus[mpi.nodes] = max(self._cpus[mpi.nodes], mpi.ranks_per_node * (mpi.threads or 0))
        return Needs(settings.slots, mpi.nodes if mpi else 0, settings.task_size)

    def pool(self, needs: Needs, node: str) -> Pool:
        return Pool(
            needs.pool_name(node),
            needs.slots,
            needs.mpi_nodes,
            self._ranks[needs.mpi_nodes],
            node,
            mpi_cpus=self._cpus[needs.mpi_nodes],
        )
