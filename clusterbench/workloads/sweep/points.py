"""Every point of a config, with its id and its needs."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig, Demand
from clusterbench.config.keys.settings import SHIPPED_KEYS, Settings
from clusterbench.config.load import Config
from clusterbench.config.sweep.points import Parameters
from clusterbench.config.sweep.space import Space
from clusterbench.node.format.plan import Placement, Point, Pool, digest, encode, pool_name
from clusterbench.questions.question import EarlierGroup, Steering
from clusterbench.questions.registry import question_of
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.rundir.index import Index, IndexedPoint
from clusterbench.sources.late_files import LateFiles
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.points import OutputRules, PointMaker, describe, point_id, ship
from clusterbench.workloads.recipe import Recipe, pool_key
from clusterbench.workloads.sweep.tasks import Family, Needs, Place, Variant, Work, common_terms
from clusterbench.workloads.workload import SplitContext, SteeredWork


class SweepPoints:
    def __init__(self, config: Config, context: SplitContext) -> None:
        self._context, self._readings = context, OutputRules()
        self._config, self._usual_request = config, config.site.request.identity()
        # The most on one node, for each demand and node count:
        self._ranks: dict[tuple[Demand, int], int] = defaultdict(int)
        self._cpus: dict[tuple[Demand, int], int] = defaultdict(int)
        described = [describe(each, context.clusters[each.demands[0]]) for each in config.benchmarks]
        self.index = Index(described, self._readings.all, tried=_tried(context.previous, described))
        self.index.purposes = dict(context.previous.purposes)
        self.points = PackedPoints()
        self.families: deque[Family] = deque()  # with fixed repeats
        self.kept: dict[Place, list[Work]] = defaultdict(list)  # what earlier deploys and their steering planned
        self._shared_needs = cache(Needs)  # a million points have only a few
        self._steered: list[tuple[Needs, int, int, list[str]]] = []  # with the rest of a `SteeredWork`
        self.timeouts: dict[Demand, float] = defaultdict(float)
        self._ids: dict[str, list[str]] = defaultdict(list)  # of the benchmarks that may be needed
        self._compared = 0  # families under `repeats: auto`
        for benchmark, own in zip(config.benchmarks, described, strict=True):
            if steering := question_of(own).plan(benchmark):
                self._add_steered(benchmark, own, steering)
            else:
                self.families += self._add_families(benchmark)
        self.index.benchmarks = [
            replace(each, stopping=each.stopping and replace(each.stopping, comparisons=max(1, self._compared)))
            for each in described
        ]

    def _made(
        self, benchmark: BenchmarkConfig, among: Iterable[Parameters] | None = None, recipe: Recipe | None = None
    ) -> Iterator[tuple[Parameters, Point, IndexedPoint, Variant]]:
        """Ships what the points need, and notes that in the recipe."""
        position = [each.name for each in self.index.benchmarks].index(benchmark.name)
        runtime, environment_identity = self._config.site.runtime, self._environment_identity_of(benchmark)
        restarts = question_of(self.index.benchmarks[position]).restarts
        maker = PointMaker(benchmark, position, runtime, environment_identity, self._context.generations, restarts)
        for parameters, settings in benchmark.points(among=among):
            shipped, needs = ship(benchmark, settings, self._context.shipper), self._needs(benchmark, settings)
            point, indexed = maker.make(parameters, settings, shipped, self._readings.position(settings, benchmark))
            if benchmark.needs is not None and (among is None or among is benchmark.examples):
                self._ids[benchmark.name].append(indexed.id)
            if recipe:
                if benchmark.bisect and not recipe.late_files:
                    recipe.late_files = vars(LateFiles.of(benchmark.bisect.parameter, settings))
                recipe.shipped[recipe.shipping_key(parameters)] = shipped
                recipe.pools[pool_key(needs.demand.request_id, needs.mpi_nodes)] = self.pool(needs, "").name
            repeats = settings.repeats if isinstance(settings.repeats, int) else 0
            yield parameters, point, indexed, Variant(indexed.id, repeats, settings.retries, needs)

    def _add_families(self, benchmark: BenchmarkConfig, recipe: Recipe | None = None) -> list[Family]:
        sweep, shared = benchmark.sweep, benchmark.sweep.shared
        alone: list[Family] = []
        compared: dict[tuple[str, ...], Family] = defaultdict(tuple)
        for parameters, point, indexed, variant in self._made(benchmark, recipe=recipe):
            self.points[indexed.id] = point
            self.index.points.append(indexed)
            if sweep.compared:
                compared[tuple(parameters[name] for name in shared)] += (variant,)
            else:
                alone.append((variant,))
        if any(map(self._has_twins, compared.values())):
            remedy = "give --against an earlier commit" if benchmark.against else "check where the parameter is used"
            self.index.warnings.append(
                f"{benchmark.name}: variants of {sweep.compared} have the same commands, files, environment and image, "
                f"so they cannot differ; unless that is meant, {remedy}"
            )
        return [*alone, *compared.values()]

    def _add_steered(self, benchmark: BenchmarkConfig, described: Benchmark, steering: Steering) -> None:
        sweep, environment = benchmark.sweep, self._environment_identity_of(benchmark)
        recipe = Recipe(sweep.keys.cases, sweep.where, environment, benchmark.inputs(*SHIPPED_KEYS), knows_restart=True)
        if steering.examples is None:
            families = self._add_families(benchmark, recipe)
            self._keep(described, steering, families)
            if steering.only_retests:
                self.families += families
                self.index.recipes[benchmark.name] = json.loads(encode(recipe))
                return
            points = list(sweep.points())
            self._compared += sum(len(family) > 1 for family in families) if described.stopping else 0
            ids = (each.id for each in self.index.points[-len(points) :])
            parameters = dict(zip(ids, points, strict=True))
        else:
            families, parameters = [], {}
            for values, point, indexed, variant in self._made(benchmark, steering.examples, recipe):
                self.points[indexed.id], parameters[indexed.id] = point, values
                families.append((variant,))
            self._add_tried(benchmark, described, steering, recipe)
        alike: dict[Needs, list[Variant]] = defaultdict(list)
        for family in families:
            alike[common_terms(family)[1]] += family
        for needs, variants in alike.items():
            own, tries = [parameters[each.id] for each in variants], 1 + common_terms(variants)[0]
            self._steered.append(
                (needs, steering.at_once(own), steering.most(own) * tries, [each.id for each in variants])
            )
        self.index.recipes[benchmark.name] = json.loads(encode(recipe))

    def _add_tried(self, benchmark: BenchmarkConfig, described: Benchmark, steering: Steering, recipe: Recipe) -> None:
        """The points that earlier steering has chosen, as far as they are still in the space and unchanged."""
        tried = {tuple(point.items()): point for name, point in self.index.tried.values() if name == benchmark.name}
        made = list(self._made(benchmark, filter(Space(benchmark.sweep).__contains__, tried.values()), recipe))
        kept = self._keep(described, steering, [(variant,) for *_, variant in made])
        for _, point, indexed, _ in made:
            if indexed.id in kept:
                self.points[indexed.id] = point
                self.index.points.append(indexed)

    def _environment_identity_of(self, benchmark: BenchmarkConfig) -> dict[str, list[Any]]:
        """What it needs can change its values, so the ids of those benchmarks' points are part of its own."""
        order = [] if benchmark.needs is None else [digest(encode([self._ids[name] for name in benchmark.needs]))]
        return {
            demand.request_id: [*self._context.environment_identity(self._config, demand), *order]
            for demand in benchmark.demands
        }

    def _keep(self, described: Benchmark, steering: Steering, families: list[Family]) -> set[str]:
        """Keep the earlier groups of these points that the steering has a use for. Returns their points' ids."""
        previous, kept = self._context.previous, set[tuple[str, int, str]]()
        variants = {each.id: each for family in families for each in family}
        family_of = {each.id: {other.id for other in family} for family in families for each in family}
        is_same = any(
            (each.question, each.settings) == (described.question, described.settings) for each in previous.benchmarks
        )
        for name, task in previous.tasks.items():
            for group in task.known:
                members = {(key, group.repeat, task.pin) for key in group.points}
                if not (all(key in variants for key in group.points) and kept.isdisjoint(members)):
                    continue
                own = [variants[key] for key in group.points]
                purpose = previous.purposes.get(group.key + task.pin, "")
                if steering.only_retests and group.repeat < max(each.repeats for each in own):
                    self.index.purposes.pop(group.key + task.pin, None)  # with more repeats, it is one of those
                    continue
                earlier = EarlierGroup(group, purpose, task.pair, task.slot, name in self._context.started, is_same)
                is_whole = steering.examples is not None or all(
                    family_of[key] == set(group.points) for key in group.points
                )
                if is_whole and steering.keeps(earlier):
                    retries, needs = common_terms(own)
                    self.kept[task.node, task.slot].append((group._replace(retries=retries), needs))
                    kept |= members
        return {key for key, *_ in kept}

    def _has_twins(self, family: Family) -> bool:
        points = [self.points[variant.id] for variant in family]
        return len({point_id(point, point.parameters) for point in points}) < len(points)

    def _needs(self, benchmark: BenchmarkConfig, settings: Settings) -> Needs:
        demand = benchmark.demand(settings)
        self.timeouts[demand] = max(self.timeouts[demand], settings.timeout or 0)
        if mpi := settings.mpi:
            key = demand, mpi.nodes
            self._ranks[key] = max(self._ranks[key], mpi.ranks_per_node)
            self._cpus[key] = max(self._cpus[key], mpi.ranks_per_node * (mpi.threads or 0))
        return self._shared_needs(demand, mpi.nodes if mpi else 0, settings.task_size)

    def steered(self) -> list[SteeredWork]:
        return [
            SteeredWork(self.pool(needs, ""), needs.demand, at_once, tries, points)
            for needs, at_once, tries, points in self._steered
        ]

    def pool(self, needs: Needs, node: str) -> Pool:
        demand, key = needs.demand, (needs.demand, needs.mpi_nodes)
        own_request = f"r{demand.request_id}" if demand.request_id != self._usual_request else ""
        shape = f"mpi{needs.mpi_nodes}" if needs.mpi_nodes else f"slots{demand.slots}"
        if demand.placement is Placement.PAIR:
            cluster = self._context.clusters[demand]
            node, place, max_nodes = "", "pairs", max(2, cluster.max_nodes or len(cluster.nodes))
        else:
            place, max_nodes = node, 0
        name = pool_name(place, own_request, demand.benchmark and f"b{digest(encode(demand.benchmark))[:6]}", shape)
        pool = Pool(name, demand.slots, needs.mpi_nodes, self._ranks[key], node, mpi_cpus=self._cpus[key])
        return replace(
            pool, placement=demand.placement, max_nodes=max_nodes, benchmark=demand.benchmark, needs=list(demand.needs)
        )


def _tried(previous: Index, benchmarks: list[Benchmark]) -> dict[str, tuple[str, dict[str, str]]]:
    """By id: the earlier points that steering has chosen, or that it can now start from."""
    names = {each.name for each in (*previous.benchmarks, *benchmarks) if question_of(each).chooses_points}
    return previous.tried | {
        point.id: (name, previous.parameters_of(point))
        for point in previous.points
        if (name := previous.benchmarks[point.benchmark].name) in names
    }
