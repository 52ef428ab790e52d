"""A config file, a site file and overrides, as one Config. Every problem is reported at once."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from clusterbench.config.benchmark import Benchmark, placeholder_problems, placeholders
from clusterbench.config.checks import MAX_MEASUREMENTS, check_benchmark, too_large
from clusterbench.config.document import compose_text
from clusterbench.config.encoding import read_text
from clusterbench.config.settings import Settings
from clusterbench.config.site import Site
from clusterbench.config.sweep import SweepKeys, read_sweep
from clusterbench.config.tree import (
    Keys,
    Origin,
    Scalar,
    Tree,
    from_assignment,
    from_yaml,
    locate,
    only,
    overlay,
    placed,
    scalars,
    without,
)
from clusterbench.config.validation import unknown_key, validate
from clusterbench.errors import UsageError
from clusterbench.shipped import shipped

BENCHMARK_KEYS = [*Settings.model_fields, *SweepKeys.model_fields]
TOP_KEYS = [*BENCHMARK_KEYS, *Site.model_fields, "benchmarks"]
TENSILE_KEYS = {"BenchmarkProblems", "GlobalParameters", "ProblemType"}
NOT_FOR_TENSILE = [*SweepKeys.model_fields, "benchmarks", "repeats", "each_node", "mpi", "dataset"]
UNSET = ("none", "null", "~", "")


@dataclass(frozen=True)
class Config:
    name: str
    path: Path
    site: Site
    benchmarks: tuple[Benchmark, ...]
    is_tensile: bool  # then `path` holds the problems, and the one benchmark says how to run each shard
    resolved: Keys  # all the keys in force, as text
    warnings: tuple[str, ...]


def load_config(
    path: str | os.PathLike[str], site: str | os.PathLike[str] | None = None, overrides: Sequence[str | Keys] = ()
) -> Config:
    """Read and validate a config. Overrides, as in `slurm.time=30m`, beat it, and it beats the site file."""
    return _Reader().config(Path(path), Path(site) if site else _default_site(), overrides)


def site_overrides(overrides: Sequence[str | Keys]) -> Site:
    """The overrides that still matter once a run is deployed: how to merge, and where its folders are."""
    reader = _Reader()
    site = reader.site(only(reader.changes(overrides), ["tensile", "layout"]))
    if reader.problems:
        raise UsageError(*reader.problems)
    return site


def _default_site() -> Path | None:
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "clusterbench", "site.yaml")
    return path if os.path.isfile(path) else None


class _Reader:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.measurements = 0

    def config(self, path: Path, site_path: Path | None, overrides: Sequence[str | Keys]) -> Config:
        own = self.file(path)
        is_tensile = own is None
        keys, changes = placed(Keys(), Origin(str(path), path.parent, 1)), self.changes(overrides)
        site_keys = self.file(site_path) if site_path else keys
        if site_keys is None:
            raise UsageError(f"{site_path}:1: is not a site file; give a YAML file with keys such as slurm and image")
        for layer in (_tensile_defaults() if is_tensile else keys, site_keys, own or keys, changes):
            keys = overlay(keys, layer)
        keys = self.known(keys, TOP_KEYS)
        if is_tensile:
            keys = self.for_tensile(keys)
        site = self.site(keys)
        name = site.name or path.resolve().stem
        suite = self.suite(name, keys, only(changes, BENCHMARK_KEYS))
        benchmarks = [self.benchmark(name, keys, site) for name, keys in suite.items()]
        if self.problems:
            raise UsageError(*sorted(dict.fromkeys(self.problems), key=_position))
        warnings = tuple(dict.fromkeys(self.warnings))
        return Config(name, path, site, tuple(filter(None, benchmarks)), is_tensile, keys, warnings)

    def changes(self, overrides: Sequence[str | Keys]) -> Keys:
        keys = placed(Keys(), Origin("--set", Path()))
        for change in overrides:
            keys = overlay(keys, from_assignment(change, self.problems) if isinstance(change, str) else change)
        return keys

    def file(self, path: Path) -> Keys | None:
        """None for a Tensile config, or a folder of them."""
        if path.is_dir():
            return None
        text, origin = read_text(path, self.warnings), Origin(str(path), path.parent, 1)
        node = compose_text(text, str(path))
        if node is None:
            return placed(Keys(), origin)
        if isinstance(node, yaml.MappingNode) and any(str(key.value) in TENSILE_KEYS for key, _ in node.value):
            return None
        if not isinstance(keys := from_yaml(node, text, origin, self.problems), Keys):
            raise UsageError(
                f"{keys.origin}: is not a mapping of keys; a config needs `command: ...` or, for Tensile, "
                "`BenchmarkProblems`"
            )
        return keys

    def known(self, keys: Keys, allowed: list[str]) -> Keys:
        """Without unknown keys, which are problems, and without those that are set to `none`."""
        for key in keys.keys() - set(allowed):
            fault = f"'{key}' holds for the whole run; move it to the top" if key in TOP_KEYS else None
            self.problems.append(f"{keys[key].origin}: {fault or unknown_key(key, allowed)}")
        if keys.get("slurm") == "":  # a bare `slurm:` still asks for Slurm
            keys["slurm"] = placed(Keys(), keys["slurm"].origin)
        return only(keys, [key for key in allowed if key in keys and not _is_unset(keys[key])])

    def for_tensile(self, keys: Keys) -> Keys:
        for key, value in only(keys, NOT_FOR_TENSILE).items():
            self.problems.append(f"{value.origin}: '{key}' does not apply to a Tensile config; remove it")
        slurm = keys.get("slurm")
        if isinstance(slurm, Keys) and re.fullmatch(r"[1-9]\d*", str(slurm.get("gpus"))):
            keys.setdefault("slots", slurm["gpus"])
        return without(keys, NOT_FOR_TENSILE)

    def site(self, keys: Keys) -> Site:
        own = only(keys, Site.model_fields)
        return validate(Site, self.without_placeholders(own, list(own)), self.problems) or Site()

    def without_placeholders(self, keys: Keys, fixed: list[str]) -> Keys:
        refused = [key for key in fixed if placeholders(keys.get(key))]
        for key in refused:
            self.problems.append(f"{keys[key].origin}: {key} is the same for every point; remove its placeholder")
        return without(keys, refused)

    def suite(self, name: str, keys: Keys, changes: Keys) -> dict[str, Keys]:
        defaults, suite = only(keys, BENCHMARK_KEYS), keys.get("benchmarks")
        if suite is None:
            return {name: defaults}
        if not isinstance(suite, Keys) or not suite:
            self.problems.append(f"{suite.origin}: benchmarks needs a mapping, as in {{stream: {{command: ...}}}}")
            return {}
        members = {}
        for name, own in suite.items():
            if isinstance(own, Keys):
                members[name] = self.known(overlay(_inherit(defaults, own), changes), BENCHMARK_KEYS)
            else:
                self.problems.append(f"{own.origin}: the benchmark '{name}' needs a mapping, as in {{command: ...}}")
        return members

    def benchmark(self, name: str, keys: Keys, site: Site) -> Benchmark | None:
        if not {"command", "image"} & keys.keys():
            self.problems.append(f"{keys.origin}: '{name}' has no command; add `command:`, or an image to run")
        sweep = read_sweep(keys, placeholders(keys), self.problems, self.warnings)
        own = self.without_placeholders(only(keys, Settings.model_fields), ["slots"])
        if sweep:
            own = self.fillable(own, sweep.names)
        if not sweep or not sweep.size:
            validate(Settings, without(own, [key for key in own if placeholders(own[key])]), self.problems)
            return None
        benchmark = Benchmark(name, sweep, own)
        repeats = str(own.get("repeats"))
        size = sweep.size * (int(repeats) if re.fullmatch(r"\d{1,15}", repeats) else 1)
        if self.measurements + size <= MAX_MEASUREMENTS:
            size = check_benchmark(benchmark, keys, site, self.problems, self.warnings)
        self.measurements += size
        if self.measurements > MAX_MEASUREMENTS:
            place = locate(keys, [next((key for key in ("params", "cases") if key in keys), "repeats")])
            self.problems.append(f"{place}: {too_large(self.measurements)}")
        return benchmark

    def fillable(self, keys: Keys, names: tuple[str, ...]) -> Keys:
        unfillable = []
        for key, value in keys.items():
            for text in scalars(value):
                for lines, fault in placeholder_problems(text, names):
                    below = lines + 1 if text.endswith("\n") and text.origin.line else 0  # a block starts a line down
                    self.problems.append(f"{text.origin._replace(line=text.origin.line + below)}: {fault}")
                    unfillable.append(key)
        return without(keys, unfillable)


def _is_unset(value: Tree) -> bool:
    return isinstance(value, Scalar) and value in UNSET and not value.is_quoted


def _inherit(defaults: Keys, own: Keys) -> Keys:
    """A benchmark's key replaces the default. `env` is merged, and default parameters stay if they are still used."""
    keys = placed(Keys(defaults | own), own.origin)
    inherited = only(defaults, ["env"])
    if isinstance(params := defaults.get("params"), Keys) and "params" in own:
        compared = keys.get("compare")
        inherited["params"] = only(params, [*placeholders(keys), *(compared if isinstance(compared, Keys) else ())])
    keys.update(overlay(inherited, only(own, inherited)))
    return keys


def _tensile_defaults() -> Keys:
    origin = Origin("the default Tensile image", shipped("docker"))
    image = {"build": "tensile", "name": "tensile-tuning-cluster-executable:TEST"}
    keys = placed(Keys({key: placed(Scalar(value), origin) for key, value in image.items()}), origin)
    return placed(Keys(image=keys), origin)


def _position(problem: str) -> tuple[str, int]:
    place = re.match(r"(.*?):(\d+): ", problem)
    return (place[1], int(place[2])) if place else ("", 0)
