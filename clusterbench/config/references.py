"""Reading `references`, from the config, the site files and the tables that they name."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from clusterbench.config.keys.references import ReferenceEntry, ReferenceTable
from clusterbench.config.keys.validation import validate
from clusterbench.config.keys.values import as_list
from clusterbench.config.layers.merging import is_none, without_unset
from clusterbench.config.stored_reference import Reference
from clusterbench.config.text.table import as_typed, read_table
from clusterbench.config.yaml.tree import Items, Keys, Origin, Tree, from_plain, nested, only, placed, without
from clusterbench.errors import UsageError, suggestion

# What a summary.csv says beside the point, the metric, its median and its unit.
SUMMARY_COLUMNS = (
    *("samples", "low", "high", "sample_min", "sample_max", "interval_kind", "spread", "samples_planned"),
    "limit_misses",
)
KEY_COLUMNS = ("benchmark", "metric", "median", "value")
MOST_PROBLEMS = 20


def with_references_on_top(keys: Keys) -> Keys:
    """Those that stand in a benchmark of a suite move to the top, and name it."""
    suite = keys.get("benchmarks")
    if not isinstance(suite, Keys):
        return keys
    members, entries = placed(Keys(suite), suite.origin), _entries(keys)
    for name, member in suite.items():
        if isinstance(member, Keys) and "references" in member:
            named = nested(["benchmark"], from_plain(name, member.origin))
            entries += [placed(Keys(named | entry), entry.origin) for entry in _entries(member)]
            members[name] = without(member, ["references"])
    moved = (
        {"references": placed(Items(entries), entries[0].origin)}
        if entries and not is_none(keys.get("references"))
        else {}
    )
    return placed(Keys({**keys, "benchmarks": members, **moved}), keys.origin)


def _entries(keys: Keys) -> list[Keys]:
    """A bare path is short for a table."""
    items: list[Tree] = as_list(without_unset(only(keys, ["references"])).get("references", []))
    return [item if isinstance(item, Keys) else nested(["table"], item) for item in items]


def reference_tables(keys: Keys) -> list[Tree]:
    return [entry["table"] for entry in _entries(keys) if _is_table(entry)]


def _is_table(entry: Keys) -> bool:
    return "table" in entry and "value" not in entry


def read_references(
    keys: Keys, config: Path, benchmarks: Collection[str], problems: list[str], warnings: list[str]
) -> list[Reference]:
    """Those that can concern these benchmarks, in the order of their files."""
    references = []
    for entry in _entries(keys):
        is_table = _is_table(entry)
        own = list(_table(entry, problems, warnings) if is_table else _reference(entry, problems))
        named = {each.benchmark for each in own}
        # A site file serves many configs. What this config says is meant for its own benchmarks.
        is_binding = entry.origin.label in (str(config), "--set references")
        own = [replace(each, is_binding=is_binding) for each in own]
        if is_binding and own and named.isdisjoint(["", *benchmarks]):
            if is_table and len(named) == 1 and "benchmarks" not in keys:  # each is named after its file
                own = [replace(each, benchmark="") for each in own]
            else:
                name = own[0].benchmark
                problems.append(f"{entry.origin}: references: no benchmark is '{name}'; {suggestion(name, benchmarks)}")
        references += [each for each in own if not each.benchmark or each.benchmark in benchmarks]
    return references


def _reference(keys: Keys, problems: list[str]) -> Iterator[Reference]:
    """Nothing if it has a problem."""
    labels = {}
    if "tolerance_" in keys:  # the plain name is then a parameter's
        labels = {"tolerance": str(keys["tolerance"])} if "tolerance" in keys else {}
        keys = placed(Keys({**without(keys, ["tolerance_"]), "tolerance": keys["tolerance_"]}), keys.origin)
    if entry := validate(ReferenceEntry, keys, problems):
        labels |= {name: str(value) for name, value in (entry.model_extra or {}).items()}
        number, unit = entry.value.number, entry.value.unit or entry.unit
        point = entry.benchmark, tuple(sorted(labels.items())), entry.node
        size, kind = entry.tolerance
        yield Reference(entry.metric, number, unit, size, *point, str(keys.origin), tolerance_unit=kind)


def _table(keys: Keys, problems: list[str], warnings: list[str]) -> Iterator[Reference]:
    if not (table := validate(ReferenceTable, keys, problems)):
        return
    path = Path(table.table)
    rows = read_table(path, [spell(name) for name in KEY_COLUMNS for spell in (str, str.title, str.upper)], warnings)
    if not _has_our_headings(header := list(next(iter(rows.values()), {}))):
        ours = {
            name: name.lower() for name in header if name.lower() in ReferenceEntry.model_fields.keys() | {"median"}
        }
        header = [ours.get(name, name) for name in header]
        rows = {line: dict(zip(header, row.values(), strict=True)) for line, row in rows.items()}
    if not _has_our_headings(header):
        raise UsageError(
            f"{path}:1: is no table of references; give rows under the headings `metric` and either `value` or "
            "`median`, as in a summary.csv"
        )
    is_summary = "samples" in header
    is_parameter = is_summary and "tolerance" in header[: header.index("metric")]
    tolerance = "tolerance_" if is_parameter else _our_column("tolerance", header)
    unused = {_our_column(name, header) for name in SUMMARY_COLUMNS} if is_summary else set()
    if is_summary and SUMMARY_COLUMNS[-1] in header[header.index("metric") :]:  # then remarks may follow
        unused |= set(header[header.index(SUMMARY_COLUMNS[-1]) :]) - {tolerance}
    usual = {tolerance: str(keys["tolerance"])} if "tolerance" in keys else {}
    seen: dict[tuple[object, ...], int] = {}
    for line, row in rows.items():
        cells = {
            "value" if name == "median" else name: as_typed(row[name]) for name in row.keys() - unused if row[name]
        }
        if (is_summary and "value" not in cells) or len(problems) >= MOST_PROBLEMS:  # its point was not measured
            continue
        given = from_plain({**usual, **cells}, Origin(str(path), path.parent, line))
        assert isinstance(given, Keys)
        for each in _reference(given, problems):
            if (first := seen.setdefault((each.benchmark, each.labels, each.metric, each.nodes), line)) != line:
                problems.append(f"{path}:{line}: is for the same point and metric as line {first}; keep one")
            if not table.benchmark or each.benchmark in ("", table.benchmark):
                yield replace(each, benchmark=each.benchmark or table.benchmark, is_from_summary=is_summary)


def _has_our_headings(header: Collection[str]) -> bool:
    return "metric" in header and ("value" in header) != ("median" in header)


def _our_column(name: str, header: Collection[str]) -> str:
    """It has a trailing `_` where a parameter has its name."""
    return f"{name}_" if f"{name}_" in header else name
