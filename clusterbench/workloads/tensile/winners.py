"""Fold the logic files of one family into the best solution for each size."""

from collections.abc import Hashable
from dataclasses import replace

from clusterbench.workloads.tensile.logic import Logic, LogicRow, Solution, map_tree
from clusterbench.workloads.tensile.plain import frozen

# These keys depend on the rest of the file, so equal solutions may differ in them.
_LABELS = dict.fromkeys(("SolutionIndex", "SolutionNameMin", "KernelNameMin"))
_NO_STAGGER = dict.fromkeys(("StaggerUMapping", "StaggerUStride", "_staggerStrideShift"), 0)
_WITHOUT_TABLE = ("FreeSize", "Prediction")


class Winners:
    """The first file supplies everything but the solutions, the table and the tile selection."""

    def __init__(self, first: Logic, *, force: bool, trim: bool) -> None:
        self._first, self._force, self._trim = first, force, trim
        self._solutions: list[tuple[Solution, Solution]] = []  # Each comes with the defaults of its file.
        self._positions: dict[Hashable, int] = {}
        self._rows: dict[tuple[int, ...], LogicRow] = {}
        self._tiles: dict[int, None] = {}
        self._tree = map_tree(first.range_tree, self._fold(first).__getitem__)

    def add(self, logic: Logic) -> bool:
        """False if the file has a range tree of its own: two cannot be merged, so that one is left out."""
        tree = map_tree(logic.range_tree, self._fold(logic).__getitem__)
        return not tree or tree == self._tree

    def result(self) -> Logic:
        new = {old: position for position, old in enumerate(self._used())}
        kept = [self._solutions[old] for old in new]
        # A default holds only if it would add nothing to a solution that never had that key.
        defaults = {
            key: value
            for key, value in self._first.defaults.items()
            if all(key in solution or key in its_defaults for solution, its_defaults in kept)
        }
        return replace(
            self._first,
            solutions=[
                solution | _lost_defaults(solution, its_defaults, defaults) | {"SolutionIndex": position}
                for position, (solution, its_defaults) in enumerate(kept)
            ],
            defaults=defaults,
            rows=[row._replace(position=new[row.position]) for row in self._rows.values()],
            range_tree=map_tree(self._tree, new.__getitem__),
            tiles=[new[old] for old in self._tiles],
        )

    def _fold(self, logic: Logic) -> list[int]:
        """Take in the file's rows and tiles, and return the merged position of each of its solutions."""
        positions = [self._position(solution, logic.defaults) for solution in logic.solutions]
        for size, row in self._fastest(logic).items():
            held = self._rows.get(size)
            if held is None or self._force or row.efficiency > held.efficiency:
                self._rows[size] = LogicRow(size, positions[row.position], row.efficiency)
        self._tiles |= dict.fromkeys(positions[position] for position in logic.tiles)
        return positions

    def _position(self, solution: Solution, defaults: Solution) -> int:
        if solution.get("StaggerU", defaults.get("StaggerU")) == 0:
            solution = solution | _NO_STAGGER
        position = self._positions.setdefault(frozen(defaults | solution | _LABELS), len(self._solutions))
        if position == len(self._solutions):
            self._solutions.append((solution, defaults))
        return position

    def _fastest(self, logic: Logic) -> dict[tuple[int, ...], LogicRow]:
        """One row for each size of a file. A tie goes to a row that needed no trimming, and then to the first."""
        indices = logic.problem_type.get("TotalIndices")
        # Only leading dimensions are trimmed, and a contraction may have eight true ones.
        shortest_trimmed = 4 + max(4, indices if isinstance(indices, int) else 0)
        best: dict[tuple[int, ...], LogicRow] = {}
        for row in logic.rows:
            size = row.size[:-4] if self._trim and len(row.size) >= shortest_trimmed else row.size
            held = best.setdefault(size, row)
            if (row.efficiency, row.size == size) > (held.efficiency, held.size == size):
                best[size] = row
        return best

    def _used(self) -> list[int]:
        if not self._rows or self._first.target.library_type in _WITHOUT_TABLE:
            return list(range(len(self._solutions)))
        used = {row.position for row in self._rows.values()} | set(self._tiles)
        map_tree(self._tree, used.add)
        return sorted(used)


def _lost_defaults(solution: Solution, old_defaults: Solution, new_defaults: Solution) -> Solution:
    """What a solution took from its own file's defaults, and would not get from the new ones."""
    return {
        key: value
        for key, value in old_defaults.items()
        if key not in solution and (key not in new_defaults or new_defaults[key] != value)
    }
