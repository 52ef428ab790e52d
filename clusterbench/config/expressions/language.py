"""The one expression language, for formulas, placeholders and constraints.

It is a part of Python's, and is compiled, since a constraint may be worked out millions of times. All that is not in
`SYNTAX` or `FUNCTIONS` is refused first, so an expression reaches no attribute, no item and no other function.
"""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, cast

from clusterbench.config.expressions.operands import Text, number, operand, unambiguous

MAX_LENGTH = 2000
MAX_BITS = 1024  # of a power; a float can hold no more
FAILURES = (ArithmeticError, TypeError, ValueError, RecursionError)
Columns = tuple[str, ...]
RowFunction = Callable[[Sequence[Any]], Any]  # of a row of operands, one for each column
Compiler = Callable[[str, Columns], RowFunction]  # for a name that is no column


def _power(base: Any, exponent: Any) -> Any:
    base, exponent = number(base), number(exponent)
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise OverflowError("the result is too large")
    return base**exponent if base >= 0 or exponent == int(exponent) else math.pow(base, exponent)


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(number, arguments))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": _on_numbers(int),
    "round": _on_numbers(lambda value, digits=0: round(value, max(-300, min(digits, 300)))),
    "ceil": _on_numbers(math.ceil),
    "floor": _on_numbers(math.floor),
    "sqrt": _on_numbers(math.sqrt),
    "log2": _on_numbers(math.log2),
    "abs": _on_numbers(abs),
    "min": min,
    "max": max,
    "str": Text,
}
SYNTAX = (
    *(ast.Name, ast.Load, ast.Call, ast.IfExp),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


def _is_in_language(node: ast.AST) -> bool:
    return isinstance(node.value, int | float | str) if isinstance(node, ast.Constant) else isinstance(node, SYNTAX)


class Expression:
    def __init__(self, text: str) -> None:
        """Raises ValueError, with the cause, for text that is not in the language."""
        self.text = text.strip()
        try:
            if len(text) > MAX_LENGTH:
                raise SyntaxError(f"it is longer than {MAX_LENGTH} characters")
            self.names = self._checked_names(list(ast.walk(ast.parse(f"({self.text})", mode="eval").body)))
            self._of_own_names = self.compiled(self.names)
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ValueError(
                f"'{self.text[:80]}' is not an expression: {getattr(error, 'msg', 'too deep')}; correct it"
            ) from None

    def _checked_names(self, nodes: list[ast.AST]) -> tuple[str, ...]:
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        if any(getattr(function, "id", "") not in FUNCTIONS for function in called):
            raise ValueError(f"'{self.text}' calls an unknown function; choose from {', '.join(FUNCTIONS)}")
        if not all(map(_is_in_language, nodes)):
            raise ValueError(
                f"'{self.text}' is not in the language; use + - * / // % **, comparisons, and, or, not, if and else"
            )
        return tuple(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node not in called))

    def value(self, values: Mapping[str, Any]) -> Any:
        """A number, or a `Text`. Raises ValueError with the cause."""
        try:
            result = self._of_own_names([operand(values[name]) for name in self.names])
            if not isinstance(result, Text) and not math.isfinite(result):
                raise OverflowError("the result is too large")
        except FAILURES as error:
            given = ", ".join(f"{name}={values[name]}" for name in self.names)
            raise ValueError(f"'{self.text}' fails{f' at {given}' if given else ''}: {error}") from None
        return result

    def compiled(self, columns: Columns, others: Compiler | None = None) -> RowFunction:
        """The function raises one of `FAILURES`, which `value` explains."""
        return _compiled(f"({self.text})", columns, others)


expression = lru_cache(maxsize=4096)(Expression)


@lru_cache(maxsize=4096)
def _compiled(source: str, columns: Columns, others: Compiler | None) -> RowFunction:
    translator, function = _Translator(source, columns, others), ast.parse("lambda row: 0", mode="eval")
    assert isinstance(function.body, ast.Lambda)
    function.body.body = translator.visit(ast.parse(source, mode="eval").body)
    code = compile(ast.fix_missing_locations(function), "<expression>", "eval")
    return cast(RowFunction, eval(code, translator.scope))


class _Translator(ast.NodeTransformer):
    """A name becomes a cell of `row`, and the only other names that the code has are those put into `scope`."""

    def __init__(self, source: str, columns: Columns, others: Compiler | None) -> None:
        self._source, self._columns, self._others = source, columns, others
        self.scope: dict[str, Any] = {"__builtins__": {}}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        row = ast.Name("row", ast.Load())
        if self._others and node.id not in self._columns:
            return self._call(self._others(node.id, self._columns), row)
        return ast.Subscript(row, ast.Constant(self._columns.index(node.id)), ast.Load())

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, str):
            return self._bound(Text(node.value))
        spelling = ast.get_source_segment(self._source, node) or ""
        return self._bound(operand(spelling)) if re.fullmatch(r"\d{1,300}\.\d+", spelling) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        assert isinstance(node.func, ast.Name)
        return self._call(FUNCTIONS[node.func.id], *map(self.visit, node.args))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = self.visit(node.left), self.visit(node.right)
        return self._call(_power, left, right) if isinstance(node.op, ast.Pow) else ast.BinOp(left, node.op, right)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        comparators = [
            self._call(unambiguous, self.visit(right), self.visit(left))
            if isinstance(test, ast.Eq | ast.NotEq) and isinstance(left, ast.Name) and isinstance(right, ast.Name)
            else self.visit(right)
            for test, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
        ]
        return ast.Compare(self.visit(node.left), node.ops, comparators)

    def _call(self, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        return ast.Call(self._bound(function), list(arguments), [])

    def _bound(self, value: Any) -> ast.expr:
        self.scope[name := f"_{len(self.scope)}"] = value
        return ast.Name(name, ast.Load())
