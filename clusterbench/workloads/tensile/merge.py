"""Merge partial logic files into one file for each architecture and problem type."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from clusterbench.run_results.model import LogicSummary
from clusterbench.workloads.tensile.family import Family
from clusterbench.workloads.tensile.logic import Logic, read_logic, write_logic
from clusterbench.workloads.tensile.winners import Winners


@dataclass(frozen=True)
class Merged:
    outputs: dict[str, bytes] = field(default_factory=dict)  # The keys are file names.
    summaries: list[LogicSummary] = field(default_factory=list)
    damaged: dict[Path, str] = field(default_factory=dict)  # These partials were left out, each for its reason.
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Output:
    first: Path
    family: Family
    winners: Winners
    clash: str | None  # If an earlier output has the same file name, this says how the two differ.
    other_names: dict[str, None] = field(default_factory=dict)
    lost_trees: list[Path] = field(default_factory=list)

    def add(self, path: Path, logic: Logic) -> None:
        self.family.admit(path, logic)
        if not self.winners.add(logic):
            self.lost_trees.append(path)
        if path.name != self.first.name:
            self.other_names[path.name] = None


def readable(partials: Sequence[Path], damaged: dict[Path, str]) -> Iterator[tuple[Path, Logic]]:
    """Yield each partial that can be read, and put the others in `damaged`, with the cause."""
    for path in partials:
        try:
            yield path, read_logic(path.read_bytes())
        except OSError as error:
            damaged[path] = f"it cannot be read ({error.strerror})"
        except ValueError as error:
            damaged[path] = str(error)


def merge(partials: Sequence[Path], *, force: bool, trim: bool) -> Merged:
    """Merge in the order given. The fastest row wins and a tie keeps the earlier; with `force` the later file wins."""
    merged = Merged()
    outputs: list[_Output] = []
    for path, logic in readable(partials, merged.damaged):
        if output := next((o for o in outputs if not o.family.difference(path, logic)), None):
            output.add(path, logic)
        else:
            clash = next((o.family.difference(path, logic) for o in outputs if o.first.name == path.name), None)
            outputs.append(_Output(path, Family(path, logic), Winners(logic, force=force, trim=trim), clash))
    reserved = {output.first.name for output in outputs}
    for output in outputs:
        name = _numbered(output.first, reserved | set(merged.outputs)) if output.clash else output.first.name
        logic = output.winners.result()
        merged.outputs[name] = write_logic(logic)
        merged.summaries.append(_summary(name, logic))
        merged.warnings.extend(_warnings(name, output))
    return merged


def _numbered(path: Path, taken: set[str]) -> str:
    return next(name for number in count(2) if (name := f"{path.stem}_{number}{path.suffix}") not in taken)


def _warnings(name: str, output: _Output) -> list[str]:
    warnings = []
    if output.clash:
        warnings.append(f"{output.first}: an earlier partial of this name has another {output.clash}; wrote {name}")
    if output.other_names:
        others = ", ".join(output.other_names)
        warnings.append(f"{name}: also holds the partials named {others}, for the same architecture and problem type")
    if output.lost_trees:
        warnings.append(
            f"{name}: left out the range trees of {len(output.lost_trees)} later partials, such as "
            f"{output.lost_trees[0]}; trees cannot be merged, and Tensile no longer reads them"
        )
    return warnings


def _summary(file: str, logic: Logic) -> LogicSummary:
    names = [str(s.get("SolutionNameMin") or s.get("KernelNameMin") or "solution") for s in logic.solutions]
    # A name is unique only within the partial that it came from.
    uses = Counter([*names, "solution"])
    names = [name if uses[name] == 1 else f"{name} #{position}" for position, name in enumerate(names)]
    best = [(row.size, row.efficiency, names[row.position]) for row in logic.rows]
    return LogicSummary(file, len(logic.solutions), sorted(best))
