"""Tensile as a workload: each shard is a task of one measurement, whose result is a partial logic file."""

from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.node.format.plan import Group, Pool, digest
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.rundir.index import Index, IndexedPoint, IndexedTask
from clusterbench.workloads.packed_points import PackedPoints
from clusterbench.workloads.points import OutputRules, make_point, point_id, ship
from clusterbench.workloads.tensile.config import TensileConfig, read_configs
from clusterbench.workloads.tensile.split import split, task_order
from clusterbench.workloads.workload import Split, SplitContext

DEFAULT_TASK_SIZE = 10


class TensileWorkload:
    name, noun = "tensile", "shard"

    def __init__(self) -> None:
        self._configs: list[TensileConfig] = []

    def check(self, config: Config, on_cluster: bool) -> list[str]:
        self._configs = read_configs(config.path)
        warnings = [warning for problems in self._configs for warning in problems.warnings]
        if on_cluster and config.site.slurm and not config.site.request.gpus:
            warnings.append("slurm.gpus is not set, so the jobs ask for no GPU and tune on one GPU of each node")
        return warnings

    def split(self, config: Config, context: SplitContext) -> Split:
        ((_, settings),) = config.benchmarks[0].points()
        shipped, previous = ship(config.benchmarks[0], settings, context.shipper), context.previous
        common = make_point(config.benchmarks[0], {}, settings, shipped, context.generations)
        demand = config.benchmarks[0].demand(settings)
        task_size = settings.task_size or DEFAULT_TASK_SIZE

        def path(name: str) -> str:
            return f"{config.site.layout.tasks}/{name}/{name}.yaml"

        def group(name: str, text: bytes) -> Group:
            key = point_id(common, name, digest(text), settings.slots, context.environment_identity(config, demand))
            return Group((key,), 0, settings.retries)

        # An earlier shard is kept only if its id is unchanged, which means that it would be run in the same way.
        candidates = [name for name, old in previous.tasks.items() if name in context.started or old.size == task_size]
        candidates.sort(key=lambda name: (not previous.tasks[name].groups, task_order(name)))
        texts = context.read([path(name) for name in candidates])
        existing = {
            name: texts[path(name)]
            for name in candidates
            if path(name) in texts
            and group(name, texts[path(name)]).key in {old.key for old in previous.tasks[name].known}
        }
        shards = split(self._configs, task_size, existing, previous.used_names)
        groups = {shard.name: group(shard.name, shard.text) for shard in shards}
        tasks = {
            shard.name: IndexedTask(
                [groups[shard.name]],
                [],
                "",
                None,
                previous.tasks[shard.name].size if shard.name in existing else task_size,
            )
            for shard in sorted(shards, key=lambda shard: -shard.cost)
        }
        for name, old in previous.tasks.items():
            if name in context.started and name not in tasks:
                tasks[name] = old._replace(groups=[], retired=old.known)
        readings = OutputRules()
        index = Index(
            [Benchmark(config.name, ("shard",), question="")],
            readings.all,
            [
                IndexedPoint(
                    groups[name].points[0],
                    0,
                    [name],
                    readings.position(settings, config.benchmarks[0]),
                    common.image,
                )
                for name in groups
            ],
            tasks,
            sorted({*previous.used_names, *tasks}),
            merging={
                **config.site.tensile.model_dump(),
                "expected": [shard.name for shard in shards if shard.expects_partial],
            },
        )
        points = PackedPoints()
        for name, own in groups.items():
            points[own.points[0]] = replace(common, label=name, shard=path(name))
        return Split(
            index,
            points,
            dict.fromkeys(groups, (Pool(f"slots{settings.slots}", settings.slots), demand)),
            {demand: settings.timeout or 0},
            {path(shard.name): shard.text for shard in shards if shard.name not in existing},
        )
