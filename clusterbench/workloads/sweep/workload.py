"""A sweep as a workload: every point of a config, with its id."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig, Demand
from clusterbench.config.keys.settings import Settings
from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Point, Pool
from clusterbench.rundir.index import Index, IndexedPoint
from clusterbench.workloads.points import OutputRules, describe, make_point, point_id, ranks_and_cores
from clusterbench.workloads.sweep.tasks import Needs, Variant, assign, shuffled, with_places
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
        tasks, needs = assign(with_places(groups, context, config), context)
        pools = {name: (sweep_points.pool(needs[name], tasks[name].node), needs[name].demand) for name in needs}
        used_names = sorted({*context.previous.used_names, *tasks})
        return Split(replace(sweep_points.index, tasks=tasks, used_names=used_names), sweep_points.points, pools)


class SweepPoints:
    """Every point of a config. A family is the variants of one comparison, or else one point."""

    def __init__(self, config: Config, context: SplitContext) -> None:
        self._shipper, self._readings = context.shipper, OutputRules()
        self._surroundings = {demand: context.surroundings(config, demand) for demand in config.demands}
        self._runtime, self._usual_request = config.site.runtime, config.site.request.identity()
        # The most on one node, for each demand and node count:
        self._ranks: dict[tuple[Demand, int], int] = defaultdict(int)
        self._cpus: dict[tuple[Demand, int], int] = defaultdict(int)
        self.index = Index([describe(benchmark) for benchmark in config.benchmarks], self._readings.all)
        self.points: dict[str, Point] = {}
        self.families: list[list[Variant]] = []
        for position, benchmark in enumerate(config.benchmarks):
            self._add(position, benchmark)

    def _add(self, position: int, benchmark: BenchmarkConfig) -> None:
        sweep = benchmark.sweep
        shared, variables, scales = sweep.shared, sweep.variables, self.index.benchmarks[position].scaling
        families: dict[Any, list[Variant]] = defaultdict(list)
        for parameters, settings in benchmark.points():
            point, demand = make_point(benchmark, parameters, settings, self._shipper), benchmark.demand(settings)
            named = sorted((point.parameters or parameters).items())  # with what is worked out for its templates
            key = point_id(
                point, benchmark.name, named, settings.slots, point.image and self._runtime, self._surroundings[demand]
            )
            self.points[key] = point
            values, rules = [parameters[name] for name in sweep.names], self._readings.position(settings, benchmark)
            derived = [variables.value(name, parameters) for name in variables.derived]
            size = ranks_and_cores(settings) if scales else (0, 0)
            self.index.points.append(IndexedPoint(key, position, values, rules, point.image, derived, *size))
            family = tuple(parameters[name] for name in shared) if sweep.compared else key
            families[family].append(Variant(key, settings.repeats, settings.retries, self._needs(settings, demand)))
        self.families += families.values()
        if sweep.compared and any(map(self._has_twins, families.values())):
            self.index.warnings.append(
                f"{benchmark.name}: variants of {sweep.compared} have the same commands, files, environment and image, "
                "so they cannot differ; unless that is meant, check where the parameter is used"
            )

    def _has_twins(self, family: list[Variant]) -> bool:
        points = [self.points[variant.id] for variant in family]
        return len({point_id(point, point.parameters) for point in points}) < len(points)

    def _needs(self, settings: Settings, demand: Demand) -> Needs:
        if mpi := settings.mpi:
            key = demand, mpi.nodes
            self._ranks[key] = max(self._ranks[key], mpi.ranks_per_node)
            self._cpus[key] = max(self._cpus[key], mpi.ranks_per_node * (mpi.threads or 0))
        return Needs(demand, mpi.nodes if mpi else 0, settings.task_size)

    def pool(self, needs: Needs, node: str) -> Pool:
        demand, key = needs.demand, (needs.demand, needs.mpi_nodes)
        own_request = f"r{demand.request_id}" if demand.request_id != self._usual_request else ""
        shape = f"mpi{needs.mpi_nodes}" if needs.mpi_nodes else f"slots{demand.slots}"
        name = "-".join(filter(None, [node, own_request, shape]))
        return Pool(name, demand.slots, needs.mpi_nodes, self._ranks[key], node, mpi_cpus=self._cpus[key])
