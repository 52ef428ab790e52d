"""Every point of a config, with its id and its needs."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig, Demand
from clusterbench.config.keys.repeats import FEWEST_REPEATS
from clusterbench.config.keys.settings import SHIPPED_KEYS, Settings
from clusterbench.config.load import Config
from clusterbench.config.sweep.points import Parameters
from clusterbench.config.sweep.space import Space
from clusterbench.node.format.plan import Group, Point, Pool, encode
from clusterbench.questions.fabric.question import earlier_pairs, most_readings, pairing_of
from clusterbench.rundir.index import Benchmark, Bisection, Index, IndexedPoint, Search, Stopping
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.points import OutputRules, PointMaker, describe, point_id, ship
from clusterbench.workloads.recipe import Recipe, pool_key
from clusterbench.workloads.sweep.tasks import Family, Needs, Place, Variant, Work, common_terms
from clusterbench.workloads.workload import SplitContext, SteeredWork

MOST_FINAL_RUNS = 93  # after one problem's search: 48 among the finalists, and 9 for each of up to 5 reported points


class SweepPoints:
    def __init__(self, config: Config, context: SplitContext) -> None:
        self._context, self._readings = context, OutputRules()
        self._config, self._usual_request = config, config.site.request.identity()
        # The most on one node, for each demand and node count:
        self._ranks: dict[tuple[Demand, int], int] = defaultdict(int)
        self._cpus: dict[tuple[Demand, int], int] = defaultdict(int)
        self.index = Index([describe(benchmark) for benchmark in config.benchmarks], self._readings.all)
        self.index.tried, self.index.purposes = dict(context.previous.tried), dict(context.previous.purposes)
        self.points = PackedPoints()
        self.families: deque[Family] = deque()  # with fixed repeats
        self.steered_work: list[Work] = []  # that earlier deploys and their batches planned
        self.pair_work: dict[Place, list[Work]] = defaultdict(list)  # the same, for `each_pair`
        self._shared_needs = cache(Needs)  # a million points have only a few
        self._steered: list[tuple[Needs, int, int, list[str]]] = []  # with the rest of a `SteeredWork`
        self.timeouts: dict[Demand, float] = defaultdict(float)
        self._compared = 0  # families under `repeats: auto`
        for point in context.previous.points:
            earlier = context.previous.benchmarks[point.benchmark]
            if (
                earlier.search
                or earlier.bisection
                or any(each.search and each.name == earlier.name for each in self.index.benchmarks)
            ):
                self.index.tried[point.id] = earlier.name, context.previous.parameters_of(point)
        for benchmark, described in zip(config.benchmarks, self.index.benchmarks, strict=True):
            if described.search:
                self._add_search(benchmark, described.search)
            elif described.bisection:
                self._add_bisection(benchmark, described.bisection)
            elif described.stopping:
                self._add_auto(benchmark, described.stopping)
            elif any(demand.each_pair for demand in benchmark.demands):
                self._add_pairs(benchmark, described)
            else:
                self.families += self._add_families(benchmark)
        self.index.benchmarks = [
            replace(each, stopping=each.stopping and replace(each.stopping, comparisons=max(1, self._compared)))
            for each in self.index.benchmarks
        ]

    def _made(
        self, benchmark: BenchmarkConfig, among: Iterable[Parameters] | None = None, recipe: Recipe | None = None
    ) -> Iterator[tuple[Parameters, Point, IndexedPoint, Variant]]:
        """Ships what the points need, and notes that in the recipe."""
        position = [each.name for each in self.index.benchmarks].index(benchmark.name)
        runtime, environment_identity = self._config.site.runtime, self._environment_identity_of(benchmark)
        maker = PointMaker(benchmark, position, runtime, environment_identity, self._context.generations)
        for parameters, settings in benchmark.points(among=among):
            shipped, needs = ship(benchmark, settings, self._context.shipper), self._needs(benchmark, settings)
            point, indexed = maker.make(parameters, settings, shipped, self._readings.position(settings, benchmark))
            if recipe:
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
            self.index.warnings.append(
                f"{benchmark.name}: variants of {sweep.compared} have the same commands, files, environment and image, "
                "so they cannot differ; unless that is meant, check where the parameter is used"
            )
        return [*alone, *compared.values()]

    def _add_auto(self, benchmark: BenchmarkConfig, stopping: Stopping) -> None:
        recipe = self._recipe(benchmark)
        families = self._add_families(benchmark, recipe)
        family_of = {variant.id: {each.id for each in family} for family in families for variant in family}
        variants = {variant.id: variant for family in families for variant in family}

        def fits(group: Group) -> bool:
            whole = set().union(*(family_of[key] for key in group.points))
            return whole == set(group.points) and group.repeat < stopping.most

        self._keep(variants, fits)
        alike = defaultdict(list)
        for family in families:
            alike[common_terms(family)[1]].append(family)
        for needs, own in alike.items():
            tries = stopping.most * sum(len(family) * (1 + common_terms(family)[0]) for family in own)
            self._steered.append(
                (needs, len(own) * FEWEST_REPEATS, tries, [each.id for family in own for each in family])
            )
        self._compared += sum(len(family) > 1 for family in families)
        self.index.recipes[benchmark.name] = json.loads(encode(recipe))

    def _add_pairs(self, benchmark: BenchmarkConfig, described: Benchmark) -> None:
        recipe = self._recipe(benchmark)
        families = self._add_families(benchmark, recipe)
        variants = [variant for family in families for variant in family]
        retries, needs = common_terms(variants)
        pairing = pairing_of(benchmark, self._context.clusters[needs.demand], variants[0].repeats)
        tries = most_readings(pairing) * pairing.repeats * len(variants) * (1 + retries)
        self._steered.append((needs, 1, tries, [each.id for each in variants]))
        for place, group, own_needs in earlier_pairs(pairing, families, self._context):
            self.pair_work[place].append((group, own_needs))
        self.index.benchmarks[self.index.benchmarks.index(described)] = replace(described, pairing=pairing)
        self.index.recipes[benchmark.name] = json.loads(encode(recipe))

    def _add_search(self, benchmark: BenchmarkConfig, search: Search) -> None:
        """Its examples show what must be shipped and which pools there are. Its points are those tried before."""
        recipe = self._recipe(benchmark)
        problems, examples = defaultdict(set), defaultdict(list)
        for parameters, point, indexed, variant in self._made(benchmark, recipe=recipe):
            self.points[indexed.id] = point
            problems[variant.needs].add(tuple(parameters[name] for name in search.per))
            examples[variant.needs].append(variant)
        for needs, own in examples.items():
            count, retries = len(problems[needs]), common_terms(own)[0]
            tries = count * (search.budget + MOST_FINAL_RUNS) * (1 + retries)
            self._steered.append((needs, count * search.width, tries, [each.id for each in own]))
        self._add_tried(benchmark, recipe, lambda group: len(group.points) == 1 or self._purpose(group) == "report")

    def _add_bisection(self, benchmark: BenchmarkConfig, bisection: Bisection) -> None:
        """Only the ends are shipped now. The command that steers ships each other commit when it is first needed."""
        recipe, (case,) = self._recipe(benchmark), benchmark.sweep.keys.cases
        ends = [{**case, bisection.parameter: bisection.commits[end]} for end in (0, -1)]
        for _, point, indexed, variant in self._made(benchmark, ends, recipe):
            self.points[indexed.id] = point
            self._steered.append((variant.needs, 1, 0, [indexed.id]))
        self._add_tried(benchmark, recipe, lambda group: len(group.points) == 2 and bool(self._purpose(group)))

    def _add_tried(self, benchmark: BenchmarkConfig, recipe: Recipe, fits: Callable[[Group], bool]) -> None:
        """The points that earlier steering has planned, as far as they are still in the space and unchanged."""
        tried = {tuple(point.items()): point for name, point in self.index.tried.values() if name == benchmark.name}
        wanted = filter(Space(benchmark.sweep).__contains__, tried.values())
        made = {
            indexed.id: (point, indexed, variant)
            for _, point, indexed, variant in self._made(benchmark, wanted, recipe)
        }
        kept = self._keep({key: variant for key, (*_, variant) in made.items()}, fits)
        for key, (point, indexed, _) in made.items():
            if key in kept:
                self.points[key] = point
                self.index.points.append(indexed)
        self.index.recipes[benchmark.name] = json.loads(encode(recipe))

    def _purpose(self, group: Group) -> str:
        return self.index.purposes.get(group.key, "")

    def _recipe(self, benchmark: BenchmarkConfig) -> Recipe:
        sweep = benchmark.sweep
        return Recipe(
            sweep.keys.cases, sweep.where, self._environment_identity_of(benchmark), benchmark.inputs(*SHIPPED_KEYS)
        )

    def _environment_identity_of(self, benchmark: BenchmarkConfig) -> dict[str, list[Any]]:
        return {
            demand.request_id: self._context.environment_identity(self._config, demand) for demand in benchmark.demands
        }

    def _keep(self, variants: dict[str, Variant], fits: Callable[[Group], bool]) -> set[str]:
        """Keep the earlier groups of these points, unless only a fixed plan that never ran has them. Returns ids."""
        previous, kept = self._context.previous, set[tuple[str, int]]()
        for name, task in previous.tasks.items():
            for group in task.known if not task.node else ():
                is_worth_keeping = name in self._context.started or group.key in previous.purposes
                members = {(key, group.repeat) for key in group.points}
                is_wanted = all(key in variants for key in group.points) and fits(group) and kept.isdisjoint(members)
                if is_worth_keeping and is_wanted:
                    retries, needs = common_terms([variants[key] for key in group.points])
                    self.steered_work.append((group._replace(retries=retries), needs))
                    kept |= members
        return {key for key, _ in kept}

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
        name = "-".join(filter(None, ["pairs" if demand.each_pair else node, own_request, shape]))
        pool = Pool(name, demand.slots, needs.mpi_nodes, self._ranks[key], node, mpi_cpus=self._cpus[key])
        if not demand.each_pair:
            return pool
        cluster = self._context.clusters[demand]
        return replace(pool, node="", max_nodes=max(2, cluster.max_nodes or len(cluster.nodes)))
