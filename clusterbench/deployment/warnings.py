"""What a user should hear before a run spends node-hours."""

import re
import sys
from collections import Counter
from importlib.util import find_spec

from clusterbench.analysis.power import repeats_needed
from clusterbench.config.load import Config
from clusterbench.config.yaml.tree import Tree
from clusterbench.errors import UsageError
from clusterbench.hosts import operations
from clusterbench.node.format.plan import Plan
from clusterbench.progress import Progress
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.workloads.workload import Split, SplitContext

TENSORFLOW_BENCHMARK = re.compile(r"CLUSTERBENCH_PYTHON\W* -m clusterbench.datasets.benchmarks (?!drain)")


def advice(config: Config, plan: Plan, split: Split) -> list[str]:
    index, warnings = split.index, list(split.index.warnings)
    compared = [point for point in index.points if index.benchmarks[point.benchmark].comparison]
    samples = Counter(
        key for _, task in index.planned() for group in task.groups if len(group.points) > 1 for key in group.points
    )
    comparisons, undirected = 0, set()
    for point in compared:
        benchmark, metrics = index.benchmarks[point.benchmark], index.readings[point.reading].get("metrics", {})
        assert benchmark.comparison
        if point.values[benchmark.parameters.index(benchmark.comparison.parameter)] != benchmark.comparison.baseline:
            comparisons += (point.id in samples) * max(1, len(metrics))
        undirected |= {name for name, rule in metrics.items() if name != "seconds" and "better" not in rule}
    if comparisons and (fewest := min(samples.values())) < (needed := repeats_needed(comparisons)):
        warnings.append(
            f"{fewest} repeat(s) are too few: among {comparisons} comparison(s), a lone change can get a verdict only "
            f"with `repeats: {needed}` or more"
        )
    warnings += [
        f"the metric {name} has no `better`, so it cannot gate; add higher or lower" for name in sorted(undirected)
    ]
    longest = max((point.timeout or 0 for point in split.points.values()), default=0)
    if plan.time_limit and longest > plan.time_limit:
        warnings.append(f"`timeout` is longer than a job's time limit of {plan.time_limit:g} s, which will come first")
    if config.site.slurm and config.site.slurm.gpus == 0 and plan.workload == "tensile" and plan.backend == "slurm":
        warnings.append("slurm.gpus is not set, so the jobs ask for no GPU and tune on one GPU of each node")
    return warnings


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


def left_out(config: Config, context: SplitContext, index: Index) -> str | None:
    """What the last reports held, and the next will not."""
    previous = context.previous
    begun = (group for name, task in previous.planned() if name in context.started for group in task.groups)
    if not (gone := {key for group in begun for key in group.points} - {point.id for point in index.points}):
        return None
    names = [[benchmark.name for benchmark in each.benchmarks] for each in (previous, index)]
    is_renamed = len(names[0]) == len(names[1]) == 1 and names[0] != names[1] and not config.is_tensile
    noun = "shard" if config.is_tensile else "point"
    return (
        f"{len(gone):,} {noun}(s) of the last deploy have changed or left the config, "
        "so the merged results will be without them; their records stay, and count again if they come back"
    ) + f". They belong to the name '{names[0][0]}'; to keep it, add `name: {names[0][0]}`" * is_renamed


def unseen_change(config: Config, previous: Plan) -> str | None:
    """`login_shell` can change a value, but it is in no id, so that older runs keep theirs."""
    keys = previous.config.get("slurm") or {}
    had_login_shell = str(keys.get("login_shell")).lower() == "true"
    if previous.backend != "slurm" or had_login_shell == bool(config.site.slurm and config.site.slurm.login_shell):
        return None
    return "slurm.login_shell has changed, but earlier measurements are reused; if it can change them, use --fresh"
