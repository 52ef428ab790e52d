"""From a benchmark's settings to what a node runs, and to the id by which its results are known."""

import glob
from collections.abc import Mapping
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.settings import Settings
from clusterbench.config.shell import fill_shell
from clusterbench.config.yaml.tree import Keys, Tree, only
from clusterbench.node.format.plan import Point, digest, encode
from clusterbench.run_results.model import label
from clusterbench.rundir.index import Benchmark, Comparison
from clusterbench.workloads.workload import Shipper

NOT_IDENTITY = ("label", "timeout", "artifacts", "parameters", "shard", "invalid")
THREADS = "OMP_NUM_THREADS"
_BLANK = vars(Point(""))


def make_point(
    benchmark: BenchmarkConfig, parameters: Mapping[str, str], settings: Settings, shipper: Shipper
) -> Point:
    files, templates = shipper.files(settings)
    sources = [source for rule in settings.metrics.values() for source in rule.sources]
    read = [each.file for each in sources if each.file]
    read += [each.file for each in settings.expect + settings.reject if each.file]
    variables = benchmark.sweep.variables
    shell = {
        key: fill_shell(getattr(settings, key), variables.values(contents, parameters))
        for key, contents in benchmark.shell_placeholders.items()
    }
    for_templates = (
        {**parameters, **variables.values(benchmark.template_placeholders(settings), parameters)} if templates else {}
    )
    return Point(
        label=label(benchmark.name, parameters.items()),
        command=shell.get("command", ""),
        prepare=shell.get("prepare", ""),
        before=shell.get("before", ""),
        env=settings.env,
        files=files,
        templates=templates,
        parameters=for_templates or _BLANK["parameters"],
        workdir=settings.workdir or "",
        image=shipper.image(settings.image) if settings.image else "",
        mounts=list(settings.mounts) if settings.image else _BLANK["mounts"],
        mpi=settings.mpi.stored() if settings.mpi else _BLANK["mpi"],
        dataset=vars(shipper.dataset(settings.dataset)) if settings.dataset else _BLANK["dataset"],
        warmup=settings.warmup,
        timeout=settings.timeout,
        artifacts=sorted({*settings.artifacts, *read, *map(glob.escape, read)}),
        invalid=list(settings.invalid),
    )


def given(point: Point) -> dict[str, Any]:
    """Its fields without the defaults, so that task files stay small and a field that is added later changes no id."""
    return {name: value for name, value in vars(point).items() if value != _BLANK[name] or name == "label"}


def point_id(point: Point, *context: Any) -> str:
    fields = {name: value for name, value in given(point).items() if name not in NOT_IDENTITY}
    for name in fields.keys() & {"env", "dataset"}:
        fields[name] = sorted(item for item in fields[name].items() if (name, item[0]) != ("dataset", "folder"))
    return digest(encode([fields, *context]))


class OutputRules:
    """The distinct ways in which a plan's outputs are read."""

    def __init__(self) -> None:
        self.all: list[dict[str, Any]] = []
        self._positions: dict[tuple[int, ...], tuple[int, object]] = {}

    def position(self, settings: Settings, benchmark: BenchmarkConfig) -> int:
        key = id(settings.metrics), id(settings.expect), id(settings.reject), id(settings.invalid), id(benchmark)
        if key not in self._positions:
            self._positions[key] = (
                len(self.all),
                (settings, benchmark),
            )  # equal rules are one object; it is kept alive for its id
            rules = settings.model_dump(include={"expect", "reject", "invalid"}, exclude_defaults=True)
            from_readers, variables = benchmark.from_readers, benchmark.sweep.variables
            if variables.constant and any(rule.formula for rule in settings.metrics.values()):
                rules["vars"] = variables.values(variables.constant, {})
            for name, rule in settings.metrics.items():
                origin = {"from_reader": from_readers[name]} if name in from_readers else {}
                rules.setdefault("metrics", {})[name] = rule.stored(name) | origin
            self.all.append(rules)
        return self._positions[key][0]


def describe(benchmark: BenchmarkConfig) -> Benchmark:
    sweep, mpi = benchmark.sweep, benchmark.keys.get("mpi")
    comparison = None
    if compared := sweep.compared:
        comparison = Comparison(compared, sweep.keys.compare[compared], sweep.followers(), sweep.keys.min_effect)
    sizes: list[Tree | None] = [only(mpi, ["nodes", "ranks_per_node", "threads"])] if isinstance(mpi, Keys) else []
    if isinstance(env := benchmark.keys.get("env"), Keys) and (mpi or sweep.keys.scaling):
        sizes.append(env.get(THREADS))
    variables = sweep.variables
    scaling = variables.inputs(*(content for tree in sizes for content in variables.placeholders(tree)))
    each_node = any(demand.each_node for demand in benchmark.demands)
    return Benchmark(benchmark.name, sweep.names, comparison, scaling, sweep.keys.scaling, variables.derived, each_node)


def ranks_and_cores(settings: Settings) -> tuple[int, int]:
    """In all. A rank counts as one core unless the config gives it threads."""
    ranks = settings.mpi.nodes * settings.mpi.ranks_per_node if settings.mpi else 1
    threads = settings.env.get(THREADS, "")
    return ranks, ranks * (int(threads) if threads.isdecimal() else (settings.mpi and settings.mpi.threads) or 1)
