"""A config file, a site file and overrides, as one Config. Every problem is reported at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clusterbench.config.against import AGAINST, clashes, source_fault, with_revisions
from clusterbench.config.benchmark import BenchmarkConfig, Demand
from clusterbench.config.checks import check_benchmark, too_large
from clusterbench.config.keys.credentials import without_credentials
from clusterbench.config.keys.fetched import one_revision
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.site import Site
from clusterbench.config.keys.sweep import SweepKeys
from clusterbench.config.keys.validation import unknown_key, validate
from clusterbench.config.keys.values import path_of
from clusterbench.config.layers import tensile
from clusterbench.config.layers.defaults import with_defaults
from clusterbench.config.layers.includes import ConfigFiles, File, Sites
from clusterbench.config.layers.merging import is_none, merge, overlay_change, without_unset
from clusterbench.config.layers.suite import inherit, with_final_benchmarks, without_absent
from clusterbench.config.needs import needs_of
from clusterbench.config.readers.merging import with_readers
from clusterbench.config.references import read_references, reference_tables, with_references_on_top
from clusterbench.config.stored_reference import Reference
from clusterbench.config.sweep.points import MAX_MEASUREMENTS
from clusterbench.config.sweep.reading import read_sweep
from clusterbench.config.sweep.selection import Selection
from clusterbench.config.sweep.variables import Variables, braces, has_named_placeholder, names_in
from clusterbench.config.yaml.tree import (
    Keys,
    Origin,
    Scalar,
    from_assignment,
    from_plain,
    locate,
    nested,
    only,
    overlay,
    placed,
    scalars,
    without,
)
from clusterbench.errors import UsageError, some, suggestion
from clusterbench.node.format.profiles import PERF

BENCHMARK_KEYS = [*Settings.model_fields, *SweepKeys.model_fields]
TOP_KEYS = list(dict.fromkeys([*BENCHMARK_KEYS, *Site.model_fields, "benchmarks", "include", "references"]))


@dataclass(frozen=True)
class Config:
    name: str
    path: Path
    site: Site
    benchmarks: tuple[BenchmarkConfig, ...]
    is_tensile: bool  # then `path` holds the problems, and the one benchmark says how to run each shard
    keys: Keys = field(repr=False)  # all that are in force, as they were typed
    selection: Selection = field(compare=False)
    own_files: frozenset[Path]  # all that were read to make it
    warnings: tuple[str, ...]
    references: tuple[Reference, ...] = ()

    @property
    def resolved(self) -> Keys:
        """As it may be stored."""
        return without_credentials(self.keys)

    @property
    def demands(self) -> list[Demand]:
        return list(dict.fromkeys(demand for benchmark in self.benchmarks for demand in benchmark.demands))

    def against(self, rev: str) -> "Config":
        """As if it had been loaded with `against`."""
        config = ConfigLoader(against=rev).checked(self.path, self.keys, self.is_tensile, self.selection)
        return replace(config, own_files=self.own_files, warnings=tuple(dict.fromkeys(self.warnings + config.warnings)))

    def profiled(self) -> "Config":
        """With `profile: perf`, where it names no launcher of its own."""
        if not any(each.sweep.compared or each.bisect for each in self.benchmarks):
            raise UsageError(
                f"{self.path}: --profile explains a difference, but nothing is compared; add `compare:` or --against, "
                "or profile one point with `clusterbench shell`"
            )
        default = nested(["profile"], from_plain(PERF, Origin("--profile", Path())))
        return self if "profile" in self.keys else replace(self, keys=overlay(self.keys, default))


def load_config(
    path: File | Mapping[str, Any],
    site: Sites = None,
    overrides: Sequence[str | Keys] = (),
    *,
    tags: Sequence[str] = (),
    where: Sequence[str] = (),
    against: str | None = None,
) -> Config:
    """Read and validate a config. Overrides, as in `slurm.time=30m`, beat it, and it beats the site files.

    In place of a file, it may be a mapping, whose paths are relative to the current folder. `tags`, `where` and
    `against` are as the flags of those names.
    """
    if isinstance(path, Mapping):
        return ConfigLoader(path, against).config(Path("config"), site, overrides, Selection(tags, where))
    return ConfigLoader(against=against).config(Path(path), site, overrides, Selection(tags, where))


def site_overrides(overrides: Sequence[str | Keys]) -> Site:
    """The overrides that still matter once a run is deployed: how to merge, and where its folders are."""
    reader = ConfigLoader()
    site = reader.site(only(reader.changes(overrides), ["tensile", "layout"]))
    if reader.problems:
        raise UsageError(*reader.problems)
    return site


class ConfigLoader:
    def __init__(self, mapping: Mapping[str, Any] | None = None, against: str | None = None) -> None:
        self._mapping, self._against = mapping, against
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.files = ConfigFiles(self.problems, self.warnings)
        self.measurements = 0

    def config(self, path: Path, sites: Sites, overrides: Sequence[str | Keys], selection: Selection) -> Config:
        return self.checked(path, *self.merged(path, sites, overrides), selection)

    def checked(self, path: Path, keys: Keys, is_tensile: bool, selection: Selection) -> Config:
        site = self.site(keys)
        name = site.name or path.resolve().stem
        suite = self.suite(name, keys)
        tags = {name: list(scalars(only(own, ["tags"]))) for name, own in suite.items()}
        needs = needs_of(suite, self.problems)
        names = [name for name in needs if selection.has_benchmark(name, tags[name])]
        if self._against is not None:
            keys = self.with_against(keys, self._against, [suite[name] for name in names])
            suite = self.suite(name, keys)
        chosen = self.with_needed(names, suite, needs, site, selection)
        references = tuple(read_references(keys, path, suite, self.problems, self.warnings))
        self.raise_problems()
        if not (benchmarks := tuple(chosen)):
            known_tags = ", ".join(sorted({tag for own in tags.values() for tag in own})) or "none"
            raise UsageError(
                f"{path}: nothing matches {selection.text}; "
                f"its benchmarks are {', '.join(suite)}, and its tags {known_tags}"
            )
        if AGAINST in keys:
            self.check_compared(path, benchmarks)
        if selection.text:
            keys["chosen"] = from_plain(selection.text, keys.origin)
        warnings = tuple(dict.fromkeys([*self.warnings, *self.files.odd_spaces]))
        tables = [*reference_tables(keys), *(own.get("cases") for own in suite.values())]
        files = self.files.paths.union(path_of(table).resolve() for table in tables if isinstance(table, Scalar))
        return Config(name, path, site, benchmarks, is_tensile, keys, selection, frozenset(files), warnings, references)

    def with_needed(
        self, names: list[str], suite: dict[str, Keys], needs: dict[str, list[str]], site: Site, selection: Selection
    ) -> list[BenchmarkConfig]:
        """The chosen benchmarks that have points, and all the points of those that they need."""
        ordered = {each for name, own in needs.items() if own for each in (name, *own)}
        found: list[BenchmarkConfig] = []
        for name in reversed(needs):
            is_needed = any(name in (each.needs or ()) for each in found)
            if is_needed or name in names:
                own, choice = tuple(needs[name]) if name in ordered else None, Selection() if is_needed else selection
                found[:0] = filter(None, [self.benchmark(name, suite[name], site, choice, own)])
        return found

    def with_against(self, keys: Keys, rev: str, chosen: Sequence[Keys]) -> Keys:
        try:
            against = from_plain(one_revision(rev), Origin("--against", Path()))
        except ValueError as error:
            raise UsageError(f"--against: {error}") from None
        if found := [clash for own in chosen if AGAINST not in own for clash in clashes(own, against)]:
            raise UsageError(*dict.fromkeys(found))
        return overlay(keys, nested([AGAINST], against))

    def check_compared(self, path: Path, benchmarks: Sequence[BenchmarkConfig]) -> None:
        if fault := source_fault(benchmarks):
            raise UsageError(f"{path}: {fault}")
        if others := [benchmark.name for benchmark in benchmarks if not benchmark.against]:
            self.warnings.append(f"--against does not compare what has no git source: {some(others)}")

    def raise_problems(self) -> None:
        if self.problems:
            raise UsageError(*sorted(dict.fromkeys([*self.problems, *self.files.odd_spaces]), key=_position))

    def merged(self, path: Path, sites: Sites, overrides: Sequence[str | Keys]) -> tuple[Keys, bool]:
        """All the keys in force, and whether the config is Tensile's."""
        own = self.files.read(path) if self._mapping is None else from_plain(self._mapping, Origin(str(path), Path()))
        assert own is None or isinstance(own, Keys)
        changes = self.changes(overrides)
        config = self.files.with_includes(placed(own or Keys(), Origin(str(path), path.parent, 1)), [path])
        changes = self.files.with_includes(changes, [])
        name = str(overlay(config, changes).get("name") or path.resolve().stem)
        layers = [without_absent(site, config, name) for site in self.files.sites(sites)]
        if own is None:
            layers.insert(0, tensile.defaults())
        self.check_removals(merge(layers, config, placed(Keys(), config.origin), []), changes)
        keys = self.known(with_references_on_top(merge(layers, config, changes, self.warnings)), TOP_KEYS)
        keys = with_final_benchmarks(keys, only(changes, [*BENCHMARK_KEYS, "benchmarks"]))
        return (tensile.adapted(keys, self.problems), True) if own is None else (keys, False)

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
            keys = overlay_change(keys, from_assignment(change, self.problems) if isinstance(change, str) else change)
        return keys

    def known(self, keys: Keys, allowed: list[str]) -> Keys:
        """Without unknown keys, which are problems, and without those that are set to `none`."""
        for key in keys.keys() - set(allowed):
            fault = f"'{key}' holds for the whole run; move it to the top" if key in TOP_KEYS else None
            self.problems.append(f"{keys[key].origin}: {fault or unknown_key(key, allowed)}")
        return without_unset(only(keys, allowed))

    def site(self, keys: Keys) -> Site:
        own = only(keys, Site.model_fields)
        if isinstance(request := own.get("slurm"), Keys):  # what varies is checked with each benchmark
            own["slurm"] = without(request, [key for key in request if braces(request[key])])
        return validate(Site, self.without_placeholders(own, list(own)), self.problems) or Site()

    def without_placeholders(self, keys: Keys, fixed: list[str]) -> Keys:
        refused = [key for key in fixed if has_named_placeholder(keys.get(key))]
        for key in refused:
            self.problems.append(f"{keys[key].origin}: {key} is the same for every point; remove its placeholder")
        return without(keys, refused)

    def suite(self, name: str, keys: Keys) -> dict[str, Keys]:
        """All keys of each benchmark. Those of a lone one are under `name`."""
        members = self._members(name, keys)
        return {name: with_revisions(own, keys[AGAINST]) if AGAINST in keys else own for name, own in members.items()}

    def _members(self, name: str, keys: Keys) -> dict[str, Keys]:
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

    def benchmark(
        self, name: str, keys: Keys, site: Site, selection: Selection, needs: tuple[str, ...] | None
    ) -> BenchmarkConfig | None:
        if not {"command", "image"} & keys.keys():
            self.problems.append(f"{keys.origin}: '{name}' has no command; add `command:`, or an image to run")
        keys, from_readers = with_readers(keys, self.problems)
        used = [name for content in braces(keys) for name in names_in(content)]
        sweep = read_sweep(keys, used, selection.patterns, self.problems, self.warnings)
        own = self.without_placeholders(
            only(with_defaults(keys), Settings.model_fields), ["slots", "secrets", "each_node", "each_pair", "profile"]
        )
        if sweep:
            own = self.fillable(own, sweep.variables)
        if not sweep or not sweep.size:
            validate(Settings, without(own, [key for key in own if braces(own[key])]), self.problems)
            return None
        benchmark = BenchmarkConfig(name, sweep, own, from_readers, against=str(keys.get(AGAINST, "")), needs=needs)
        repeats = str(own.get("repeats"))
        size = sweep.size * (int(repeats) if re.fullmatch(r"\d{1,15}", repeats) else 1)
        if self.measurements + size <= MAX_MEASUREMENTS:
            size = check_benchmark(benchmark, keys, site, self.problems, self.warnings)
        self.measurements += size
        if self.measurements > MAX_MEASUREMENTS:
            place = locate(keys, [next((key for key in ("params", "cases") if key in keys), "repeats")])
            self.problems.append(f"{place}: {too_large(self.measurements)}")
        return benchmark

    def fillable(self, keys: Keys, variables: Variables) -> Keys:
        unfillable = []
        for key, value in keys.items():
            for text in scalars(value):
                self.warnings += [f"{text.origin}: {doubt}" for doubt in variables.left_as_typed(text)]
                for lines, fault in variables.faults(text):
                    below = lines + 1 if text.endswith("\n") and text.origin.line else 0  # a block starts a line down
                    self.problems.append(f"{text.origin._replace(line=text.origin.line + below)}: {fault}")
                    unfillable.append(key)
        return without(keys, unfillable)


def _position(problem: str) -> tuple[str, int]:
    place = re.match(r"(.*?):(\d+): ", problem)
    return (place[1], int(place[2])) if place else ("", 0)
