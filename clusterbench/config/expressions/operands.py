"""What an expression works on: numbers that remember their spelling, and text."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=65536, typed=True)
def as_number(value: Any) -> Any:
    """Text that spells a number is that number. Anything else stays as it is."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d{1,300}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", value, re.ASCII):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return value


class _Typed:
    """A value as someone typed it, which `str` gives back. Arithmetic on it gives a plain number."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _TypedInt(_Typed, int):
    pass


class _TypedFloat(_Typed, float):
    pass


@lru_cache(maxsize=65536, typed=True)
def operand(value: Any) -> Any:
    """What a name with this value stands for."""
    if not isinstance(value, str):
        return value
    if isinstance(number := as_number(value), str):
        return Text(value)
    if isinstance(number, int) and str(number) == value:
        return number
    typed = _TypedInt(number) if isinstance(number, int) else _TypedFloat(number)
    typed.spelling = str(value)
    return typed


def spelled(value: Any) -> str:
    """As it goes into a command. A computed number has no `.0`, and lacks the float's last, noisy digits."""
    if isinstance(value, bool):
        return str(value).lower()
    if type(value) is float:
        value = float(f"{value:.15g}")
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)
    return str(value)


def number(value: Any) -> Any:
    if isinstance(value, Text) and isinstance(value := as_number(value.spelling), str):
        raise TypeError(f"'{value}' is not a number")
    return value


def unambiguous(value: Any, other: Any) -> Any:
    """`value`, for a test of equality between two names. Those may hold amounts, or versions such as 4.1 and 4.10."""
    if value == other and str(value) != str(other) and {float, Text}.isdisjoint([type(value), type(other)]):
        raise ValueError(
            f"{other} and {value} are the same number but different text: "
            "write `str(a) == b` to compare text, or `+a == b` to compare numbers"
        )
    return value


def _order(left: Any, right: Any) -> int:
    """Negative, zero or positive. Text has an order only where all the ways to read it agree."""
    texts = spelled(left), spelled(right)
    versions = [[int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)] for text in texts]
    readings: list[Any] = [texts, versions]
    if not (isinstance(left, Text) and isinstance(right, Text)) or str not in map(type, map(as_number, texts)):
        readings.append([number(left), number(right)])
    signs = {(first > second) - (first < second) for first, second in readings}
    if len(signs) > 1:
        raise ValueError(
            f"'{texts[0]}' and '{texts[1]}' have no one order as text, as numbers and as versions: "
            "write a number without quotes, or test with == and !="
        )
    return int(signs.pop())


def _ordering(compare: Callable[[int, int], bool]) -> Callable[[Any, Any], bool]:
    return lambda self, other: compare(_order(self, other), 0)


def _arithmetic(apply: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], ...]:
    """The method and its reflection. Text is never joined, repeated or formatted, which has no bound on its size."""
    return lambda self, other: apply(number(self), other), lambda self, other: apply(other, number(self))


class Text(_Typed, str):
    """What an expression quotes, and a value that spells no number."""

    def __new__(cls, value: Any) -> "Text":
        text = super().__new__(cls, spelling := spelled(value))
        text.spelling = spelling
        return text

    def __eq__(self, other: object) -> bool:
        return self.spelling == (other.spelling if isinstance(other, _Typed) else spelled(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __bool__(self) -> bool:
        return self.spelling != "false" and bool(as_number(self.spelling))

    def __float__(self) -> float:
        return float(number(self))

    def __neg__(self) -> Any:
        return -number(self)

    def __pos__(self) -> Any:
        return +number(self)

    __lt__, __le__, __gt__, __ge__ = map(_ordering, [operator.lt, operator.le, operator.gt, operator.ge])
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
