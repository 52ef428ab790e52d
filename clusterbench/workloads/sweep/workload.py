"""A sweep as a workload."""

from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import Placement, pool_name, stage_of
from clusterbench.workloads.sweep.points import SweepPoints
from clusterbench.workloads.sweep.tasks import assign, by_service, shuffled, with_places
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
        sweep = SweepPoints(config, context)
        work = by_service(shuffled(sweep.families, context.seed), sweep.points, context)
        if config.site.max_node_hours:
            work.sort(key=lambda entry: stage_of(entry[:1]))
        wanted = with_places(work, context, config)
        for place, kept in sweep.kept.items():
            if place in wanted or place[1] is None:  # a node's retests leave the run with it
                wanted.setdefault(place, []).extend(kept)
        tasks, needs = assign(wanted, context, config)
        if config.site.max_node_hours:
            tasks = dict(sorted(tasks.items(), key=lambda item: stage_of(item[1].groups)))
        steered = {work.pool.name for work in sweep.steered()}
        pools = {name: (sweep.pool(needs[name], tasks[name].node), needs[name].demand) for name in needs}
        if config.site.max_node_hours and len({pool.name for pool, _ in pools.values()}) > 1:
            # Otherwise the pool that starts first could spend all before another has begun.
            for name, (pool, demand) in pools.items():
                is_fixed = not (pool.benchmark or pool.placement is not Placement.ANYWHERE or pool.name in steered)
                if is_fixed and stage_of(tasks[name].groups):
                    pools[name] = replace(pool, name=pool_name("later", pool.name), is_later=True), demand
        index = replace(sweep.index, tasks=tasks, used_names=sorted({*context.previous.used_names, *tasks}))
        return Split(index, sweep.points, pools, sweep.timeouts, steered=sweep.steered())
