"""Finding a metric's numbers in a text, by a regex or in JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from typing import Any

from clusterbench.node.format.plan import digest, encode
from clusterbench.node.system.regexes import TooSlow
from clusterbench.run_results.metrics.json_documents import documents
from clusterbench.run_results.metrics.numbers import Printed
from clusterbench.run_results.metrics.texts import LOOKS_FAR, Absent, Cleaned, Extract, Truncated, Unreadable, matches
from clusterbench.run_results.model import Labels

Found = Iterator[tuple[Labels, Printed | ValueError]]  # each number with its table row, in the order of the text
MOST_EXTRACTED = 10_000  # matches; with more, the log itself is the smaller record of them


class NumberSource:
    def __init__(self, name: str, fields: dict[str, Any], rule: dict[str, Any]) -> None:
        """`rule` is the whole metric's, and `fields` are those of this one place to look."""
        self._name, self._fields, self._rule = name, fields, rule
        self._has_reduce = "reduce" in rule
        self.file: str | None = fields.get("file")
        self._section = re.compile(fields["section"], re.MULTILINE) if "section" in fields else None
        self._pattern = pattern = re.compile(fields.get("regex", ""), re.MULTILINE)
        unnamed = [number for number in range(1, pattern.groups + 1) if number not in pattern.groupindex.values()]
        named = [number for name, number in pattern.groupindex.items() if name != "unit"]
        self._group = pattern.groupindex.get("value") or next(iter(unnamed or named[-1:]), 0)
        self._labels = [name for name, group in pattern.groupindex.items() if group != self._group and name != "unit"]
        self._headings = [name for name in (self._section.groupindex if self._section else ()) if name != "unit"]
        self._unit: str = fields.get("printed_in", "")
        self._has_commas = "," in re.sub(r"\{\d*,\d*\}", "", pattern.pattern)
        self.row_names = [*self._headings, *fields.get("by", self._labels)]

    def find(self, text: str) -> Found:
        """Raises Absent if there is nothing, or else Unreadable."""
        is_found = False
        numbers = self._by_regex if "regex" in self._fields else self._in_json
        try:
            for heading, unit, part in self._sections(text) if self._section else [((), self._unit, text)]:
                found = numbers(part, unit)
                for row, printed in _once_each(found) if self._section and "unique" in self._rule else found:
                    is_found = True
                    yield heading + row, printed
        except TooSlow as reason:
            raise Unreadable(str(reason)) from None
        if not is_found:
            expression = self._fields.get("regex") or self._fields["json"]
            under = f"under '{self._section.pattern}' " if self._section else ""
            raise Absent(f"'{expression[:200]}' matches nothing {under}in {self.file or 'the output'}")

    def find_at_end(self, ends: Truncated) -> Found:
        """The first value can be told from the head alone, and the last from the tail. All else needs the whole."""
        end = {"first": ends.head, "last": ends.tail}.get(self._rule.get("reduce", "last"))
        regexes = self._fields.get("regex", "") + self._fields.get("section", "")
        needs_whole = self.row_names or "json" in self._fields or "strip_prefixes" in self._rule
        count = 0
        if end and not needs_whole and not LOOKS_FAR.search(regexes):
            with suppress(Absent):
                for each in self.find(end):
                    count += 1
                    yield each
        if count <= self._rule.get("skip", 0):
            raise Unreadable(str(ends))

    @cached_property
    def _key(self) -> str:
        """A digest of all that `find` goes by. So a metric's limits, unit and reduction may change after `clean`."""
        own = [self._fields.get(key) for key in ("regex", "json", "by", "value", "unit_from", "printed_in", "section")]
        flags = ["unique" in self._rule, "strip_prefixes" in self._rule, self._has_reduce and "json" in self._fields]
        return digest(encode([own, flags, "by" in self._fields and self._name]))

    def extract(self, text: str) -> Extract:
        """What `find_in_extract` needs. Empty if that cannot be stored."""
        try:
            found = list(islice(self.find(text), MOST_EXTRACTED + 1))
        except Absent as absent:
            return {self._key: {"absent": [str(absent), absent.clue]}}
        except Unreadable:
            return {}
        rows = [(row, each.cut_out() if isinstance(each, Printed) else str(each)) for row, each in found]
        return {self._key: {"found": rows}} if len(rows) <= MOST_EXTRACTED else {}

    def find_in_extract(self, cleaned: Cleaned) -> Found:
        if not (stored := cleaned.extract.get(self._key)):
            raise cleaned
        if "absent" in stored:
            raise Absent(*stored["absent"])
        for row, each in stored["found"]:
            yield tuple(map(tuple, row)), ValueError(each) if isinstance(each, str) else Printed(*each)

    def _sections(self, text: str) -> Iterator[tuple[Labels, str, str]]:
        """Each with its labels and unit. One runs from the start of its heading's last line to the next heading."""
        assert self._section
        for heading, following in pairwise(chain(matches(self._section, text), [None])):
            assert heading
            labels = tuple((name, heading[name] or "") for name in self._headings)
            start = max(heading.start(), text.rfind("\n", 0, heading.end()) + 1)
            end = following.start() if following else len(text)
            yield labels, heading.groupdict().get("unit") or self._unit, text[start:end]

    def _by_regex(self, text: str, unit: str) -> Found:
        has_unit, is_binary = "unit" in self._pattern.groupindex, "iB" in self._unit
        for match in matches(self._pattern, text):
            start, end = match.span(self._group)
            if start >= 0:
                row = tuple([(name, match[name] or "") for name in self._labels]) if self._labels else ()
                own_unit = ((has_unit and match["unit"]) or unit).strip()
                yield row, Printed(text, start, end, own_unit, is_binary, self._has_commas)

    def _in_json(self, text: str, unit: str) -> Found:
        place = self.file or "the output"
        if not any(documents(text)):
            is_begun = re.search(r'^\{\s*"', text, re.MULTILINE)
            raise Absent(
                f"{place} holds no valid JSON", f"the JSON in {place} is cut short or broken" if is_begun else ""
            )
        failure = None
        for candidates in self._candidates(text):
            is_found = False
            try:
                for document in candidates:
                    for number in self._in_document(document, unit):
                        is_found = True
                        yield number
            except Unreadable as reason:
                failure = failure or str(reason)
                if is_found:
                    break
            if is_found:
                return
        if failure:
            raise Unreadable(self._rule.get("reason", failure))

    def _candidates(self, text: str) -> Iterator[Iterable[Any]]:
        """First each document by itself, and then all as one list, which is how to filter JSON lines."""
        if not self._has_reduce:
            yield (document for document, has_prefix in documents(text) if not has_prefix)
        yield (document for document, _ in documents(text))
        if _filters_items(self._fields["json"]) and (self._has_reduce or "by" in self._fields):
            yield ([document] for document, _ in documents(text))  # the same, without holding all at once
        elif re.search(
            r'@|(?<![\w\])."])\[', self._fields["json"]
        ):  # else it asks only for fields, and a list has none
            yield [[document for document, _ in documents(text)]]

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
        elif names := [name for name in (self._name, "value", *(others if len(others) == 1 else ())) if name in item]:
            value = item[names[0]]
        else:
            raise Unreadable(f"it is unclear which field is the number; set `value` to one of {', '.join(others)}")
        return row, self._printed(value, field and _search(field, item), unit)

    def _printed(self, value: Any, own_unit: Any, unit: str) -> Printed | ValueError:
        if "unit_from" in self._fields and not isinstance(own_unit, str):
            return ValueError(f"unit_from '{self._fields['unit_from']}' gives no unit")
        return Printed.alone(_spelling(value), own_unit or unit)


def _once_each(found: Found) -> Found:
    seen = set()
    for row, printed in found:
        yield row, ValueError("two rows of one table have this name; rename one") if row in seen else printed
        seen.add(row)


def _filters_items(expression: str) -> bool:
    """Whether it is like `[?key=='rate'].value`, which treats each item of a list by itself."""
    import jmespath

    tree = jmespath.compile(expression).parsed
    return bool(tree["type"] in ("projection", "filter_projection") and tree["children"][0]["type"] == "identity")


def _search(expression: str, document: Any) -> Any:
    import jmespath

    try:
        return _interpreter().visit(jmespath.compile(expression).parsed, document)
    except jmespath.exceptions.JMESPathError as error:
        raise Unreadable(f"'{expression}' failed: {str(error)[:200]}") from None


@cache
def _interpreter() -> Any:
    """`jmespath.search` makes one each time, whose cycles would pile up while results are read."""
    from jmespath.visitor import TreeInterpreter

    return TreeInterpreter()


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
