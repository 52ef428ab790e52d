"""All of one point's rules together: its checks, and its built-in, printed and computed metrics."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import Any

from clusterbench.config.units import convert
from clusterbench.node.format.built_ins import BUILT_IN_METRICS, SERVICE_METRICS
from clusterbench.node.system.regexes import TooSlow
from clusterbench.run_results.metrics.checks import passed_checks, wrong_answer
from clusterbench.run_results.metrics.output import MetricReader, Warnings, metric_of
from clusterbench.run_results.metrics.prefixes import unprefixed
from clusterbench.run_results.metrics.texts import Absent, Extract, TextOf, Unreadable, first_match
from clusterbench.run_results.model import Attempt, Labels, Measurement, MeasurementStatus, Value, brief, label

NOT_NAMED = "the config did not name it when this was measured; deploy again"


class Rules:
    def __init__(self, rules: dict[str, Any], warnings: Warnings) -> None:
        self._rules, self._warnings = rules, warnings
        self._metrics: dict[str, dict[str, Any]] = rules.get("metrics", {})
        printed = {name: fields for name, fields in self._metrics.items() if fields.keys() & {"regex", "json"}}
        self._formulas = _formulas(self._metrics)
        inputs = {name for formula in self._formulas.values() for name in formula.names}
        self.readers = [MetricReader(name, fields, warnings, name in inputs) for name, fields in printed.items()]
        self._built_in = {
            name: metric_of(name, {"unit": unit, "better": "lower", **self._metrics.get(name, {})})
            for name, unit in BUILT_IN_METRICS.items()
            if name == "seconds" or name in self._metrics.keys() - printed.keys() - self._formulas.keys()
        }
        if self._metrics and "seconds" not in self._metrics:
            self._built_in["seconds"] = replace(self._built_in["seconds"], is_primary=False)
        tables = {reader.metric.name for reader in self.readers if reader.is_table}
        tables.update(name for name, formula in self._formulas.items() if tables.intersection(formula.names))
        unlisted = {"seconds", *tables, *(name for name, fields in self._metrics.items() if fields.get("optional"))}
        self.plain_metrics = [name for name in self._metrics if name not in unlisted]
        self._computed = {name: metric_of(name, self._metrics[name]) for name in self._formulas}
        self._has_checks = "expect" in rules or "reject" in rules
        every_rule = (*printed.values(), *rules.get("expect", ()), *rules.get("reject", ()))
        self._strips_prefixes = any("strip_prefixes" in each for each in every_rule)
        # Otherwise a measurement that passes has the same rows as every other.
        self.may_vary = bool(tables) or any(fields.get("optional") for fields in self._metrics.values())
        self.has_formulas = bool(self._formulas)

    def judge(
        self, attempt: Attempt, text_of: TextOf, parameters: Mapping[str, str], has_image: bool = False
    ) -> tuple[MeasurementStatus, str, list[Value]]:
        """The status of a command that has exited with 0, the reason for it, and the values. Formulas come later."""
        stripped = unprefixed(text_of) if self._strips_prefixes else text_of
        if self._has_checks and (wrong := wrong_answer(self._rules, text_of, stripped)):
            return "failed", wrong, []
        values, misses = self._built_in_values(attempt, has_image)
        absent = {}  # by metric: why
        fruitful = {""}  # the ready-made readers that find any of their metrics, and the config itself
        for reader in self.readers:
            name, fields = reader.metric.name, self._metrics[reader.metric.name]
            try:
                own, own_misses = reader.read(stripped if "strip_prefixes" in fields else text_of, parameters)
            except Absent as reason:
                absent[name] = str(reason)
                continue
            except Unreadable as reason:
                own, own_misses = [], [f"{name}: {reason}"]
            values += own
            misses += own_misses
            fruitful.add(fields.get("from_reader", ""))
        silent: dict[str, str] = {}
        for name, why in absent.items():
            if (ready_made := self._metrics[name].get("from_reader", "")) not in fruitful:
                silent.setdefault(ready_made, f"the reader {ready_made} finds none of its metrics: {why}")
            elif not self._metrics[name].get("optional"):
                misses.append(f"{name}: {why}")
        misses += silent.values()
        return ("no_metric", brief(misses), values) if misses else ("ok", "", values)

    def extract(self, text_of: TextOf) -> Extract:
        """What `judge` needs of the output of a measurement that has passed. Raises Unreadable."""
        extract, stripped = passed_checks(self._rules), unprefixed(text_of)
        for reader in self.readers:
            extract |= reader.extract(stripped if "strip_prefixes" in self._metrics[reader.metric.name] else text_of)
        return extract

    def is_expected(self, text_of: TextOf) -> bool:
        """Whether a failure is one that `invalid` describes."""
        try:
            return any(first_match(regex, text_of) for regex in self._rules.get("invalid", ()))
        except TooSlow as reason:
            self._warnings[f"invalid: {reason}"] = None
            return False
        except Unreadable:
            return False

    def _built_in_values(self, attempt: Attempt, has_image: bool) -> tuple[list[Value], list[str]]:
        values, misses = [], []
        for name, metric in self._built_in.items():
            if (number := attempt.built_in(name)) is not None:
                values.append(Value(metric, convert(float(number), BUILT_IN_METRICS[name], metric.unit)))
            elif metric.min is None and metric.max is None:
                self._warnings[f"metric {name}: {_why_unrecorded(name, attempt, has_image)}"] = None
            else:
                misses.append(f"{name}: its limit cannot be checked: {_why_unrecorded(name, attempt, has_image)}")
        return values, misses

    def with_formulas(self, measurement: Measurement) -> Measurement:
        assert measurement.counted
        values, misses = list(measurement.values), [measurement.reason] if measurement.reason else []
        known: dict[str, dict[Labels, float]] = defaultdict(dict)
        for name in BUILT_IN_METRICS.keys() - self._metrics.keys() - measurement.parameters.keys():
            if (number := measurement.counted.built_in(name)) is not None:
                known[name][()] = number
        roundings: dict[str, dict[Labels, float]] = defaultdict(dict)
        for value in values:
            known[value.metric.name][value.row] = value.value
            roundings[value.metric.name][value.row] = value.rounding
        for name, formula in self._formulas.items():
            # The input with the most labels gives the rows. Each other input is looked up by the labels that it has.
            inputs = {each: known[each] for each in formula.names if known.get(each)}
            for row in max(inputs.values(), key=lambda rows: max(map(len, rows)), default=[()]):
                given: dict[str, Any] = {**self._rules.get("vars", {}), **(measurement.derived or {})}
                given |= {**measurement.parameters, **dict(row)}
                given |= {each: number for each, rows in inputs.items() if (number := _in_row(rows, row)) is not None}
                try:
                    if lacking := [each for each in formula.names if each not in given]:
                        raise Absent(f"it needs {lacking[0]}, which has no value")
                    known[name][row] = float(formula.value(given))
                    steps = {each: _in_row(roundings[each], row) for each in inputs if roundings[each]}
                    roundings[name][row] = _rounding_of(formula, given, known[name][row], steps)
                    values.append(Value(self._computed[name], known[name][row], row, roundings[name][row]))
                except (ValueError, Absent) as reason:
                    if not (isinstance(reason, Absent) and self._metrics[name].get("optional")):
                        misses.append(f"{label(name, row)}: {reason}")
        return replace(measurement, values=tuple(values), status="no_metric" if misses else "ok", reason=brief(misses))


def _formulas(metrics: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The expressions by metric, each after those that it uses."""
    texts = {name: fields["formula"] for name, fields in metrics.items() if "formula" in fields}
    if not texts:
        return {}
    from clusterbench.config.expressions.language import expression

    order = TopologicalSorter({name: expression(text).names for name, text in texts.items()}).static_order()
    return {name: expression(texts[name]) for name in order if name in texts}


def _rounding_of(formula: Any, given: dict[str, Any], result: float, steps: dict[str, float | None]) -> float:
    """How far the rounding of its inputs may have moved a formula's result."""

    def moved(name: str, step: float) -> float:
        try:
            return abs(float(formula.value(given | {name: given[name] + step})) - result)
        except ValueError:
            return 0

    return sum(max(moved(name, step), moved(name, -step)) for name, step in steps.items() if step)


def _in_row(rows: dict[Labels, float], row: Labels) -> float | None:
    labels = dict(row)
    return rows.get(tuple((name, labels.get(name, "")) for name, _ in next(iter(rows))))


def _why_unrecorded(name: str, attempt: Attempt, has_image: bool) -> str:
    if name in SERVICE_METRICS:
        return attempt.unmetered or NOT_NAMED
    if attempt.node_list:
        return "it is not recorded under `mpi`, where only the launcher's own could be seen"
    if has_image:
        return "it is not recorded in this container, where only the runtime's own could be seen"
    return NOT_NAMED
