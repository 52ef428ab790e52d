"""What a history's report says."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from clusterbench.report.outline import Capacity, Column, Excerpt, Outline, Section, Table
from clusterbench.report.sections.parts import tone, warning_lines
from clusterbench.report.tables import CHANGE, PointColumns, numbers, stretch_cell, table, value_cell, values
from clusterbench.run_history.causes import also_changed, bisect_command
from clusterbench.run_history.charts import trend_chart
from clusterbench.run_history.choosing import name_of
from clusterbench.run_history.findings import History
from clusterbench.run_history.headline import described, sentences, size
from clusterbench.run_history.runs import Run
from clusterbench.run_history.trends import BAND, LevelChange, Trend
from clusterbench.wording import clipped, counted, one_to_a_line, printable, short_hashes, some

MOST_DIFFERENCES = 8
ROWS_FOR_EACH_CHART = 50


def history_outline(history: History, capacity: Capacity) -> Outline:
    runs = history.runs
    is_unsure = bool(history.suspects or history.tolerated) or not history.can_tell
    names = list(dict.fromkeys(run.setting.name for run in reversed(runs)))
    return Outline(
        title=printable(f"History of {some(names)}", 200),
        verdict=one_to_a_line(sentences(history)),
        tone=tone(history.checks, is_unsure),
        facts=[("runs", f"{len(runs):,}"), ("first", runs[0].date), ("last", runs[-1].date)],
        warnings=warning_lines(history.warnings),
        sections=list(_sections(history, capacity)),
    )


def _sections(history: History, capacity: Capacity) -> Iterator[Section]:
    suite = len({trend.series.benchmark for trend in history.trends}) > 1
    shifts = history.shifts
    if not capacity.full and any(trend.series.metric.is_primary for trend in history.trends):
        shifts = [shift for shift in shifts if shift.series.metric.is_primary]
    if shifts:
        method = (
            "Each run counts by its ratio to the baseline, or else by its median. A change must stand out by rank from "
            "the runs around it, allowing for the number of series. It is open while the present level is worse than "
            "the one before it."
        )
        yield Section("Steps and drifts", method, _shift_table(shifts, history, suite, capacity))
        yield _causes(shifts, history, capacity)
    if history.suspects:
        method = (
            f"The last run is worse than its level by over {BAND} standard deviations. One run cannot tell a step "
            "from a stray night, so this does not change the exit status."
        )
        yield Section("Suspects in the last run", method, _suspect_table(history, suite, capacity))
    if capacity.full and history.trends:
        yield _all_series(history, suite, capacity)


def _shift_table(shifts: Sequence[LevelChange], history: History, suite: bool, capacity: Capacity) -> Table:
    shown = shifts[: capacity.rows]
    naming = PointColumns([shift.series for shift in shown], suite)
    rows = (
        [
            *naming.cells(shift.series),
            *(value_cell(level, shift.signal.unit) for level in (shift.before, shift.after)),
            *(size(shift.change), shift.verdict),
            *(shift.kind, shift.state if shift.signal.gates else "does not gate"),
            history.runs[shift.first_run].title,
        ]
        for shift in shown
    )
    columns = [*naming.columns, *values("before", "after"), CHANGE]
    columns += [Column("verdict", "verdict"), Column("kind"), Column("state"), Column("first run")]
    return table(columns, rows, len(history.shifts) if len(shifts) > len(shown) else 0, "steps.csv")


def _suspect_table(history: History, suite: bool, capacity: Capacity) -> Table:
    shown = history.suspects[: capacity.rows]
    naming = PointColumns([trend.series for trend in shown], suite)
    rows = (
        [
            *naming.cells(trend.series),
            *_level_cells(trend),
            *(size(trend.suspect), history.runs[trend.signal.runs[-1]].title),
        ]
        for trend in shown
    )
    columns = [*naming.columns, *values("level", "band", "last run"), CHANGE, Column("run")]
    return table(columns, rows, len(history.suspects))


def _level_cells(trend: Trend) -> list[str]:
    unit = trend.signal.unit
    band = stretch_cell(*trend.band, unit) if trend.has_band else ""
    return [value_cell(trend.levels[-1].last, unit), band, value_cell(trend.signal.values[-1], unit)]


def _all_series(history: History, suite: bool, capacity: Capacity) -> Section:
    shown = history.trends[: capacity.rows]
    naming = PointColumns([trend.series for trend in shown], suite)
    rows = (
        [
            *naming.cells(trend.series),
            *_level_cells(trend),
            *(size(trend.loss) if trend.loss else "", f"{len(trend.signal.runs):,}"),
            "" if trend.gates else "does not gate",
        ]
        for trend in shown
    )
    columns = [*naming.columns, *values("level", "band", "last run"), *numbers("lost", "runs"), Column("note")]
    charts = [trend_chart(trend, history.runs) for trend in shown[: capacity.rows // ROWS_FOR_EACH_CHART]]
    rest = len(history.trends) - len(charts)
    return Section(
        "Series",
        "The worst come first. What is lost is the change since the best earlier level, apart from accepted steps.",
        table(columns, rows, len(history.trends), "history.csv"),
        notes=[f"{rest:,} more series have no chart, to keep the page small."] if rest else [],
        charts=charts,
    )


def _causes(shifts: Sequence[LevelChange], history: History, capacity: Capacity) -> Section:
    """Series that shift together most likely have one cause, so they are told together."""
    events: dict[tuple[str, int], list[LevelChange]] = defaultdict(list)
    for shift in shifts:
        events[shift.kind, shift.first_run].append(shift)
    shown = list(events.values())[: capacity.causes]
    rest = len(events) - len(shown)
    notes = [f"{counted(rest, 'more run')} began a change; steps.csv has all."] if rest else []
    return Section("Where to look", excerpts=[_event(own, history) for own in shown], notes=notes)


def _event(shifts: list[LevelChange], history: History) -> Excerpt:
    shift, runs = shifts[0], history.runs
    more = f", and {len(shifts) - 1:,} more series" if len(shifts) > 1 else ""
    what = f"{clipped(described(shift.signal, shift.change), 300)}{more}"
    title = f"{'Step at' if shift.kind == 'step' else 'Drift from'} {runs[shift.first_run].title}: {what}"
    return Excerpt(printable(title, 1000), [printable(line) for line in _advice(shift, history)])


def _advice(shift: LevelChange, history: History) -> Iterator[str]:
    runs = history.runs
    before, after = runs[shift.last_run_before], runs[shift.first_run_after]
    if shift.kind == "drift":
        yield f"It went on until {after.title}."
    elif shift.first_run_after > shift.last_run_before + 1:
        yield f"It came after {before.title}, and by {after.title}."
    changed = also_changed(before, after)
    for what, old, new in changed[:MOST_DIFFERENCES]:
        yield f"Also changed: {what}, from {clipped(short_hashes(old), 150)} to {clipped(short_hashes(new), 150)}"
    if len(changed) > MOST_DIFFERENCES:
        yield f"Also changed: {some([each.what for each in changed[MOST_DIFFERENCES:]], 8)}"
    if not changed:
        yield "Nodes, hardware, kernel, image and config stayed the same."
    if history.is_of_machine(shift):
        yield "The baseline's code is the same, so this is the machine."
    elif history.has_new_baseline(shift):
        yield "The baseline was replaced then. No pair spans that, so machine and code cannot be told apart here."
    if shift.signal.basis != "baseline":
        yield from _next_steps(shift, runs)


def _next_steps(shift: LevelChange, runs: Sequence[Run]) -> Iterator[str]:
    before, after = runs[shift.last_run_before], runs[shift.first_run_after]
    if command := bisect_command(shift, runs):
        yield f"To find the commit: {command}"
    elif "commit" not in before.labels or "commit" not in after.labels:
        yield "The runs do not say their commits; deploy with --label commit=..."
    elif before.labels["commit"] == after.labels["commit"]:
        yield "The commit stayed the same."
    if shift.state == "open" and shift.kind == "step":
        yield f"To accept it: --accept {shlex.quote(name_of(shift.first_run, runs))}"
    elif shift.state == "open":
        yield f"To start anew from its end: --since {shlex.quote(name_of(shift.first_run_after, runs))}"
