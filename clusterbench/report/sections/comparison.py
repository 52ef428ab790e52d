"""Each change with its verdict. Those that cannot gate stay out of the way."""

from collections.abc import Iterator, Sequence
from heapq import nsmallest

from clusterbench.analysis.comparison_headline import variant_name
from clusterbench.report.figures.changes import change_charts
from clusterbench.report.formats.csv_files import LabelColumns, Rows
from clusterbench.report.outline import Capacity, Column, Fold, Section, Table
from clusterbench.report.sections.parts import illustrated
from clusterbench.report.tables import CHANGE, PointColumns, numbers, table, value_cell
from clusterbench.stats.changes import Change, by_concern
from clusterbench.wording import between, counted, percent, printable, some


def sections(changes: Sequence[Change], suite: bool, paired: bool, capacity: Capacity) -> Iterator[Section]:
    if not changes:
        return
    main = (
        [each for each in changes if each.gates]
        or [each for each in changes if each.series.metric.is_primary]
        or changes
    )
    chosen = set(map(id, main))
    section = Section("Comparison", _method(changes, paired), _table(main, suite, paired, capacity))
    if aside := [each for each in changes if id(each) not in chosen]:
        metrics = some(list(dict.fromkeys(each.series.metric.name for each in aside)))
        told = printable(f"{counted(len(aside), 'comparison')} that cannot gate: {metrics}", 300)
        if capacity.full:
            section.folds = [Fold(told, _table(aside, suite, paired, capacity))]
        elif any(each.changed for each in aside):
            section.notes = [f"Not shown: {told}."]
    yield illustrated(section, change_charts(main, paired), capacity)


def _method(changes: Sequence[Change], paired: bool) -> str:
    design = (
        "Each pair ran back to back in one slot, in random order. Wilcoxon signed-rank test"
        if paired
        else "The runs are separate, so whatever else differed between them is part of the change. Mann-Whitney U test"
    )
    corrections = {
        "intervals that are widened for automatic repeats and for the number of comparisons"
        if change.match.stopping
        else "Benjamini-Hochberg correction"
        for change in changes
    }
    effects = " or ".join(f"{effect * 100:g}%" for effect in sorted({change.match.min_effect for change in changes}))
    allowances = sorted({change.match.allowance for change in changes if change.match.allowance})
    allowed = "".join(f" For runs {cause}, a change within {size:.0%} is inconclusive." for size, cause in allowances)
    return (
        f"{design} at 5%, with {' or '.join(sorted(corrections))}. Better or worse needs significance and a change "
        f"beyond {effects}; same needs the whole interval within that. The change is the Hodges-Lehmann "
        f"estimate, which can differ from the ratio of the two medians.{allowed}"
    )


def _table(changes: Sequence[Change], suite: bool, paired: bool, capacity: Capacity) -> Table:
    shown = nsmallest(capacity.rows, changes, key=by_concern)
    naming = PointColumns([each.series for each in shown], suite)
    baselines = {each.match.baseline for each in shown}
    variants = {each.variant if paired else "NEW" for each in shown}
    has_changes = all(each.change is not None for each in shown)  # else only the medians tell

    def row(each: Change) -> list[str]:
        base, new, unit = len(each.match.base), len(each.match.new), each.series.metric.unit
        return [
            *naming.cells(each.series),
            each.match.baseline if len(baselines) > 1 else "",
            *(each.word, percent(each.change), between(percent(each.low), percent(each.high))),
            *(value_cell(each.base_median, unit), value_cell(each.new_median, unit)),
            f"{new:,}" if paired else f"{base:,}, {new:,}",
            f"{each.adjusted_p:.2g}" if capacity.full and each.adjusted_p is not None else "",
            each.note,
        ]

    columns = [
        *naming.columns,
        Column("against"),
        Column("verdict", "verdict" if any(each.series.metric.is_primary for each in shown) else "text"),
        *(CHANGE, *numbers("95% interval")),
        Column(variant_name(min(baselines)) if len(baselines) == 1 else "baseline", "value", minor=has_changes),
        Column(variant_name(min(variants)) if len(variants) == 1 else "variant", "value", has_changes, main=True),
        *numbers("pairs" if paired else "samples", "adjusted p", minor=True),
        Column("note"),
    ]
    return table(columns, map(row, shown), len(changes), "comparison.csv")


def rows(changes: Sequence[Change]) -> Rows:
    labelling = LabelColumns.of([change.series for change in changes])
    sides = ["compared_with", "base_median", "new_median", "unit", "base_samples", "new_samples"]
    test = ["p_value", "p_adjusted", "can_gate", "reason"]
    yield labelling.header("metric", "change", "low", "high", "verdict", *sides, *test)
    for each in changes:
        yield [
            *labelling.series_cells(each.series),
            *(each.change, each.low, each.high, each.verdict),
            *(each.match.baseline, each.base_median, each.new_median, each.series.metric.unit),
            *(len(each.match.base), len(each.match.new)),
            *(each.p_value, each.adjusted_p, "yes" if each.gates else "no", each.note),
        ]
