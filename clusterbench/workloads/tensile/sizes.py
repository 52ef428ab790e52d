"""How many concrete sizes an entry of `ProblemSizes` stands for, and how much work they are."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any, NamedTuple, TypeGuard

from clusterbench.errors import suggestion

KINDS = ("Exact", "Range", "Conv", "MinStride")
_SAMPLES = 1000  # The cost of a longer range is estimated from this many evenly spaced values.
_LARGEST = 2**62


class Work(NamedTuple):
    sizes: int
    cost: int  # This counts multiply-adds: m x n x k for every GEMM of every batch.


NO_WORK = Work(0, 0)


def total(parts: Iterable[Work]) -> Work:
    parts = list(parts)
    return Work(sum(part.sizes for part in parts), sum(part.cost for part in parts))


def default_work(problem_type: Mapping[str, Any]) -> Work:
    """The work of the four sizes that Tensile gives to a group that names none."""
    batch = [[1]] if problem_type.get("Batched") else []
    return _range([[64, 64, 64, 512], 0, *batch, 0], None)


def weigh(entry: Any, problem_type: Mapping[str, Any]) -> Work:
    """Raises ValueError, as `what; remedy`, for an entry that Tensile could not expand."""
    if not isinstance(entry, dict) or not entry:
        raise ValueError("this is not a size; write `- Exact: [m, n, batch, k]` or `- Range: [...]`")
    if "MinStride" in entry and len(entry) > 1:
        raise ValueError("MinStride shares its entry with a size; give each a `-` of its own")
    gemm = problem_type.get("OperationType") == "GEMM"
    dimensions = (4 if problem_type.get("Batched") else 3) if gemm else None  # Leading dimensions may follow.
    return total(_weigh(kind, value, dimensions) for kind, value in entry.items())


def _weigh(kind: Any, value: Any, dimensions: int | None) -> Work:
    if kind == "Exact":
        size = value.get("sizes") if isinstance(value, dict) else value
        if not _integers(size):
            raise ValueError("Exact needs a list of whole numbers; write `Exact: [m, n, batch, k]`")
        return Work(1, abs(prod(size[:dimensions])))
    if kind == "Range":
        return _range(value, dimensions)
    if kind == "Conv":
        extents = [value.get(name, 1) for name in "nckdhwzyx"] if isinstance(value, dict) else None
        if not _integers(extents):
            raise ValueError("Conv needs a mapping of whole numbers; write `Conv: {n: 64, c: 256, h: 8, w: 8, k: 64}`")
        return Work(1, abs(prod(extents)))
    if kind == "MinStride":
        if not _integers(value):
            raise ValueError("MinStride needs a list of whole numbers; give one for each dimension")
        return NO_WORK
    raise ValueError(f"unknown kind of size '{kind}'; {suggestion(str(kind), KINDS)}")


def _integers(value: Any) -> TypeGuard[list[int]]:
    return isinstance(value, list) and bool(value) and all(type(n) is int and abs(n) < _LARGEST for n in value)


def _range(items: Any, dimensions: int | None) -> Work:
    """The sum over a product of dimensions is the product of their sums, so nothing is expanded."""
    if not isinstance(items, list) or not items:
        raise ValueError("Range needs an item for each dimension; write `Range: [[64, 64, 512], 0, [1], [256]]`")
    items = items + [0] * ((dimensions or 0) - len(items))
    sources: list[int] = []  # For each dimension, this names the one whose values it takes.
    for index, item in enumerate(items):
        if type(item) is int and not 0 <= item < index:
            raise ValueError(f"Range copies dimension {item}, which is not an earlier one; write [{item}] for a size")
        sources.append(sources[item] if type(item) is int else index)
    powers = Counter(sources[:dimensions])
    axes = [_axis(items[index], powers[index]) for index in sorted(set(sources))]
    return Work(prod(axis.sizes for axis in axes), prod(axis.cost for axis in axes))


def _axis(item: Any, power: int) -> Work:
    """The number of values in one item of a Range, and the sum of their powers."""
    if not _integers(item) or len(item) > 4:
        raise ValueError(f"Range has the item {item}; write [v], [lo, hi], [lo, step, hi] or [lo, step, growth, hi]")
    if len(item) == 1:
        return Work(1, abs(item[0]) ** power)
    low, high = item[0], item[-1]
    step = item[1] if len(item) > 2 else low
    growth = item[2] if len(item) > 3 else 0
    if min(low, step, growth) < 0 or step + growth == 0:
        raise ValueError(f"the Range item {item} does not rise; use no negative number, and a step above 0")

    def value(index: int) -> int:
        return low + index * step + growth * index * (index - 1) // 2

    count = max(1, bisect_right(range(high - low + 2), high, key=value))  # Tensile always takes `low`.
    samples = min(count, _SAMPLES)
    sampled = sum(value((2 * index + 1) * count // (2 * samples)) ** power for index in range(samples))
    return Work(count, sampled * count // samples)
