import itertools
import random

import pytest

from clusterbench.workloads.tensile.sizes import weigh

PLAIN, BATCHED = {"OperationType": "GEMM"}, {"OperationType": "GEMM", "Batched": True}


def values(item):
    size, high = item[0], item[-1]
    step, growth = item[1] if len(item) > 2 else size, item[2] if len(item) > 3 else 0
    while size <= high:
        yield size
        size, step = size + step, step + growth


@pytest.mark.parametrize(
    ("entry", "problem", "work"),
    [
        ({"Exact": [2, 3, 5, 7, 99, 99, 99, 99]}, BATCHED, (1, 210)),
        ({"Exact": [2, 3, 5, 99, 99, 99, 99]}, PLAIN, (1, 30)),
        ({"Exact": {"sizes": [2, 3, 1, 7], "stridesC": [0]}}, BATCHED, (1, 42)),
        ({"Conv": {"n": 2, "c": 3, "h": 5, "w": 5, "k": 7, "p": 0}}, {}, (1, 1050)),
        ({"MinStride": [9, 9, 9]}, PLAIN, (0, 0)),
        ({"Range": [[64, 64, 64, 512], 0, 0]}, PLAIN, (4, 64**3 + 128**3 + 256**3 + 448**3)),
        ({"Range": [[2, 4]]}, PLAIN, (2, 2**3 + 4**3)),
        ({"Range": [[127, 1, 129], 0, [2], [63, 1, 65]]}, BATCHED, (9, (127**2 + 128**2 + 129**2) * 2 * 192)),
        ({"Range": [[2], [3], [1], [5], [8, 16], [0], [0], [0]]}, BATCHED, (2, 60)),
    ],
)
def test_an_entry_is_weighed_by_its_sizes_and_not_its_strides(entry, problem, work):
    assert weigh(entry, problem) == work


def test_a_range_weighs_what_its_expansion_does():
    rng = random.Random(1)
    for _ in range(200):
        items = [[*(rng.randint(1, 9) for _ in range(rng.randint(0, 3))), rng.randint(9, 30)] for _ in range(3)]
        products = [m * n * k for m, n, k in itertools.product(*map(values, items))]
        assert weigh({"Range": items}, PLAIN) == (len(products), sum(products))


def test_a_vast_range_is_counted_without_expanding_it():
    high = 10**15
    sizes, cost = weigh({"Range": [[1, 1, high]] * 3}, PLAIN)
    assert sizes == high**3
    assert cost == pytest.approx((high * high // 2) ** 3, rel=1e-3)
