"""The one expression language, for formulas, placeholders and constraints. It runs in simpleeval's sandbox."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import simpleeval

MAX_LENGTH = 2000
MAX_BITS = 1024  # of a power; a float can hold no more


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise OverflowError("the result is too large")
    return base**exponent if base >= 0 or exponent == int(exponent) else math.pow(base, exponent)


def _for_numbers(operation: Any) -> Any:
    """On text, `*` and `%` would repeat and format it, with no bound on the size."""

    def apply(left: Any, right: Any) -> Any:
        for operand in (left, right):
            if isinstance(operand, str):
                raise TypeError(f"'{operand}' is not a number")
        return operation(left, right)

    return apply


FUNCTIONS = {
    "int": int,
    "round": lambda number, digits=0: round(number, max(-300, min(digits, 300))),
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
    "min": min,
    "max": max,
    "abs": abs,
}
ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
ARITHMETIC |= {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: _power}
LOGIC = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Not, ast.USub, ast.UAdd)
OPERATORS: dict[type, Any] = {kind: _for_numbers(operation) for kind, operation in ARITHMETIC.items()}
OPERATORS |= {kind: simpleeval.DEFAULT_OPERATORS[kind] for kind in LOGIC}
SYNTAX = (
    ast.Name,
    ast.Load,
    ast.BinOp,
    ast.UnaryOp,
    ast.Compare,
    ast.BoolOp,
    ast.And,
    ast.Or,
    ast.IfExp,
    ast.Call,
)


def _is_in_language(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float | str)
    return isinstance(node, (*SYNTAX, *OPERATORS))


class Expression:
    def __init__(self, text: str) -> None:
        """Raises ValueError, with the cause, for text that is not in the language."""
        self.text = text.strip()
        try:
            if len(text) > MAX_LENGTH:
                raise SyntaxError(f"it is longer than {MAX_LENGTH} characters")
            self._tree = ast.parse(f"({self.text})", mode="eval").body
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ValueError(
                f"'{self.text[:80]}' is not an expression: {getattr(error, 'msg', 'too deep')}; correct it"
            ) from None
        nodes = list(ast.walk(self._tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        if any(getattr(function, "id", "") not in FUNCTIONS for function in called):
            raise ValueError(f"'{self.text}' calls an unknown function; choose from {', '.join(FUNCTIONS)}")
        if not all(map(_is_in_language, nodes)):
            raise ValueError(
                f"'{self.text}' is not in the language; use + - * / // % **, comparisons, and, or, not, if and else"
            )
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                node.value = as_number(node.value)
        self.names = tuple(
            dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node not in called)
        )
        self._sandbox = simpleeval.SimpleEval(OPERATORS, FUNCTIONS)

    def value(self, values: Mapping[str, Any]) -> Any:
        """Raises ValueError with the cause."""
        self._sandbox.names = {name: as_number(values[name]) for name in self.names}
        try:
            result = self._sandbox.eval(self.text, self._tree)
            if not isinstance(result, str) and not math.isfinite(result):
                raise OverflowError("the result is too large")
        except (ArithmeticError, TypeError, ValueError, RecursionError, simpleeval.InvalidExpression) as error:
            given = ", ".join(f"{name}={values[name]}" for name in self.names)
            raise ValueError(f"'{self.text}' fails{f' at {given}' if given else ''}: {error}") from None
        return result


expression = lru_cache(maxsize=4096)(Expression)


@lru_cache(maxsize=65536, typed=True)
def as_number(value: Any) -> Any:
    """Text that spells a number is that number. Anything else stays as it is."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d{1,300}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", value, re.ASCII):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return value


def spelled(value: Any) -> str:
    """As it goes into a command: a whole number without `.0`, and a fraction without the float's last, noisy digits."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = float(f"{value:.15g}")
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)
    return str(value)
