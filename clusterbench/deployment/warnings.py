"""What a user should hear before a run spends node-hours."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.util import find_spec

from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import Tree
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index, IndexedPoint
from clusterbench.stats.power import repeats_needed
from clusterbench.wording import counted
from clusterbench.workloads.workload import Split, SplitContext, Workload

TENSORFLOW_BENCHMARK = re.compile(r"CLUSTERBENCH_PYTHON\W* -m clusterbench.datasets.benchmarks (?!drain)")


def plan_warnings(workload: Workload, split: Split, context: SplitContext, dry_run: bool) -> Iterator[str]:
    for cluster in context.clusters.values():
        yield from cluster.warnings
    for pool, demand in [*split.pools.values(), *((work.pool, work.demand) for work in split.steered)]:
        if (most := context.clusters[demand].max_nodes) and pool.mpi_nodes > most:
            yield f"mpi.nodes is {pool.mpi_nodes}, but the partition gives a job at most {most}; lower it"
    for demand, timeout in split.timeouts.items():
        if (limit := context.clusters[demand].time_limit) and timeout > limit:
            yield f"`timeout` is longer than a job's time limit of {limit:g} s, which will come first"
    yield from split.index.warnings
    yield from _comparison_warnings(split.index)
    if context.started and dry_run and any(map(split.points.any_has, ("image", "dataset"))):
        yield "a dry run builds no image or dataset, so it cannot tell what a deploy would reuse"
    else:
        yield from _points_left_out(workload, context, split.index)


def _comparison_warnings(index: Index) -> Iterator[str]:
    compared = [point for point in index.points if index.benchmarks[point.benchmark].comparison]
    samples = Counter(
        key for _, task in index.planned() for group in task.groups if len(group.points) > 1 for key in group.points
    )
    comparisons, undirected = 0, set()
    for point in compared:
        benchmark, metrics = index.benchmarks[point.benchmark], index.output_rules[point.rules].get("metrics", {})
        assert benchmark.comparison
        variant = point.values[benchmark.parameters.index(benchmark.comparison.parameter)]
        if variant != benchmark.comparison.baseline and point.id in samples and not benchmark.stopping:
            comparisons += max(1, len(metrics))
        undirected |= {
            name
            for name, rule in metrics.items()
            if "better" not in rule and rule.keys() & {"regex", "json", "formula"}
        }
    fixed = (samples[point.id] for point in compared if not index.benchmarks[point.benchmark].stopping)
    if comparisons and (fewest := min(filter(None, fixed))) < (needed := repeats_needed(comparisons)):
        yield (
            f"`repeats: {fewest}` is too few: among {counted(comparisons, 'comparison')}, a lone change can get a "
            f"verdict only with `repeats: {needed}` or more"
        )
    for name in sorted(undirected):
        yield f"the metric {name} has no `better`, so it cannot gate; add higher or lower"


def _host_commands(config: Config) -> list[Tree]:
    return [benchmark.keys["command"] for benchmark in config.benchmarks if "image" not in benchmark.keys]


def require_tensorflow(config: Config) -> None:
    """Say so before gigabytes of data are built for our own benchmarks."""
    for command in _host_commands(config):
        if TENSORFLOW_BENCHMARK.search(str(command)) and not find_spec("tensorflow"):
            from clusterbench.datasets.benchmarks import NEEDS_TENSORFLOW

            raise UsageError(f"{command.origin}: {NEEDS_TENSORFLOW}")


def check_interpreter(config: Config, directory: RunDirectory, progress: Progress) -> None:
    is_used = any("CLUSTERBENCH_PYTHON" in str(command) for command in _host_commands(config))
    if is_used and not directory.host.call(operations.which, sys.executable):
        progress.warn(
            f"{directory.host.name} has no {sys.executable}, so $CLUSTERBENCH_PYTHON is the nodes' python3; provide "
            "what the command imports through `setup` or an image"
        )


def points_left_out(context: SplitContext, index: Index) -> set[str]:
    """The ids of those that the last reports held, and the next will not."""
    begun = (group for name, task in context.previous.planned() if name in context.started for group in task.groups)
    return {key for group in begun for key in group.points} - {point.id for point in index.points}


def _points_left_out(workload: Workload, context: SplitContext, index: Index) -> Iterator[str]:
    """One that has only been edited is measured anew, and so is no loss."""

    def names(own: Index, points: Iterable[IndexedPoint]) -> set[tuple[str, ...]]:
        return {(own.benchmarks[point.benchmark].name, *sorted(own.parameters_of(point).values())) for point in points}

    previous, ids = context.previous, points_left_out(context, index)
    if ids and (
        gone := names(previous, (each for each in previous.points if each.id in ids)) - names(index, index.points)
    ):
        before, now = ([benchmark.name for benchmark in each.benchmarks] for each in (previous, index))
        is_renamed = len(before) == len(now) == 1 and before != now and workload.name == "sweep"
        hint = f"; to keep the earlier name, add `name: {before[0]}`" if is_renamed else ""
        yield f"the report will lack {counted(len(gone), workload.noun)} of the last deploy, whose records stay{hint}"
