"""References that have tested nothing: which of them were meant to, and why they did not."""

from collections.abc import Sequence
from functools import cache

from clusterbench.analysis.checks import Check
from clusterbench.analysis.references import plain
from clusterbench.config.stored_reference import Reference
from clusterbench.errors import suggestion
from clusterbench.run_results.model import RunResults
from clusterbench.stats.series import Series
from clusterbench.wording import counted, labelled, some


class _Measured:
    """What one benchmark has, or all of them."""

    def __init__(self, all_series: Sequence[Series]) -> None:
        self.metrics = dict.fromkeys(each.metric.name for each in all_series)
        self.parameters = {name for each in all_series for name in each.parameters}
        self.labels = self.parameters | {name for each in all_series for name, _ in each.row}
        self.searched = {name for each in all_series for name in each.searched}
        self._points = {plain(tuple(each.parameters.items())) for each in all_series}
        self._values = cache(self._values_of)

    def has_point(self, reference: Reference) -> bool:
        labels = plain(tuple(each for each in reference.labels if each[0] in self.parameters))
        return frozenset(labels) in self._values(frozenset(name for name, _ in labels))

    def _values_of(self, names: frozenset[str]) -> set[frozenset[tuple[str, str]]]:
        return {frozenset(each for each in point if each[0] in names) for point in self._points}


def judge_idle(
    idle: Sequence[Reference], collected: RunResults, all_series: Sequence[Series]
) -> tuple[list[Check], list[str]]:
    """A check for each one that was meant to test something, and a warning about the others."""
    measured = cache(lambda name: _Measured([each for each in all_series if name in ("", each.benchmark)]))
    tables_in_use = {_file(each) for each in set(collected.references).difference(idle)} if idle else set()
    checks, harmless = [], []
    for each in idle:
        if cause := _cause(each, measured(each.benchmark), collected, _file(each) in tables_in_use):
            checks.append(Check("idle reference", "unknown", f"{_named(each)}: {cause}"))
        else:
            harmless.append(_named(each))
    verb = "matches" if len(harmless) == 1 else "match"
    warning = f"{counted(len(harmless), 'reference')} {verb} nothing that was measured, and so tested nothing"
    return checks, [f"{warning}: {some(harmless)}"] if harmless else []


def _cause(reference: Reference, measured: _Measured, collected: RunResults, is_table_in_use: bool) -> str:
    """Empty if it is for something that this run was not asked to measure."""
    names = [name for name, _ in reference.labels]
    # A summary holds all that an earlier run has measured, and a choice leaves out part of the config.
    may_be_elsewhere = bool(collected.chosen) or (reference.is_from_summary and is_table_in_use)
    is_meant = reference.is_binding and not may_be_elsewhere
    if reference.metric not in measured.metrics:
        is_misspelt = reference.metric.casefold() in map(str.casefold, measured.metrics)
        return f"there is no such metric; {suggestion(reference.metric, measured.metrics)}" * (is_meant or is_misspelt)
    if unknown := [name for name in names if name not in measured.labels]:
        is_for_this = reference.benchmark or (reference.is_binding and not collected.chosen)
        return f"'{unknown[0]}' is no parameter, and no group of a table; correct or remove it" * bool(is_for_this)
    if not measured.has_point(reference):
        return "the config has no such point; correct or remove it" * (is_meant and measured.searched.isdisjoint(names))
    if reference.nodes:
        return "`node` needs `each_node`; remove it" * (is_meant and not collected.on_each_node)
    return "the output has no such value; correct the program, or remove the reference" * reference.is_binding


def _file(reference: Reference) -> str:
    return reference.source.rpartition(":")[0]


def _named(reference: Reference) -> str:
    fields = [("benchmark", reference.benchmark), *reference.labels, ("node", reference.nodes)]
    subject = labelled(field for field in [*fields, ("metric", reference.metric)] if field[1])
    return f"{reference.source} ({subject})"
