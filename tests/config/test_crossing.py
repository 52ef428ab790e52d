"""Parameters crossed under conditions: which points there are, and how little work it takes to refuse too many."""

import random
from itertools import product

import pytest

from clusterbench import UsageError, load_config
from clusterbench.config.sweep.crossing import Condition, count, crossed


def upto(last):
    return [str(value) for value in range(1, last + 1)]


@pytest.mark.parametrize("seed", range(40))
def test_the_points_are_those_of_a_plain_product_in_its_order(seed):
    generator = random.Random(seed)
    cases, params = [{"k": "1"}, {"k": "2"}], {name: upto(generator.randint(1, 4)) for name in "abcde"}
    conditions = [
        Condition(names, lambda point, names=names: sum(int(point[name]) for name in names) % 3)
        for names in (
            tuple(generator.sample("kabcde", generator.randint(1, 3))) for _ in range(generator.randint(1, 3))
        )
    ]
    every = [case | dict(zip(params, values, strict=True)) for case in cases for values in product(*params.values())]
    expected = [point for point in every if all(condition.holds(point) for condition in conditions)]
    assert list(crossed(cases, params, conditions)) == expected
    assert count(cases, params, conditions, 10**6) == len(expected)


@pytest.mark.parametrize(
    ("cases", "sizes"), [(1, [2237, 2237]), (1, [171, 171, 171]), (2237, [2237]), (1, [2] * 23)], ids=str
)
def test_too_many_combinations_are_refused_before_one_is_tried(cases, sizes):
    params = {f"p{place}": upto(size) for place, size in enumerate(sizes)}
    condition = Condition(("k", *params), lambda point: pytest.fail("it was tried"))
    with pytest.raises(ValueError, match="over 5,000,000 combinations"):
        count([{"k": value} for value in upto(cases)], params, [condition], 10**6)


def sweep(a, b, constraint, **keys):
    params = {"a": {"from": 1, "to": a}, "b": {"from": 1, "to": b}} | keys.pop("params", {})
    config = {"command": "x", "params": params, "constraints": [constraint], **keys}
    return load_config(config, where=["v=y"] if "compare" in keys else ()).benchmarks[0].sweep


def test_the_limit_itself_is_accepted_and_so_is_a_larger_space_that_a_search_only_samples():
    assert sweep(2000, 2500, "a + b == 7").size == 6
    assert sweep(10_000, 10_000, "a <= b", tune={"metric": "seconds", "budget": 20}).size == 1


@pytest.mark.parametrize(
    ("arguments", "keys", "message"),
    [
        ((2237, 2237, "a + b == 7"), {"tune": {"metric": "seconds", "budget": 20}}, "5,000,000 combinations"),
        ((1001, 1000, "a + b > 0"), {}, "over the limit of 1,000,000"),
        ((501, 1000, "a > 0"), {"params": {"v": ["x", "y"]}, "compare": {"v": "x"}}, "1,002,000 measurements"),
    ],
)
def test_input_just_past_a_limit_is_refused(arguments, keys, message):
    with pytest.raises(UsageError, match=message):
        sweep(*arguments, **keys)


def test_few_points_that_take_too_many_steps_to_list_are_refused(monkeypatch):
    monkeypatch.setattr("clusterbench.config.sweep.crossing.MAX_TRIALS", 500)
    params = {"free": upto(100), "a": upto(10), "b": upto(2)}
    with pytest.raises(UsageError, match=r"constraints: over .* combinations"):
        load_config({"command": "x", "params": params, "constraints": ["a > 0", "a + b == 2"]})
