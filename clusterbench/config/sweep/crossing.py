"""Crossing cases and parameters under conditions, each of which is tested as soon as its parameters have values."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, compress, islice, product, repeat, tee
from operator import itemgetter
from sys import intern
from typing import Any, NamedTuple

from clusterbench.config.expressions.language import FAILURES, Columns, RowFunction
from clusterbench.config.expressions.operands import operand

MAX_TRIALS = 5_000_000  # how often conditions may be worked out, and also how often partial points may be taken further
TOO_MANY = f"over {MAX_TRIALS:,} combinations would be tried, though listing constrained parameters first may help"
Parameters = Mapping[str, str]
Params = Mapping[str, Sequence[str]]  # each parameter's values
Row = tuple[Any, ...]  # the operands of a point, or of its first parameters


class Condition(NamedTuple):
    names: tuple[str, ...]  # the parameters that it needs
    holds: Callable[[Parameters], object]
    compiled: Callable[[Columns], RowFunction] | None = None  # gives the same test, but faster

    def passing(self, rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
        places = [(name, columns.index(name)) for name in self.names]

        def holds(row: Sequence[Any]) -> object:
            return self.holds({name: str(row[place]) for name, place in places})

        test = self.compiled(columns) if self.compiled else holds
        for row in rows:
            try:
                if test(row):
                    yield row
            except FAILURES:
                holds(row)  # fails too, and says at which values
                raise


class _Stage:
    """Neighbouring parameters that are crossed in one go, and the conditions that can be tested after the last."""

    def __init__(self, earlier: Columns, params: Params, due: list[Condition]) -> None:
        self.params, self.conditions, self.columns = params, due, (*earlier, *params)
        self._inputs = [place for place, name in enumerate(earlier) if name in _needed(due)]
        self._operands = [tuple(map(operand, values)) for values in params.values()]
        self._allowed: dict[tuple[str, ...], Iterator[Row]] = {}  # each is only ever copied, and so can be read again

    def key(self, row: Row) -> tuple[str, ...]:
        """Rows with the same key allow the same values, which are worked out once. 4.1 and 4.10 differ in it."""
        return tuple([str(row[place]) for place in self._inputs])

    def extended(self, rows: Iterable[Row], trials: Iterator[bool]) -> Iterator[Row]:
        own = itemgetter(slice(len(self.columns) - len(self.params), None))
        for row in rows:
            if (key := self.key(row)) not in self._allowed:
                tried: Iterable[Row] = product(*zip(row), *self._operands)
                tried = compress(tried, trials) if self.conditions else tried
                for condition in self.conditions:
                    tried = condition.passing(tried, self.columns)
                self._allowed[key] = tee(map(own, tried))[0]
            yield from map(row.__add__, copy(self._allowed[key]))


def crossed(cases: Sequence[Parameters], params: Params, conditions: Sequence[Condition]) -> Iterator[Parameters]:
    """In the order of a plain product, and only as far as they are asked for.

    Raises ValueError if a condition cannot be worked out, or would have to be too often.
    """
    if not (cases and conditions):
        return (
            {**case, **dict(zip(params, values, strict=True))} for case in cases for values in product(*params.values())
        )
    rows, stages = _planned(cases, params, conditions)
    trials, steps = _allowance(), _allowance()
    for stage in stages:
        rows = stage.extended(compress(rows, steps), trials)
    names = (*cases[0], *params)
    return (dict(zip(names, map(intern, map(str, row)), strict=True)) for row in rows)


def count(cases: Sequence[Parameters], params: Params, conditions: Sequence[Condition], most: int) -> int:
    """How many points `crossed` has, or else some number over `most`. Too many trials are refused before they begin."""
    tested = {name: values for name, values in params.items() if name in _needed(conditions)}
    copies = math.prod(len(values) for name, values in params.items() if name not in tested)
    if not (cases and copies):
        return 0
    rows, stages = _planned(cases, tested, conditions)
    trials = 0
    for stage in stages:
        size = math.prod(map(len, stage.params.values())) if stage.conditions else 0
        keys, kept = set(), []
        for row in compress(rows, _allowance()):
            kept.append(row)
            keys.add(stage.key(row))
            if trials + len(keys) * size > MAX_TRIALS:
                raise ValueError(TOO_MANY)
        trials += len(keys) * size
        rows = stage.extended(kept, repeat(True))
    return copies * sum(1 for _ in islice(rows, most // copies + 1))


def _planned(
    cases: Sequence[Parameters], params: Params, conditions: Sequence[Condition]
) -> tuple[Iterable[Row], list[_Stage]]:
    """The cases that pass, and the stages that take them further."""
    columns, names = tuple(cases[0]), list(params)
    due: list[list[Condition]] = [[] for _ in range(len(names) + 1)]  # first with the case, then after each parameter
    for condition in conditions:
        due[max((names.index(name) + 1 for name in condition.names if name in params), default=0)].append(condition)
    rows: Iterable[Row] = (tuple([operand(case[name]) for name in cases[0]]) for case in cases)
    for condition in due[0]:
        rows = condition.passing(rows, columns)
    stages, end = list[_Stage](), len(names)
    while end:  # from the last parameter backwards: a stage takes in those that add no trial to its conditions
        start = end - 1
        while start and not due[start] and (not due[end] or names[start - 1] in _needed(due[end])):
            start -= 1
        own = {name: params[name] for name in names[start:end]}
        stages.insert(0, _Stage((*columns, *names[:start]), own, due[end]))
        end = start
    return rows, stages


def _needed(conditions: Iterable[Condition]) -> set[str]:
    return {name for condition in conditions for name in condition.names}


def _allowance() -> Iterator[bool]:
    """For `compress`, which then lets `MAX_TRIALS` items through and fails at the next."""

    def refuse() -> bool:
        raise ValueError(TOO_MANY)

    return chain(repeat(True, MAX_TRIALS), iter(refuse, None))
