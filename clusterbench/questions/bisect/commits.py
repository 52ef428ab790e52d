"""From a config with a git source to the one benchmark and point that a bisection follows."""

from dataclasses import replace

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.bisect import BisectKeys
from clusterbench.config.keys.fetched import GitSource
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.load import Config, ConfigLoader
from clusterbench.config.sweep.points import Parameters, Sweep
from clusterbench.config.sweep.variables import Variables
from clusterbench.config.yaml.tree import without
from clusterbench.errors import UsageError, suggestion
from clusterbench.progress import Progress
from clusterbench.run_results.model import label
from clusterbench.sources.revisions import commits_between
from clusterbench.wording import some

MAX_COMMITS = 20_000


def over_commits(config: Config, span: str, metric: str | None, progress: Progress) -> Config:
    good, dots, bad = span.partition("..")
    if not (good and dots and bad) or bad.startswith("."):
        raise UsageError(f"'{span}' is no range of commits; write GOOD..BAD, as in v2.0..main")
    benchmark, point, settings = _only_point(config)
    if metric and metric not in (known := ["seconds", *settings.metrics]):
        raise UsageError(f"--metric {metric}: {benchmark.name} has no such metric; {suggestion(metric, known)}")
    if len(sources := [each for each in settings.fetched_files if isinstance(each, GitSource)]) != 1:
        raise UsageError(f"{config.path}: bisect needs exactly one git source, as in `files: [{{git: .}}]`")
    if len(commits := commits_between(sources[0], good, bad, progress)) > MAX_COMMITS:
        raise UsageError(f"{span} has {len(commits):,} commits, over the limit of {MAX_COMMITS:,}; narrow it")
    parameter = "commit"
    while parameter in benchmark.sweep.variables.names:
        parameter += "_"
    hashes = tuple(commit.hash for commit in commits)
    swept = {"cases": (point,), "params": {parameter: hashes}, "min_effect": benchmark.sweep.keys.min_effect}
    definitions = ConfigLoader().suite(benchmark.name, config.resolved)[benchmark.name].get("vars")
    variables = Variables([*point, parameter], definitions, [])
    followed = BenchmarkConfig(
        benchmark.name,
        Sweep(SweepKeys().model_copy(update=swept), variables),
        without(benchmark.keys, ["repeats", "each_node", "each_pair"]),
        benchmark.from_readers,
        BisectKeys(parameter, hashes, [commit.subject for commit in commits], metric or ""),
    )
    followed.demand(settings)
    # One worker takes the fewest node-hours, so there are more only where the config asks for them.
    site = config.site.model_copy(update={"workers": config.site.workers or 1})
    return replace(config, site=site, benchmarks=(followed,), references=())


def _only_point(config: Config) -> tuple[BenchmarkConfig, Parameters, Settings]:
    if config.is_tensile:
        raise UsageError(f"{config.path}: a Tensile config cannot be bisected; give one with a `command`")
    # Choosing one variant of a comparison chooses them all, but here the commits take the variants' place.
    plain: dict[str, object] = {"compare": {}, "tune": None, "capacity": None, "tradeoff": ()}
    points = [
        (benchmark, point)
        for benchmark in config.benchmarks
        for point in replace(benchmark.sweep, keys=benchmark.sweep.keys.model_copy(update=plain)).first(4)
    ]
    if len(points) > 1:
        names = some([label(benchmark.name, point.items()) for benchmark, point in points][:3])
        raise UsageError(
            f"{config.path}: bisect follows one point, but there are several ({names}); choose with --where"
        )
    ((benchmark, point),) = points
    return benchmark, point, next(benchmark.points(among=[point]))[1]
