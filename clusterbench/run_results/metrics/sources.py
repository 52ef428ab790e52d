"""Finding a metric's numbers in a text, by a regex or in JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from clusterbench.node.system.regexes import TooSlow, find_all
from clusterbench.run_results.metrics.numbers import Printed
from clusterbench.run_results.model import Labels

Found = Iterator[tuple[Labels, Printed | ValueError]]  # each number with its table row, in the order of the text


class Unreadable(Exception):
    """The message says why."""


class Absent(Unreadable):
    """There is nothing to read, so another source may be tried."""


class Source:
    def __init__(self, fields: dict[str, Any], has_reduce: bool) -> None:
        self._fields, self._has_reduce = fields, has_reduce
        self.file: str | None = fields.get("file")
        self._section = re.compile(fields["section"], re.MULTILINE) if "section" in fields else None
        self._pattern = pattern = re.compile(fields.get("regex", ""), re.MULTILINE)
        unnamed = [number for number in range(1, pattern.groups + 1) if number not in pattern.groupindex.values()]
        named = [number for name, number in pattern.groupindex.items() if name != "unit"]
        self._group = pattern.groupindex.get("value") or next(iter(unnamed or named[-1:]), 0)
        self._labels = [name for name, group in pattern.groupindex.items() if group != self._group and name != "unit"]
        self._headings = [name for name in (self._section.groupindex if self._section else ()) if name != "unit"]
        self._unit: str = fields.get("printed_in", "")
        self._numbers = self._by_regex if "regex" in fields else self._in_json
        self.row_names = [*self._headings, *fields.get("by", self._labels)]

    def find(self, text: str) -> list[tuple[Labels, Printed | ValueError]]:
        found: list[tuple[Labels, Printed | ValueError]] = []
        try:
            for heading, unit, part in self._sections(text) if self._section else [((), self._unit, text)]:
                for row, printed in self._numbers(part, unit):
                    found.append((heading + row, printed))
        except TooSlow as reason:
            raise Unreadable(str(reason)) from None
        if not found:
            expression = self._fields.get("regex") or self._fields["json"]
            place = f"under '{self._section.pattern}' in" if self._section else "in"
            raise Absent(f"'{expression[:200]}' matches nothing {place} {self.file or 'the output'}")
        return found

    def _sections(self, text: str) -> Iterator[tuple[Labels, str, str]]:
        """Each with its labels and unit. One runs from the start of its heading's last line to the next heading."""
        assert self._section
        headings = find_all(self._section, text)
        for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=False):
            labels = tuple((name, heading[name] or "") for name in self._headings)
            start = max(heading.start(), text.rfind("\n", 0, heading.end()) + 1)
            yield labels, heading.groupdict().get("unit") or self._unit, text[start:end]

    def _by_regex(self, text: str, unit: str) -> Found:
        for match in find_all(self._pattern, text):
            start, end = match.span(self._group)
            if start >= 0:
                row = tuple([(name, match[name] or "") for name in self._labels]) if self._labels else ()
                own_unit = (match.groupdict().get("unit") or unit).strip()
                yield row, Printed(text, start, end, own_unit, "iB" in self._unit)

    def _in_json(self, text: str, unit: str) -> Found:
        documents = _documents(text)
        if not documents:
            raise Absent(f"{self.file or 'the output'} holds no valid JSON")
        everything = [document for document, _ in documents]
        starting_lines = [document for document, has_prefix in documents if not has_prefix]
        # First each document by itself, and then all as one list, which is how to filter JSON lines.
        failure = None
        for candidates in (everything if self._has_reduce else starting_lines, everything, [everything]):
            try:
                if found := [number for document in candidates for number in self._in_document(document, unit)]:
                    return iter(found)
            except Unreadable as reason:
                failure = failure or reason
        if failure:
            raise failure
        return iter(())

    def _in_document(self, document: Any, unit: str) -> Found:
        result, by = _search(self._fields["json"], document), self._fields.get("by")
        items = result if isinstance(result, list) and (by or self._has_reduce or len(result) < 2) else [result]
        units = self._units(document, len(items)) if not by else []
        for position, item in enumerate(items):
            if item is not None and by:
                yield self._table_row(item, by, unit)
            elif isinstance(item, list | dict):
                raise Unreadable("`json` gives several values; pick one, add `reduce`, or add `by` to make a table")
            elif item is not None:
                yield (), self._printed(item, units[position], unit)

    def _units(self, document: Any, count: int) -> list[Any]:
        """`unit_from` may name the field beside the value's, or be an expression of its own."""
        if not (field := self._fields.get("unit_from")):
            return [None] * count
        beside = re.sub(r"(?<=\.)\w+$", field, self._fields["json"]) if re.fullmatch(r"\w+", field) else field
        found = _search(beside if beside != self._fields["json"] else field, document) or _search(field, document)
        return found if isinstance(found, list) and len(found) == count else [found] * count

    def _table_row(self, item: Any, by: list[str], unit: str) -> tuple[Labels, Printed | ValueError]:
        if not isinstance(item, dict) or not item.keys() >= set(by):
            raise Unreadable(f"with `by`, `json` must give objects that have {', '.join(by)}")
        row = tuple((name, _spelling(item[name])) for name in by)
        if item.get("error_occurred") is True:  # Google Benchmark gives such a row a time of zero
            return row, ValueError(f"the row reports an error: {item.get('error_message')}")
        field = self._fields.get("unit_from")
        others = [name for name in item if name not in (*by, field)]
        if expression := self._fields.get("value"):
            value = _search(expression, item)
        elif names := [
            name for name in (self._fields["name"], "value", *(others if len(others) == 1 else ())) if name in item
        ]:
            value = item[names[0]]
        else:
            raise Unreadable(f"it is unclear which field is the number; set `value` to one of {', '.join(others)}")
        return row, self._printed(value, field and _search(field, item), unit)

    def _printed(self, value: Any, own_unit: Any, unit: str) -> Printed | ValueError:
        if "unit_from" in self._fields and not isinstance(own_unit, str):
            return ValueError(f"unit_from '{self._fields['unit_from']}' gives no unit")
        return Printed.alone(_spelling(value), own_unit or unit)


def _search(expression: str, document: Any) -> Any:
    import jmespath

    try:
        return jmespath.search(expression, document)
    except jmespath.exceptions.JMESPathError as error:
        raise Unreadable(f"'{expression}' failed: {str(error)[:200]}") from None


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _documents(text: str) -> list[tuple[Any, bool]]:
    """The JSON among a program's other output, each with whether a prefix stands before it on its line.

    A prefix holds no quote and is not blank, so that no inner part of a broken document is taken for a whole one.
    """
    decoder, end, documents = json.JSONDecoder(), 0, []
    starts = [(match.end() - 1, False) for match in re.finditer(r"^[{\[]|\A\s+[{\[]", text, re.MULTILINE)]
    prefixes = re.finditer(r'^[ \t]*+(?![\]},]|\[\s*\{)[^\s"{][^"{\n]*?(?=\{|\[\{|(?<=[:=] )\[)', text, re.MULTILINE)
    for start, has_prefix in sorted([*starts, *((match.end(), True) for match in prefixes)]):
        if start >= end:
            try:
                document, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            documents.append((document, has_prefix))
    return documents
