"""Judging one measurement's saved output: is the answer right, and what are its metrics?"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from clusterbench.results.metrics.numbers import doubt, parse_number
from clusterbench.results.model import SECONDS, Labels, Metric, Value, label

COLOUR_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-9A-Z])")
Source = Callable[[str | None], str]  # the text of a kept file, or of the output; raises Unreadable


class Unreadable(Exception):
    """The message says why."""


def as_text(data: bytes) -> str:
    return re.sub("\r\n?", "\n", COLOUR_CODES.sub("", data.decode("utf-8-sig", errors="replace")))


class OutputReader:
    def __init__(self, fields: dict[str, Any], warnings: dict[str, None]) -> None:
        rules = dict(fields.get("metrics", {}))
        limits = rules.pop("seconds", None)
        self.seconds = replace(SECONDS, gates=limits is not None or not rules, **limits or {})
        self._rules = [MetricReader(name, rule, warnings) for name, rule in rules.items()]
        self.plain_metrics = [rule.metric.name for rule in self._rules if not rule.row_names]
        self._checks = [(kind, check) for kind in ("expect", "reject") for check in fields.get(kind, ())]

    def wrong_answer(self, source: Source) -> str | None:
        for kind, check in self._checks:
            where = check.get("file") or "the output"
            try:
                found = re.search(check["regex"], source(check.get("file")), re.MULTILINE)
            except Unreadable as reason:
                return f"{kind} '{check['regex']}' cannot be checked: {reason}"
            if bool(found) == (kind == "reject"):
                return f"wrong answer: {where} {'matches' if found else 'does not match'} {kind} '{check['regex']}'"
        return None

    def values(self, source: Source) -> tuple[list[Value], list[str]]:
        """Those that could be read, and why the others could not."""
        values, misses = [], []
        for rule in self._rules:
            try:
                for row, number in rule.numbers(source(rule.file)).items():
                    if isinstance(number, float):
                        values.append(Value(rule.metric, number, row))
                    else:
                        misses.append(f"{label(rule.metric.name, row)}: {number}")
            except Unreadable as reason:
                misses.append(f"{rule.metric.name}: {reason}")
        return values, misses


class MetricReader:
    def __init__(self, name: str, fields: dict[str, Any], warnings: dict[str, None]) -> None:
        self._fields, self._warnings = fields, warnings
        self.file: str | None = fields.get("file")
        self.metric = Metric(name, fields.get("unit", ""), fields.get("better"), fields.get("min"), fields.get("max"))
        self._pattern = pattern = re.compile(fields.get("regex", ""), re.MULTILINE)
        unnamed = (number for number in range(1, pattern.groups + 1) if number not in pattern.groupindex.values())
        self._group = pattern.groupindex.get("value") or next(unnamed, pattern.groups)
        self.row_names = fields.get("by") or [
            name for name, group in pattern.groupindex.items() if group != self._group
        ]

    def numbers(self, text: str) -> dict[Labels, float | ValueError]:
        numbers: dict[Labels, float | ValueError] = {}
        for row, spelling in self._matches(text) if "regex" in self._fields else self._json_values(text):
            if row in numbers:
                self._warn("it is found more than once in one output, and the last counts")
            try:
                numbers[row] = parse_number(spelling)
            except ValueError as error:
                numbers[row] = error
        if not numbers:
            expression = self._fields.get("regex") or self._fields["json"]
            raise Unreadable(f"'{expression}' matches nothing in {self.file or 'the output'}")
        return numbers

    def _warn(self, message: str) -> None:
        self._warnings[f"metric {self.metric.name}: {message}"] = None

    def _matches(self, text: str) -> Iterator[tuple[Labels, str]]:
        for match in self._pattern.finditer(text):
            if (spelling := match[self._group]) is not None:
                end = match.end(self._group)
                if warning := doubt(spelling, text[end : end + 8]):
                    self._warn(warning)
                yield tuple((name, match[name] or "") for name in self.row_names), spelling

    def _json_values(self, text: str) -> Iterator[tuple[Labels, str]]:
        documents = list(_documents(text))
        if not documents:
            raise Unreadable(f"{self.file or 'the output'} holds no valid JSON")
        by = self.row_names
        for found in (_search(self._fields["json"], document) for document in documents):
            for item in found if isinstance(found, list) and (by or len(found) < 2) else [found]:
                if item is None:
                    continue
                if not by and isinstance(item, list | dict):
                    raise Unreadable("`json` gives several values; pick one, or add `by` to make a table")
                yield self._table_row(item, by) if by else ((), _spelling(item))

    def _table_row(self, item: Any, by: list[str]) -> tuple[Labels, str]:
        if not isinstance(item, dict) or not item.keys() >= set(by):
            raise Unreadable(f"with `by`, `json` must give objects that have {', '.join(by)}")
        row = tuple((name, _spelling(item[name])) for name in by)
        if expression := self._fields.get("value"):
            return row, _spelling(_search(expression, item))
        others = [name for name in item if name not in by]
        for name in [self.metric.name, "value", *(others if len(others) == 1 else ())]:
            if name in item:
                return row, _spelling(item[name])
        raise Unreadable(f"it is unclear which field is the number; set `value` to one of {', '.join(others)}")


def _search(expression: str, document: Any) -> Any:
    import jmespath

    try:
        return jmespath.search(expression, document)
    except jmespath.exceptions.JMESPathError as error:
        raise Unreadable(f"'{expression}' failed: {str(error)[:200]}") from None


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _documents(text: str) -> Iterator[Any]:
    """Programs print notes around their JSON, so look for documents that start a line."""
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r"^[{\[]|\A\s+[{\[]", text, re.MULTILINE):
        if start.start() >= end:
            try:
                document, end = decoder.raw_decode(text, start.end() - 1)
            except (ValueError, RecursionError):
                continue
            yield document
