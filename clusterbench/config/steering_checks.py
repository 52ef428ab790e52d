"""What `repeats: auto`, a search and `each_pair` cannot be combined with."""

from collections.abc import Iterator

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.repeats import RepeatsKeys
from clusterbench.config.keys.settings import SHIPPED_KEYS, Settings
from clusterbench.config.keys.tune import TuneKeys
from clusterbench.errors import suggestion

Fault = tuple[list[str], str]  # the path of a key, and what is wrong with it


def steering_faults(benchmark: BenchmarkConfig, settings: Settings) -> Iterator[Fault]:
    keys = benchmark.sweep.keys
    if isinstance(settings.repeats, RepeatsKeys) and not benchmark.auto_repeats:
        yield ["repeats"], "`repeats: auto` is the same for every point; remove its placeholder"
    for key, is_set in {"each_node": settings.each_node, "each_pair": settings.each_pair}.items():
        if is_set and benchmark.is_steered:
            place, chooser = key.removeprefix("each_"), keys.search or "`repeats: auto`"
            yield [key], f"{key} needs the same measurements on every {place}, but {chooser} chooses them; remove one"
    if keys.search:
        yield from _search_faults(benchmark, settings, keys.search)
    if keys.tune:
        yield from _tune_faults(benchmark, settings, keys.tune)
    if keys.capacity and not (settings.timeout or any(rule.min or rule.max for rule in settings.metrics.values())):
        yield ["capacity"], "capacity has no limit to meet; give a metric a `max` or `min`, or set `timeout`"
    if settings.each_pair:
        yield from _pair_faults(benchmark, settings)


def _pair_faults(benchmark: BenchmarkConfig, settings: Settings) -> Iterator[Fault]:
    if settings.each_node:
        yield ["each_pair"], "each_pair and each_node exclude each other; give each a benchmark of its own"
    if settings.mpi and settings.mpi.nodes != 2:
        yield ["mpi", "nodes"], "each_pair runs on two nodes at a time; remove mpi.nodes"
    if settings.service:
        yield ["service"], "a service would not run on the pair's nodes; let rank 0 of `command` be the server"
    for key in ("repeats", "slurm"):
        if benchmark.inputs(key):
            yield [key], f"with each_pair, {key} is the same for every point; remove its placeholder"


def _search_faults(benchmark: BenchmarkConfig, settings: Settings, search: str) -> Iterator[Fault]:
    if settings.repeats != 1:
        yield ["repeats"], f"{search} repeats only the points that it confirms; remove `repeats`"
    for key in (*SHIPPED_KEYS, "slurm"):
        if searched := [name for name in benchmark.inputs(key) if name not in benchmark.sweep.problem_names]:
            otherwise = ", or add it to tune.per" * (search == "tune")
            yield [key], f"deploy fixes `{key}`, so {search} cannot vary it; take {searched[0]} out of it{otherwise}"


def _tune_faults(benchmark: BenchmarkConfig, settings: Settings, tune: TuneKeys) -> Iterator[Fault]:
    path, rule = ["tune", "metric"], settings.metrics.get(tune.metric)
    if not rule:
        if tune.metric != "seconds":
            known = ["seconds", *settings.metrics]
            yield path, f"tune.metric names the unknown metric '{tune.metric}'; {suggestion(tune.metric, known)}"
        elif settings.metrics and "metric" not in tune.model_fields_set:
            yield path, f"tune does not say what to make best; add `metric: {next(iter(settings.metrics))}`, or another"
    elif not settings.has_direction(tune.metric):
        yield path, f"tune needs to know which way {tune.metric} is better; give the metric `better: lower` or `higher`"
    elif rows := {name for source in rule.sources for name in source.row_names} - set(benchmark.sweep.names):
        yield path, f"{tune.metric} has a value for each {min(rows)}, but tune needs one for a point; read just one row"
