"""Read and check Tensile's configs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from clusterbench.config.text.encoding import read_text
from clusterbench.config.yaml.document import compose_text
from clusterbench.errors import UsageError
from clusterbench.workloads.tensile.nodes import NodeLoader, field, inlined, is_null, items, key_of, replaced, sequence
from clusterbench.workloads.tensile.sizes import NO_WORK, Work, default_work, weigh

FINAL, SIZES = "BenchmarkFinalParameters", "ProblemSizes"
_RETIRED_STEPS = ("InitialSolutionParameters", "BenchmarkForkParameters", "JoinParameters", "BenchmarkJoinParameters")
_TENSILE_KEYS = ("BenchmarkProblems", "GlobalParameters", "LibraryLogic", "ProblemType", "ForkParameters")


class SizeEntry(NamedTuple):
    """One item of `ProblemSizes`."""

    node: yaml.Node
    value: Any
    work: Work

    @property
    def is_size(self) -> bool:
        return "MinStride" not in self.value


@dataclass(frozen=True)
class SizeGroup:
    """One problem type with one group of parameters: what a shard holds besides its sizes."""

    root: yaml.Node
    problem_type: yaml.Node
    parameters: yaml.Node | None  # A problem without groups has None.
    entries: Sequence[SizeEntry] = ()
    default_work: Work = NO_WORK  # A group that lists no sizes is tuned on Tensile's default ones.

    def document(self, entries: Sequence[SizeEntry]) -> yaml.Node:
        """The whole config, with this group alone and only these of its entries."""
        group = self.parameters
        if group is not None and entries:
            first, *others = items(field(group, FINAL))
            first = replaced(first, SIZES, sequence(inlined(entry.node) for entry in entries))
            group = replaced(group, FINAL, sequence([first, *others]))
        problem = [self.problem_type] if group is None else [self.problem_type, group]
        return replaced(self.root, "BenchmarkProblems", sequence([sequence(problem)]))


@dataclass(frozen=True)
class TensileConfig:
    path: Path
    groups: Sequence[SizeGroup]
    writes_logic: bool
    warnings: list[str]


def read_configs(path: Path) -> list[TensileConfig]:
    """Read a config, or a folder of them. The UsageError holds every problem of every file."""
    is_folder = path.is_dir()
    configs: list[TensileConfig] = []
    problems: list[str] = []
    skipped: list[str] = []
    for file in _yaml_files(path) if is_folder else [path]:
        try:
            root = compose_text(read_text(file, []), str(file))
            if is_folder and _is_other_yaml(root):
                skipped.append(f"{file}:1: this is not a Tensile config, so it is left out")
            else:
                configs.append(_TensileConfigReader(file).read(root))
        except UsageError as error:
            problems += error.problems
    if problems:
        raise UsageError(*problems)
    if not configs:
        raise UsageError(f"{path}: no *.yaml or *.yml file here has BenchmarkProblems; name a Tensile config")
    configs[0].warnings.extend(skipped)
    return configs


def _yaml_files(folder: Path) -> list[Path]:
    try:
        files = sorted(folder.iterdir())
    except OSError as error:
        raise UsageError(f"{folder}: {error.strerror}; name a folder that you can read") from None
    return [f for f in files if f.suffix in (".yaml", ".yml") and not f.name.startswith(".") and not f.is_dir()]


def _is_other_yaml(root: yaml.Node | None) -> bool:
    """Whether this is no Tensile config at all, such as a site file that lies beside the configs."""
    return isinstance(root, yaml.MappingNode) and not any(field(root, key) for key in (*_TENSILE_KEYS, "<<"))


class _TensileConfigReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loader = NodeLoader()
        self._problems: list[str] = []
        self._warnings: list[str] = []

    def read(self, root: yaml.Node | None) -> TensileConfig:
        if root is None:
            raise UsageError(f"{self._path}:1: the file is empty; a Tensile config needs BenchmarkProblems")
        try:
            self._loader.value_of(root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UsageError(
                f"{self._path}:{line}: {error.problem}; Tensile could not load it, so correct it"
            ) from None
        groups = [group for problem in self._benchmark_problems(root) for group in self._groups(root, problem)]
        if self._problems:
            raise UsageError(*dict.fromkeys(self._problems))
        for key in self._loader.overridden:
            self._warn(key, f"{key.value} is given again below, so Tensile ignores this one; join the two")
        pin = field(field(root, "GlobalParameters"), "PinClocks")
        if pin is not None and self._loader.value_of(pin):
            self._warn(pin, "PinClocks needs root, so Tensile will stop before it tunes; set it to False")
        writes_logic = field(root, "LibraryLogic") is not None
        if not writes_logic:
            self._warn(root, "there is no LibraryLogic, so the tasks will leave nothing to merge; add that key")
        return TensileConfig(self._path, groups, writes_logic, list(dict.fromkeys(self._warnings)))

    def _refuse(self, node: yaml.Node, message: str) -> None:
        self._problems.append(f"{self._path}:{node.start_mark.line + 1}: {message}")

    def _warn(self, node: yaml.Node, message: str) -> None:
        self._warnings.append(f"{self._path}:{node.start_mark.line + 1}: {message}")

    def _benchmark_problems(self, root: yaml.Node) -> list[yaml.Node]:
        problems = field(root, "BenchmarkProblems")
        if isinstance(root, yaml.SequenceNode):
            self._refuse(root, f"this is a bare list, not a config; put sizes under {SIZES} in BenchmarkProblems")
        elif problems is None and field(root, "ProblemType"):
            self._refuse(
                key_of(root, "ProblemType"),
                "Tensile's alternate format keeps its sizes in a second file and cannot be split; "
                "move ProblemType, the parameters and the sizes into BenchmarkProblems",
            )
        elif problems is None:
            self._refuse(root, "there is no BenchmarkProblems; add that key, with a list of problems")
        elif not items(problems):
            self._refuse(key_of(root, "BenchmarkProblems"), "BenchmarkProblems lists no problem; start each with `-`")
        return items(problems)

    def _groups(self, root: yaml.Node, problem: yaml.Node) -> list[SizeGroup]:
        if not items(problem) or not field(items(problem)[0], "OperationType"):
            self._refuse(
                problem, "a problem is a list that starts with its type; begin it with `- OperationType: GEMM`"
            )
            return []
        problem_type, *groups = items(problem)
        if groups:
            return [self._group(root, problem_type, group) for group in groups]
        self._warn(problem_type, "this problem has no groups, so it is one task with Tensile's default sizes")
        return [SizeGroup(root, problem_type, None, default_work=default_work(self._loader.value_of(problem_type)))]

    def _group(self, root: yaml.Node, problem_type: yaml.Node, group: yaml.Node) -> SizeGroup:
        final = field(group, FINAL)
        sizes = field(items(final)[0], SIZES) if items(final) else None
        if not isinstance(group, yaml.MappingNode):
            self._refuse(group, f"a group must be a mapping; give it ForkParameters and {FINAL}")
        elif field(group, "OperationType"):
            self._refuse(group, "a problem type stands where a group belongs; start a new problem with an outer `-`")
        elif is_null(final):
            self._check_group_without_sizes(group)
            return SizeGroup(root, problem_type, group, default_work=default_work(self._loader.value_of(problem_type)))
        elif sizes is None or not (is_null(sizes) or isinstance(sizes, yaml.SequenceNode)):
            self._refuse(key_of(group, FINAL), f"{FINAL} does not start with a list of sizes; write `- {SIZES}:` first")
        else:
            self._check_steps(group)
            entries = self._entries(items(sizes), self._loader.value_of(problem_type))
            if any(entry.is_size for entry in entries):
                return SizeGroup(root, problem_type, group, entries)
            self._warn(key_of(group, FINAL), f"{SIZES} lists no size, so this group's one task will measure nothing")
        return SizeGroup(root, problem_type, group)

    def _check_group_without_sizes(self, group: yaml.Node) -> None:
        for step, value in group.value:
            if step.value == SIZES or any(field(item, SIZES) for item in [value, *items(value)]):
                self._refuse(step, f"Tensile does not tune the sizes under {step.value}; move them to {FINAL}")
        self._check_steps(group)
        if field(group, FINAL):
            self._warn(key_of(group, FINAL), f"{FINAL} is empty, on which Tensile 4.44 fails; list sizes or remove it")
        else:
            self._warn(group, "this group has no sizes, so it is one task with Tensile's default sizes")

    def _check_steps(self, group: yaml.Node) -> None:
        if filled := [step for step in _RETIRED_STEPS if not is_null(field(group, step))]:
            self._warn(key_of(group, filled[0]), f"Tensile 4.44 rejects {', '.join(filled)}; use ForkParameters")
        for item in items(field(group, FINAL))[1:]:
            if field(item, SIZES):
                self._refuse(item, f"Tensile tunes only the first {SIZES} of a group; join the lists")

    def _entries(self, nodes: list[yaml.Node], problem_type: dict[str, Any]) -> list[SizeEntry]:
        entries = []
        for node in nodes:
            value = self._loader.value_of(node)
            try:
                entries.append(SizeEntry(node, value, weigh(value, problem_type)))
            except ValueError as error:
                self._refuse(node, str(error))
        for repeat in [entry for entry in entries if not entry.is_size][1:]:
            self._refuse(repeat.node, "Tensile allows one MinStride in a group; remove one, or start a new group")
        return entries
