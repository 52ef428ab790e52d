"""From a benchmark's settings to what a node runs, and to the id by which its results are known."""

import glob
from collections.abc import Mapping
from typing import Any

from clusterbench.config.benchmark import BenchmarkConfig, placeholders
from clusterbench.config.keys.settings import Settings
from clusterbench.config.shell import fill_shell
from clusterbench.config.yaml.tree import Keys, only
from clusterbench.node.format.plan import Point, digest, encode
from clusterbench.run_results.model import label
from clusterbench.rundir.index import Benchmark, Comparison
from clusterbench.workloads.workload import Shipper

NOT_IDENTITY = ("label", "timeout", "artifacts", "parameters", "shard")
_BLANK = vars(Point(""))


def make_point(name: str, parameters: Mapping[str, str], settings: Settings, shipper: Shipper) -> Point:
    files, templates = shipper.files(settings)
    sources = [source for rule in settings.metrics.values() for source in rule.sources]
    read = [each.file for each in sources if each.file] + [
        each.file for each in settings.expect + settings.reject if each.file
    ]
    return Point(
        label=label(name, parameters.items()),
        command=fill_shell(settings.command or "", parameters),
        prepare=fill_shell(settings.prepare or "", parameters),
        before=fill_shell(settings.before or "", parameters),
        env=settings.env,
        files=files,
        templates=templates,
        parameters=dict(parameters) if templates else _BLANK["parameters"],
        workdir=settings.workdir or "",
        image=shipper.image(settings.image) if settings.image else "",
        mounts=list(settings.mounts) if settings.image else _BLANK["mounts"],
        mpi=settings.mpi.stored() if settings.mpi else _BLANK["mpi"],
        dataset=vars(shipper.dataset(settings.dataset)) if settings.dataset else _BLANK["dataset"],
        warmup=settings.warmup,
        timeout=settings.timeout,
        artifacts=sorted({*settings.artifacts, *read, *map(glob.escape, read)}),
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
        self._positions: dict[tuple[int, ...], tuple[int, Settings]] = {}

    def position(self, settings: Settings, from_readers: Mapping[str, str]) -> int:
        key = id(settings.metrics), id(settings.expect), id(settings.reject)  # points with equal rules share one object
        if key not in self._positions:
            self._positions[key] = len(self.all), settings  # kept alive, so that Python cannot reuse the ids
            rules = settings.model_dump(include={"expect", "reject"}, exclude_defaults=True)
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
    scaling = placeholders(only(mpi, ["nodes", "ranks_per_node"])) if isinstance(mpi, Keys) else []
    return Benchmark(benchmark.name, sweep.names, comparison, tuple(scaling))
