"""One library logic file, read from and written to any of its three layouts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from clusterbench.workloads.tensile.plain import dump, load

Solution = dict[str, Any]
_TILES = "TileSelectionIndices"
_LIST_PLACES = {"Solutions": 5, "ExactLogic": 7, "RangeLogic": 8, _TILES: 9, "DefaultSolution": 12}


class LogicRow(NamedTuple):
    size: tuple[int, ...]
    position: int  # This is the index of its solution in the file's list.
    efficiency: float


class Target(NamedTuple):
    """What a file is for, besides its problem type. Rows for different targets cannot be compared."""

    architecture: str
    cu_count: Any
    is_apu: bool
    metric: Any
    library_type: Any  # For a plain matching table, this is its distance function.
    fp16_alt_impl: bool
    fp16_alt_impl_round: bool


@dataclass(frozen=True)
class Logic:
    source: Any  # The file's data supplies everything that has no field here.
    schedule: str
    target: Target
    problem_type: Mapping[str, Any]
    solutions: list[Solution]
    defaults: Solution  # These supply the keys that a solution omits.
    rows: list[LogicRow]
    range_tree: Any
    tiles: list[int]  # These are positions in `solutions`.


def read_logic(text: bytes) -> Logic:
    """Raises ValueError, saying what is wrong, for anything but a whole and consistent logic file."""
    try:
        source = load(text)
    except ValueError as error:
        raise ValueError(f"it is not valid YAML ({error})") from None
    _require(source is not None, "it is empty")
    _require(isinstance(source, list | dict), "it is not a logic file")
    fields = _list_fields(source) if isinstance(source, list) else _mapping_fields(source)
    solutions = fields["Solutions"]
    _require(isinstance(fields["ArchitectureName"], str), "it names no architecture")
    _require(isinstance(fields["ProblemType"], dict) and fields["ProblemType"], "it has no problem type")
    _require(isinstance(solutions, list) and all(isinstance(s, dict) for s in solutions), "it has no list of solutions")

    def checked(position: Any) -> int:
        _require(
            type(position) is int and 0 <= position < len(solutions),
            f"it names solution {position}, but has {len(solutions)} solutions",
        )
        return int(position)

    table, tiles, defaults = fields["ExactLogic"], fields.get(_TILES), fields.get("DefaultSolution")
    tiles = tiles.get(_TILES) if isinstance(tiles, dict) else tiles
    _require(isinstance(table, list | None), "its table is not a list")
    _require(isinstance(tiles, list | None), f"its {_TILES} is not a list")
    return Logic(
        source,
        str(fields["ScheduleName"]),
        _target(fields),
        fields["ProblemType"],
        solutions,
        defaults if isinstance(defaults, dict) else {},
        [_row(row, checked) for row in table or []],
        map_tree(fields.get("RangeLogic"), checked),
        [checked(position) for position in tiles or []],
    )


def write_logic(logic: Logic) -> bytes:
    """Write the file in the layout in which `logic.source` was read."""
    data = logic.source.copy()
    changes: dict[str, Any] = {"Solutions": logic.solutions}
    fields = _list_fields(data) if isinstance(data, list) else data
    if logic.rows:
        table = [[list(size), [position, efficiency]] for size, position, efficiency in logic.rows]
        if "ExactLogic" in fields:
            changes["ExactLogic"] = table
        if isinstance(fields.get("Library"), dict):
            changes["Library"] = fields["Library"] | {"table": table}
    if logic.range_tree:
        changes["RangeLogic"] = logic.range_tree
    if logic.tiles:
        changes[_TILES] = logic.tiles if isinstance(fields.get(_TILES), list) else {_TILES: logic.tiles}
    if isinstance(fields.get("DefaultSolution"), dict):
        changes["DefaultSolution"] = logic.defaults
    if isinstance(data, dict):
        return dump(data | changes)
    for name, value in changes.items():
        data += [None] * (_LIST_PLACES[name] + 1 - len(data))
        data[_LIST_PLACES[name]] = value
    return dump(data)


def map_tree(tree: Any, change: Callable[[int], Any]) -> Any:
    """Change each position in a range tree: a list of `[threshold, subtree or position]`."""
    if tree is None or tree == -1:  # Both mean that there is no solution.
        return tree
    if not isinstance(tree, list):
        return change(tree)
    _require(all(isinstance(rule, list) and len(rule) == 2 for rule in tree), "its range tree is malformed")
    return [[threshold, map_tree(branch, change)] for threshold, branch in tree]


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _list_fields(source: list[Any]) -> dict[str, Any]:
    """The list layout, under the names of TensileLite's mapping layout."""
    _require(len(source) >= 9, f"it ends after {len(source)} of at least 9 elements")
    elements = source + [None] * (14 - len(source))
    hardware = elements[2] if isinstance(elements[2], dict) else {"Architecture": elements[2]}
    # Tensile has a marker at 11 and the distance at 12; TensileLite has the library type and the default solution.
    kinds = [kind for kind in elements[11:13] if isinstance(kind, str) and kind != "Fp16AltImpl"]
    return {name: elements[place] for name, place in _LIST_PLACES.items()} | {
        "ScheduleName": elements[1],
        "ArchitectureName": hardware.get("Architecture"),
        "CUCount": hardware.get("CUCount"),
        "IsAPU": hardware.get("IsAPU"),
        "ProblemType": elements[4],
        "PerfMetric": elements[10],
        "LibraryType": kinds[0] if kinds else None,
        "Fp16AltImpl": elements[11] == "Fp16AltImpl",
        "Fp16AltImplRound": elements[13] == "Fp16AltImplRound",
    }


def _mapping_fields(source: dict[str, Any]) -> dict[str, Any]:
    for key in ("ScheduleName", "ArchitectureName", "ProblemType", "Solutions", "LibraryType"):
        _require(key in source, f"it has no {key}")
    library = source["Library"] if isinstance(source.get("Library"), dict) else {}
    _require("ExactLogic" in source or "table" in library, "it has neither ExactLogic nor a Library with a table")
    kind = library.get("distance") if source["LibraryType"] == "Matching" else source["LibraryType"]
    return {"ExactLogic": library.get("table")} | source | {"LibraryType": kind}


def _target(fields: dict[str, Any]) -> Target:
    return Target(
        fields["ArchitectureName"],
        fields.get("CUCount"),
        bool(fields.get("IsAPU")),
        fields.get("PerfMetric") or "DeviceEfficiency",
        fields["LibraryType"] or "Euclidean",
        bool(fields.get("Fp16AltImpl")),
        bool(fields.get("Fp16AltImplRound")),
    )


def _row(row: Any, checked: Callable[[Any], int]) -> LogicRow:
    match row:
        case [[_, *_] as size, [position, int() | float() as efficiency]] if all(type(n) is int for n in size):
            _require(type(efficiency) is int or isfinite(efficiency), f"the efficiency of {size} is {efficiency}")
            return LogicRow(tuple(size), checked(position), efficiency)
    raise ValueError(f"the row {str(row)[:80]} is not [size, [solution, efficiency]]")
