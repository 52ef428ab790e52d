"""Problems that show only when several keys are seen together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path

from clusterbench.config.benchmark import BenchmarkConfig
from clusterbench.config.keys.credentials import credentials_in
from clusterbench.config.keys.names import name_problem
from clusterbench.config.keys.repeats import FEWEST_REPEATS
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.site import Site
from clusterbench.config.keys.slurm import SlurmKeys
from clusterbench.config.steering_checks import Fault, steering_faults
from clusterbench.config.sweep.points import MAX_MEASUREMENTS
from clusterbench.config.sweep.shell import whole_commands
from clusterbench.config.sweep.variables import Variables
from clusterbench.config.yaml.tree import Keys, Scalar, Tree, locate, only, scalars
from clusterbench.errors import suggestion
from clusterbench.node.containers.registry import capable
from clusterbench.node.format.built_ins import BUILT_IN_METRICS, SERVICE_METRICS
from clusterbench.wording import counted


def too_large(measurements: int) -> str:
    return f"the plan has {measurements:,} measurements, over the limit of {MAX_MEASUREMENTS:,}; split it into runs"


def check_benchmark(
    benchmark: BenchmarkConfig, keys: Keys, site: Site, problems: list[str], warnings: list[str]
) -> int:
    """Validate every point, and count the measurements. `keys` are all of the benchmark's."""
    sweep, measurements = benchmark.sweep, 0
    try:
        points = benchmark.examples if sweep.keys.search else sweep.points()
    except ValueError as error:
        key = sweep.keys.search or "constraints"
        problems.append(f"{locate(keys, [key])}: {key}: {error}; change the parameters or constraints")
        return 0
    previous: Settings | None = None
    faults: dict[str, None] = {}
    templates: set[Path] = set()
    checked_metrics: set[int] = set()
    shared, variants, requests = sweep.shared, defaultdict(set), defaultdict(set)
    computed = {"vars": list(sweep.variables.derived + sweep.variables.constant), **benchmark.shell_placeholders}
    computed = {
        key: own
        for key, each in computed.items()
        if (own := [content for content in each if content not in sweep.names])
    }
    may_lack_raw = any(" " in value for name in sweep.names for value in sweep.values_of(name))
    for point, settings in benchmark.points(problems, points):
        measurements += settings.repeats if isinstance(settings.repeats, int) else FEWEST_REPEATS
        demand = benchmark.demand(settings)
        for key, contents in computed.items():
            benchmark.worked_out(key, contents, point, problems)
        if may_lack_raw and settings.command:
            faults |= dict.fromkeys(_raw_faults(settings.command, point, keys))
        if settings is not previous:
            found = [*_running_faults(settings, demand.request, site), *steering_faults(benchmark, settings)]
            if id(settings.metrics) not in checked_metrics:  # points with equal metrics share one object
                checked_metrics.add(id(settings.metrics))
                tradeoff = () if problems else sweep.keys.tradeoff  # its metrics may be among what was refused
                found += metric_faults(settings, sweep.variables.names, tradeoff)
                warnings += [each for each in _limits_on_a_client(settings, keys) if each not in warnings]
            if not previous or (settings.files, settings.templates) != (previous.files, previous.templates):
                found += [*_file_faults(settings), *_credential_faults(settings, keys)]
                templates.update(path for entry in settings.templates for _, path in entry)
            faults |= {f"{locate(keys, path)}: {fault}": None for path, fault in found}
            previous = settings
        if settings.templates and not faults:
            contents = [
                each
                for each in benchmark.template_placeholders(settings)
                if not sweep.variables.expression_fault(each) or each in sweep.variables.names
            ]
            benchmark.worked_out("templates", contents, point, problems)
        if sweep.compared:
            family = tuple(point[name] for name in shared)
            variants[family].add(point[sweep.compared])
            requests[family].add(demand.request_id)
        if len(problems) > 100 or measurements > MAX_MEASUREMENTS:
            break
    problems += [
        *faults,
        *(problem for path in sorted(templates) for problem in _template_problems(path, sweep.variables)),
    ]
    warnings += _unexpanded(keys.get("env"))
    if sweep.size and not measurements:
        problems.append(f"{locate(keys, ['exclude'])}: exclude leaves the sweep empty; remove a rule")
    if any(len(own) > 1 for own in requests.values()):
        problems.append(
            f"{keys['slurm'].origin}: compared variants share one job; take {sweep.compared} out of `slurm`"
        )
    if sweep.compared and measurements:
        baseline = sweep.keys.compare[sweep.compared]
        unpaired = sum(baseline not in values or len(values) < 2 for values in variants.values())
        if unpaired == len(variants):
            problems.append(
                f"{keys['compare'].origin}: compare gives no pairs; some point needs {sweep.compared}={baseline} and "
                "another value, with the other parameters equal"
            )
        elif unpaired:
            warnings.append(
                f"{keys['compare'].origin}: nothing is compared at {counted(unpaired, 'point')}, for want of a partner"
            )
    return measurements


def _raw_faults(command: str, point: Mapping[str, str], keys: Keys) -> Iterator[str]:
    for name in whole_commands(command, point):
        yield (
            f"{locate(keys, ['command'])}: {{{{ {name} }}}} holds a command with its arguments, but arrives as one "
            f"word; write {{{{ {name} | raw }}}}"
        )


def _unexpanded(env: Tree | None) -> Iterator[str]:
    for name, text in env.items() if isinstance(env, Keys) else ():
        if isinstance(text, Scalar) and re.search(rf"\$\{{?{re.escape(name)}\b|^\$\{{?\w+\}}?$", text):
            yield (
                f"{text.origin}: env passes '{text}' as it is typed; to pass a variable on, list it under `secrets`, "
                f"and to work one out, write `activate: export {name}=...`"
            )


def _running_faults(settings: Settings, request: SlurmKeys, site: Site) -> Iterator[Fault]:
    slots = settings.slots
    yield from ((["slots"], problem) for problem in request.sharing_problems(slots))
    for key in request.whole_run_differences(site.request):
        yield ["slurm", key], f"slurm.{key} holds for the whole run; move it to the top"
    for name in settings.env.keys() & settings.secrets:
        yield (
            ["env", name],
            f"{name} is under `secrets`, but `env` is stored; remove it here, and export it in your shell",
        )
    for name in () if settings.service else SERVICE_METRICS.intersection(settings.built_in_metrics):
        yield ["metrics", name], f"{name} needs a `service`; the command's own is {name.removeprefix('service_')}"
    if not settings.mpi:
        return
    if settings.image and site.runtime not in (None, *(runtimes := capable(for_mpi=True))):
        yield ["mpi"], f"{site.runtime} cannot run MPI ranks across nodes; use `runtime: {runtimes[0]}`, or no image"
    if slots > 1:
        yield ["mpi"], "an MPI benchmark has whole nodes, so it cannot have several slots; set slots: 1 for it"
    if settings.each_node and settings.mpi.nodes > 1 and not settings.each_pair:
        yield ["mpi"], "each_node tests nodes one by one; set mpi.nodes to 1, or each_node to false"
    if settings.dataset and settings.dataset.mode == "pipe":
        yield ["mpi"], "MPI ranks cannot share a FIFO; use `mode: file` for the dataset"


def _limits_on_a_client(settings: Settings, keys: Keys) -> Iterator[str]:
    for name in settings.built_in_metrics if settings.service else ():
        rule = settings.metrics.get(name)
        if rule and (rule.min or rule.max) and f"service_{name}" in SERVICE_METRICS.difference(settings.metrics):
            yield f"{locate(keys, ['metrics', name])}: {name} is the client's; the server's is service_{name}"


def _tradeoff_faults(settings: Settings, names: Sequence[str]) -> Iterator[str]:
    if len(names) != 2 or names[0] == names[1]:
        yield "tradeoff needs two metrics; write it as in `tradeoff: [throughput, p99]`"
    for name in names:
        if name not in (known := ["seconds", *settings.metrics]):
            remedy = f"add `{name}: {{}}` to `metrics`" if name in BUILT_IN_METRICS else suggestion(name, known)
            yield f"tradeoff names the unknown metric '{name}'; {remedy}"
        elif not settings.has_direction(name):
            yield f"tradeoff needs to know which way {name} is better; give the metric `better: lower` or `higher`"


def metric_faults(settings: Settings, parameters: tuple[str, ...], tradeoff: Sequence[str] = ()) -> Iterator[Fault]:
    rules = settings.metrics
    yield from ((["tradeoff"], fault) for fault in (_tradeoff_faults(settings, tradeoff) if tradeoff else ()))
    labels = {name: [label for source in rule.sources for label in source.row_names] for name, rule in rules.items()}
    for name, rule in rules.items():
        path, is_built_in = ["metrics", name], name in BUILT_IN_METRICS and not (rule.is_read or rule.formula)
        if not (rule.is_read or rule.formula or is_built_in):
            yield path, f"the metric '{name}' does not say how to read it; add regex, json or formula"
        if not is_built_in and (fault := name_problem(name, "metric")):
            yield path, fault
        elif name in parameters:
            yield path, f"the metric '{name}' is named like a parameter; rename one"
        yield from ((path, fault) for label in labels[name] if (fault := name_problem(label, "table column")))
        try:
            rule.stored(name)
        except ValueError as error:
            yield path, f"metrics.{name}: {error}"
    known = [*parameters, *rules, *BUILT_IN_METRICS, *chain.from_iterable(labels.values())]
    inputs = {name: rule.inputs for name, rule in rules.items() if rule.formula}
    for name, used in inputs.items():
        for unknown in set(used) - set(known):
            yield ["metrics", name], f"the formula names the unknown '{unknown}'; {suggestion(unknown, known)}"
    try:
        TopologicalSorter(inputs).prepare()
    except CycleError as error:
        yield ["metrics", error.args[1][0]], f"the formulas go in a circle ({', '.join(error.args[1])}); break it"


def _file_faults(settings: Settings) -> Iterator[Fault]:
    sources: dict[str, Path] = {}
    for key, entries in (("files", settings.local_files), ("templates", settings.templates)):
        for name, path in chain.from_iterable(entries):
            if (first := sources.setdefault(name, path)) != path and not (path.is_dir() or first.samefile(path)):
                yield [key], f"{first} and {path} would both arrive as '{name}'; give one of them `into: FOLDER`"


def _credential_faults(settings: Settings, keys: Keys) -> Iterator[Fault]:
    typed = [each for text in scalars(only(keys, ["files"])) for each in credentials_in(text)]
    for source in settings.fetched_files:
        if any(each not in typed for each in credentials_in(source.location)):
            yield (
                ["files"],
                f"the login for {source.shown} comes from a parameter or `vars`, which are stored and reported; "
                "write it in the URL itself, or in ~/.netrc",
            )


def _template_problems(path: Path, variables: Variables) -> list[str]:
    if not path.is_file():
        return [f"{path}: a template must be a file; list the files in it, or use a pattern such as {path.name}/*"]
    text = path.read_text(errors="surrogateescape")
    return [f"{path}:{lines + 1}: {fault}" for lines, fault in variables.faults(text)]
