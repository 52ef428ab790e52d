"""A config file, a site file and overrides, as one Config. Every problem is reported at once."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clusterbench.config import tensile
from clusterbench.config.benchmark import BenchmarkConfig, placeholder_problems, placeholders
from clusterbench.config.checks import MAX_MEASUREMENTS, check_benchmark, too_large
from clusterbench.config.encoding import read_text
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.site import Site
from clusterbench.config.keys.validation import unknown_key, validate
from clusterbench.config.layers import is_none, merge, without_unset
from clusterbench.config.readers.merging import with_readers
from clusterbench.config.sweep import SweepKeys, read_sweep
from clusterbench.config.yaml.document import compose_text
from clusterbench.config.yaml.tree import (
    Keys,
    Origin,
    from_assignment,
    from_plain,
    from_yaml,
    locate,
    only,
    overlay,
    placed,
    scalars,
    without,
)
from clusterbench.errors import UsageError, suggestion

BENCHMARK_KEYS = [*Settings.model_fields, *SweepKeys.model_fields]
TOP_KEYS = [*BENCHMARK_KEYS, *Site.model_fields, "benchmarks"]


@dataclass(frozen=True)
class Config:
    name: str
    path: Path
    site: Site
    benchmarks: tuple[BenchmarkConfig, ...]
    is_tensile: bool  # then `path` holds the problems, and the one benchmark says how to run each shard
    resolved: Keys  # every key that is in force, as it was typed
    warnings: tuple[str, ...]


File = str | os.PathLike[str]


def load_config(
    path: File | Mapping[str, Any], site: File | Sequence[File] | None = None, overrides: Sequence[str | Keys] = ()
) -> Config:
    """Read and validate a config. Overrides, as in `slurm.time=30m`, beat it, and it beats the site files.

    In place of a file, it may be a mapping, whose paths are relative to the current folder.
    """
    if isinstance(path, Mapping):
        return ConfigLoader(path).config(Path("config"), site, overrides)
    return ConfigLoader().config(Path(path), site, overrides)


def site_overrides(overrides: Sequence[str | Keys]) -> Site:
    """The overrides that still matter once a run is deployed: how to merge, and where its folders are."""
    reader = ConfigLoader()
    site = reader.site(only(reader.changes(overrides), ["tensile", "layout"]))
    if reader.problems:
        raise UsageError(*reader.problems)
    return site


def _site_files(site: File | Sequence[File] | None) -> list[Path]:
    if site:
        return [Path(site)] if isinstance(site, str | os.PathLike) else [Path(name) for name in site]
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "clusterbench", "site.yaml")
    return [path] if os.path.isfile(path) else []


class ConfigLoader:
    def __init__(self, mapping: Mapping[str, Any] | None = None) -> None:
        self._mapping = mapping
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.odd_spaces: list[str] = []
        self.measurements = 0

    def config(self, path: Path, sites: File | Sequence[File] | None, overrides: Sequence[str | Keys]) -> Config:
        keys, is_tensile = self.merged(path, sites, overrides)
        site = self.site(keys)
        name = site.name or path.resolve().stem
        benchmarks = [self.benchmark(name, keys, site) for name, keys in self.suite(name, keys).items()]
        self.raise_problems()
        warnings = tuple(dict.fromkeys([*self.warnings, *self.odd_spaces]))
        return Config(name, path, site, tuple(filter(None, benchmarks)), is_tensile, keys, warnings)

    def raise_problems(self) -> None:
        if self.problems:
            raise UsageError(*sorted(dict.fromkeys([*self.problems, *self.odd_spaces]), key=_position))

    def merged(
        self, path: Path, sites: File | Sequence[File] | None, overrides: Sequence[str | Keys]
    ) -> tuple[Keys, bool]:
        """All the keys in force, and whether the config is Tensile's."""
        own = self.file(path) if self._mapping is None else from_plain(self._mapping, Origin(str(path), Path()))
        assert own is None or isinstance(own, Keys)
        changes = self.changes(overrides)
        layers = [*([tensile.defaults()] if own is None else []), *map(self.site_file, _site_files(sites))]
        config = placed(own or Keys(), Origin(str(path), path.parent, 1))
        self.check_removals(merge(layers, config, placed(Keys(), config.origin), []), changes)
        keys = self.known(merge(layers, config, changes, self.warnings), TOP_KEYS)
        if isinstance(suite := keys.get("benchmarks"), Keys):  # --set beats a benchmark's own keys too
            for name, member in suite.items():
                if isinstance(member, Keys):
                    suite[name] = overlay(member, only(changes, member.keys() & BENCHMARK_KEYS))
        return (tensile.adapted(keys, self.problems), True) if own is None else (keys, False)

    def site_file(self, path: Path) -> Keys:
        if (keys := self.file(path)) is None:
            raise UsageError(f"{path}:1: is not a site file; give a YAML file with keys such as slurm and image")
        return keys

    def check_removals(self, keys: Keys, changes: Keys) -> None:
        """A misspelt name would otherwise leave in the very benchmark that was to be left out."""
        suite, changed = keys.get("benchmarks"), changes.get("benchmarks")
        names = list(suite) if isinstance(suite, Keys) else []
        for name, value in changed.items() if isinstance(changed, Keys) else ():
            if is_none(value) and name not in names:
                self.problems.append(f"{value.origin}: there is no benchmark '{name}'; {suggestion(name, names)}")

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
        # Text copied from a web page often has these, and YAML takes them for part of a word.
        for space in re.finditer(
            r"^[ -]*(?:[\w.-]+ *:? *)?([\u00a0\u202f])|^[^#\n]*[,{\[]([\u00a0\u202f])", text, re.MULTILINE
        ):
            line = text.count("\n", 0, space.start()) + 1
            self.odd_spaces.append(f"{path}:{line}: holds a no-break space; unless it is meant, type a plain one")
        try:
            node = compose_text(text, str(path))
        except UsageError as error:
            raise UsageError(*error.problems, *self.odd_spaces) from None
        if node is None:
            return placed(Keys(), origin)
        if tensile.is_config(node):
            return None
        keys = from_yaml(node, text, origin, self.problems)
        if not isinstance(keys, Keys):
            raise UsageError(
                f"{keys.origin}: is not a mapping of keys; a config needs `command: ...` or, for Tensile, "
                "`BenchmarkProblems`",
                *self.odd_spaces,
            )
        return keys

    def known(self, keys: Keys, allowed: list[str]) -> Keys:
        """Without unknown keys, which are problems, and without those that are set to `none`."""
        for key in keys.keys() - set(allowed):
            fault = f"'{key}' holds for the whole run; move it to the top" if key in TOP_KEYS else None
            self.problems.append(f"{keys[key].origin}: {fault or unknown_key(key, allowed)}")
        return without_unset(only(keys, allowed))

    def site(self, keys: Keys) -> Site:
        own = only(keys, Site.model_fields)
        return validate(Site, self.without_placeholders(own, list(own)), self.problems) or Site()

    def without_placeholders(self, keys: Keys, fixed: list[str]) -> Keys:
        refused = [key for key in fixed if placeholders(keys.get(key))]
        for key in refused:
            self.problems.append(f"{keys[key].origin}: {key} is the same for every point; remove its placeholder")
        return without(keys, refused)

    def suite(self, name: str, keys: Keys) -> dict[str, Keys]:
        defaults, suite = only(keys, BENCHMARK_KEYS), keys.get("benchmarks")
        if suite is None:
            return {name: defaults}
        if not isinstance(suite, Keys) or not suite:
            self.problems.append(f"{suite.origin}: benchmarks needs a mapping, as in {{stream: {{command: ...}}}}")
            return {}
        members = {}
        for name, own in suite.items():
            if isinstance(own, Keys):
                members[name] = self.known(inherit(defaults, own), BENCHMARK_KEYS)
            else:
                self.problems.append(f"{own.origin}: the benchmark '{name}' needs a mapping, as in {{command: ...}}")
        return members

    def benchmark(self, name: str, keys: Keys, site: Site) -> BenchmarkConfig | None:
        if not {"command", "image"} & keys.keys():
            self.problems.append(f"{keys.origin}: '{name}' has no command; add `command:`, or an image to run")
        keys, from_readers = with_readers(keys, self.problems)
        sweep = read_sweep(keys, placeholders(keys), self.problems, self.warnings)
        own = self.without_placeholders(only(keys, Settings.model_fields), ["slots"])
        if sweep:
            own = self.fillable(own, sweep.names)
        if not sweep or not sweep.size:
            validate(Settings, without(own, [key for key in own if placeholders(own[key])]), self.problems)
            return None
        benchmark = BenchmarkConfig(name, sweep, own, from_readers)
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


def inherit(defaults: Keys, own: Keys) -> Keys:
    """A benchmark's key replaces the default. `env` is merged, and default parameters stay if they are still used."""
    keys = placed(Keys(defaults | own), own.origin)
    inherited = only(defaults, ["env"])
    if isinstance(params := defaults.get("params"), Keys) and "params" in own:
        compared = keys.get("compare")
        inherited["params"] = only(params, [*placeholders(keys), *(compared if isinstance(compared, Keys) else ())])
    keys.update(overlay(inherited, only(own, inherited)))
    return keys


def _position(problem: str) -> tuple[str, int]:
    place = re.match(r"(.*?):(\d+): ", problem)
    return (place[1], int(place[2])) if place else ("", 0)
