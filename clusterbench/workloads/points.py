"""From a benchmark's settings to what a node runs, and to the id by which its results are known."""

import glob
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.settings import Settings
from clusterbench.config.sweep.shell import fill_shell
from clusterbench.config.yaml.tree import Keys, Tree, only
from clusterbench.node.format.built_ins import ON_REQUEST
from clusterbench.node.format.plan import Group, Point, digest, encode
from clusterbench.node.format.program_names import program_names
from clusterbench.questions.question import Restarts
from clusterbench.questions.registry import asked_by
from clusterbench.run_results.model import label
from clusterbench.rundir.benchmark import Benchmark, Comparison, Stopping
from clusterbench.rundir.index import LOGIN_SHELL, IndexedPoint, measurements_in
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.workloads.packed_points import DEFAULTS, given
from clusterbench.workloads.workload import Shipper

MOST_TASKS, TASKS_FOR_A_SLOT = 2000, 8
LARGER_TASK = 25  # measurements
NOT_IDENTITY = {
    *("label", "artifacts", "parameters", "placeholders", "shard", "invalid", "secrets"),
    *("timeout", "ready_timeout", "build_timeout", "first_restart", "restart_every", "may_overload", "meters"),
}
THREADS = "OMP_NUM_THREADS"


class Shipped(NamedTuple):
    """The part of a point that only a deploy can work out."""

    files: str
    templates: list[str]
    in_templates: list[str]  # their placeholders that are more than a parameter's name
    image: str
    mounts: list[tuple[str, str, bool]]
    dataset: dict[str, Any]
    placeholders: list[str] | None = None  # all of the templates'
    watched: str = ""  # a digest of the `watch` paths


def ship(benchmark: BenchmarkConfig, settings: Settings, shipper: Shipper) -> Shipped:
    files, templates = shipper.files(settings)
    placeholders = benchmark.template_placeholders(settings) if templates else None
    return Shipped(
        files,
        templates,
        in_templates=[each for each in placeholders or () if each not in benchmark.sweep.names],
        image=shipper.image(settings.image) if settings.image else "",
        mounts=list(settings.mounts) if settings.image else DEFAULTS["mounts"],
        dataset=vars(shipper.dataset(settings.dataset)) if settings.dataset else DEFAULTS["dataset"],
        placeholders=placeholders,
        watched=digest(encode([shipper.watch(path) for path in settings.watch])) if settings.watch else "",
    )


def make_point(
    benchmark: BenchmarkConfig,
    parameters: Mapping[str, str],
    settings: Settings,
    shipped: Shipped,
    generations: Mapping[str, int],
) -> Point:
    sources = [source for rule in settings.metrics.values() for source in rule.sources]
    read = [each.file for each in sources if each.file]
    read += [each.file for each in settings.expect + settings.reject if each.file]
    variables = benchmark.sweep.variables
    service = settings.service

    def shell(key: str, text: str | None) -> str:
        return fill_shell(text, variables.values(benchmark.shell_placeholders[key], parameters)) if text else ""

    for_templates = {**parameters, **variables.values(shipped.in_templates, parameters)} if shipped.templates else {}
    point = Point(
        label=label(benchmark.name, parameters.items()),
        command=shell("command", settings.command),
        prepare=shell("prepare", settings.prepare),
        before=shell("before", settings.before),
        after=shell("after", settings.after),
        env=settings.env,
        files=shipped.files,
        templates=shipped.templates,
        parameters=for_templates or DEFAULTS["parameters"],
        workdir=settings.workdir or "",
        image=shipped.image,
        mounts=shipped.mounts,
        mpi=settings.mpi.stored() if settings.mpi else DEFAULTS["mpi"],
        dataset=shipped.dataset,
        warmup=settings.warmup,
        timeout=settings.timeout,
        artifacts=sorted({*settings.artifacts, *read, *map(glob.escape, read)}),
        invalid=list(settings.invalid),
        activate=shell("activate", settings.activate),
        build=shell("build", settings.build),
        service=shell("service", service.command) if service else "",
        ready=shell("service", service.ready) if service else "",
        ready_timeout=service.timeout if service else None,
        secrets=list(settings.secrets) or DEFAULTS["secrets"],
        build_timeout=settings.build_timeout,
        placeholders=shipped.placeholders,
        outside=shipped.watched,
        meters=[name for name in settings.built_in_metrics if name in ON_REQUEST] or DEFAULTS["meters"],
    )
    keys = [LOGIN_SHELL, *program_names(point)] if generations else []
    raised = [(key, generations[key]) for key in keys if key in generations]
    return replace(point, outside=digest(encode([point.outside, raised]))) if raised else point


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
            if usage := [name for name in settings.built_in_metrics if name != "seconds"]:
                rules["built_in"] = usage
            self.all.append(rules)
        return self._positions[key][0]


def describe(benchmark: BenchmarkConfig, cluster: Cluster) -> Benchmark:
    sweep, auto = benchmark.sweep, benchmark.auto_repeats
    question, settings = asked_by(benchmark, cluster)
    compared = sweep.compared
    return Benchmark(
        benchmark.name,
        sweep.names,
        Comparison(compared, sweep.keys.compare[compared], sweep.followers()) if compared else None,
        () if question.chooses_points else _scaling_parameters(benchmark),
        sweep.keys.scaling,
        sweep.variables.derived,
        Stopping(auto.precision, auto.max, seconds=auto.time) if auto else None,
        sweep.keys.min_effect,
        benchmark.placement,
        question.name,
        json.loads(encode(settings)),
        sweep.keys.tradeoff,
    )


def _scaling_parameters(benchmark: BenchmarkConfig) -> tuple[str, ...]:
    mpi, variables = benchmark.keys.get("mpi"), benchmark.sweep.variables
    sizes: list[Tree | None] = [only(mpi, ["nodes", "ranks_per_node", "threads"])] if isinstance(mpi, Keys) else []
    if isinstance(env := benchmark.keys.get("env"), Keys) and (mpi or benchmark.sweep.keys.scaling):
        sizes.append(env.get(THREADS))
    return variables.inputs(*(content for tree in sizes for content in variables.placeholders(tree)))


class PointMaker:
    """Makes one benchmark's points, with their ids. A deploy and the steering that follows it must agree on those."""

    def __init__(
        self,
        benchmark: BenchmarkConfig,
        position: int,
        runtime: str | None,
        environment_identity: Mapping[str, list[Any]],
        generations: Mapping[str, int],
        restarts: Restarts | None,
    ) -> None:
        """`position` is the benchmark's in the index, and `environment_identity` are by request.

        `restarts` is None for the workers of an earlier release, which keep a service running.
        """
        self._restarts = restarts
        self._benchmark, self._position, self._runtime = benchmark, position, runtime
        self._environment_identity, self._generations = environment_identity, generations
        self._scales = bool(_scaling_parameters(benchmark))

    def make(
        self, parameters: Mapping[str, str], settings: Settings, shipped: Shipped, reading: int
    ) -> tuple[Point, IndexedPoint]:
        benchmark, sweep = self._benchmark, self._benchmark.sweep
        point = make_point(benchmark, parameters, settings, shipped, self._generations)
        if settings.service and self._restarts:
            first, every, may_overload = self._restarts
            point = replace(point, first_restart=first, restart_every=every, may_overload=may_overload)
            point = replace(point, restart=settings.service.restart)
        named = sorted((point.parameters or parameters).items())  # with what is worked out for its templates
        environment_identity = self._environment_identity[benchmark.demand(settings).request_id]
        # Where overload is sought, the timeout decides what counts as one.
        limit = [point.timeout] if point.timeout and self._restarts and self._restarts.may_overload else []
        key = point_id(
            point, benchmark.name, named, settings.slots, point.image and self._runtime, environment_identity, *limit
        )
        values = tuple(parameters[name] for name in sweep.names)
        derived = tuple(sweep.variables.value(name, parameters) for name in sweep.variables.derived)
        size = ranks_and_cores(settings) if self._scales else (0, 0)
        return point, IndexedPoint(key, self._position, values, reading, point.image, derived, *size)


def ranks_and_cores(settings: Settings) -> tuple[int, int]:
    """In all. A rank counts as one core unless the config gives it threads."""
    ranks = settings.mpi.nodes * settings.mpi.ranks_per_node if settings.mpi else 1
    threads = settings.env.get(THREADS, "")
    return ranks, ranks * (int(threads) if threads.isdecimal() else (settings.mpi and settings.mpi.threads) or 1)


def usual_task_size(measurements: int, slots: int) -> int:
    """Few enough tasks to spare the file system, and enough to keep the slots busy to the end."""
    return measurements // max(MOST_TASKS, TASKS_FOR_A_SLOT * slots) + 1


def chunks(groups: list[Group], size: int, slots: int = 0) -> Iterator[list[Group]]:
    """The groups of each task, for tasks of about `size` measurements.

    Given the `slots`, the earlier tasks are larger, since each costs some files; the last ones even the slots out.
    """
    chunk, measurements, left = [], 0, measurements_in(groups)
    for group in groups:
        chunk.append(group)
        measurements += len(group.points)
        if measurements >= max(size, min(LARGER_TASK, left // (2 * TASKS_FOR_A_SLOT * slots)) if slots else 0):
            yield chunk
            chunk, measurements, left = [], 0, left - measurements
    if chunk:
        yield chunk
