"""Making a steered benchmark's points from the run directory alone, long after its deploy."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.settings import SHIPPED_KEYS, Settings
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.keys.validation import validate
from clusterbench.config.layers.defaults import with_defaults
from clusterbench.config.load import ConfigLoader
from clusterbench.config.readers.merging import with_readers
from clusterbench.config.sweep.points import Parameters, Sweep
from clusterbench.config.sweep.variables import Variables
from clusterbench.config.yaml.tree import Keys, Origin, from_plain, only
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Plan, Point
from clusterbench.progress import SILENT
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index, IndexedPoint
from clusterbench.sources.bundles import upload
from clusterbench.sources.late_files import LateFiles
from clusterbench.workloads.points import OutputRules, PointMaker, Shipped


@dataclass
class Recipe:
    """What the plan's config does not say, since it came from other files, from flags or from the cluster."""

    cases: Sequence[Mapping[str, str]]
    where: Mapping[str, list[str]]
    environment_identity: dict[str, list[Any]]  # by request
    shipped_by: Sequence[str]  # the parameters on which shipping depends
    shipped: dict[str, Any] = field(default_factory=dict)  # by `shipping_key`: the fields of `Shipped`
    pools: dict[str, str] = field(default_factory=dict)  # by `pool_key`
    late_files: dict[str, Any] | None = None  # the fields of `LateFiles`, if steering ships what `shipped` lacks
    knows_restart: bool = False  # the workers of an earlier release keep a service running, as under `restart: never`

    @classmethod
    def decode(cls, stored: dict[str, Any]) -> "Recipe":
        """Before format 3, `environment_identity` was called `surroundings`."""
        return cls(
            **{"environment_identity" if name == "surroundings" else name: each for name, each in stored.items()}
        )

    def shipping_key(self, parameters: Parameters) -> str:
        return json.dumps([parameters[name] for name in self.shipped_by])


def pool_key(request_id: str, mpi_nodes: int) -> str:
    return f"{request_id} {mpi_nodes}"


class MadePoint(NamedTuple):
    point: Point
    indexed: IndexedPoint
    rules: dict[str, Any]  # how to read its output
    pool: str
    retries: int
    task_size: int | None


class StoredBenchmark:
    def __init__(self, directory: RunDirectory, plan: Plan, index: Index, position: int) -> None:
        self._directory = directory
        name, loader = index.benchmarks[position].name, ConfigLoader()
        config = from_plain(plan.config, Origin("the run's config", Path()))
        assert isinstance(config, Keys)
        keys, from_readers = with_readers(loader.suite(name, config)[name], loader.problems)
        self.recipe = recipe = Recipe.decode(index.recipes[name])
        sweep_keys = validate(SweepKeys, only(keys, ["params", "constraints", "exclude", "scaling"]), loader.problems)
        variables = Variables(index.benchmarks[position].parameters, keys.get("vars"), loader.problems)
        loader.raise_problems()
        assert sweep_keys
        self.sweep = Sweep(sweep_keys.model_copy(update={"cases": recipe.cases}), variables, recipe.where)
        settings = only(with_defaults(keys), Settings.model_fields.keys() - SHIPPED_KEYS)
        self._benchmark, self._rules = BenchmarkConfig(name, self.sweep, settings, from_readers), OutputRules()
        generations = index.outside.generations if index.outside else {}
        self._maker = PointMaker(self._benchmark, position, plan.runtime, recipe.environment_identity, generations)
        self._made: dict[tuple[str, ...], MadePoint] = {}

    def point(self, parameters: Parameters) -> MadePoint:
        if (key := tuple(parameters[name] for name in self.sweep.names)) not in self._made:
            with self.explaining_errors():
                # In the config's order, as a deploy has them. They make the label, which is part of the task.
                self._made[key] = self._make(dict(zip(self.sweep.names, key, strict=True)))
        return self._made[key]

    def _make(self, parameters: Parameters) -> MadePoint:
        benchmark, problems = self._benchmark, list[str]()
        ((_, settings),) = benchmark.points(problems, [parameters])
        if problems:
            raise ValueError(problems[0])
        if settings.service and not self.recipe.knows_restart:
            settings = settings.model_copy(update={"service": settings.service.model_copy(update={"restart": "never"})})
        stored = self.recipe.shipped.get(self.recipe.shipping_key(parameters))
        shipped = Shipped(*stored) if stored else self._ship(parameters)
        reading = self._rules.position(settings, benchmark)
        pool = self.recipe.pools[
            pool_key(benchmark.demand(settings).request_id, settings.mpi.nodes if settings.mpi else 0)
        ]
        point, indexed = self._maker.make(parameters, settings, shipped, reading)
        return MadePoint(point, indexed, self._rules.all[reading], pool, settings.retries, settings.task_size)

    def _ship(self, parameters: Parameters) -> Shipped:
        """All but its files is as for any other point."""
        if not self.recipe.late_files:
            raise UsageError(
                f"{self._directory}: was started by an earlier release; repeat the command that started it"
            )
        with LateFiles(**self.recipe.late_files).bundled(parameters) as (name, tree):
            upload(tree, self._directory.host, self._directory.path(name), SILENT)
        return Shipped(*next(iter(self.recipe.shipped.values())))._replace(files=name)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """A deploy checks only a sample of a large space, so an expression may first fail at a later point."""
        try:
            yield
        except ValueError as error:
            raise UsageError(
                f"{self._benchmark.name}: {error}; correct the config and deploy again, which reuses what is measured"
            ) from None
