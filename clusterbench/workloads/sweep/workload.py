"""A sweep as a workload."""

from dataclasses import replace

from clusterbench.config.load import Config
from clusterbench.errors import UsageError
from clusterbench.node.format.plan import stage_of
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
        pools = {name: (sweep.pool(needs[name], tasks[name].node), needs[name].demand) for name in needs}
        index = replace(sweep.index, tasks=tasks, used_names=sorted({*context.previous.used_names, *tasks}))
        return Split(index, sweep.points, pools, sweep.timeouts, steered=sweep.steered())
