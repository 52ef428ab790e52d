"""Seeded property tests of the parsers that are our own. Each goes from a known value to text, and back."""

import contextlib
import csv
import math
import random
from fractions import Fraction

import pytest

from clusterbench import UsageError, load_config
from clusterbench.config.expressions.language import expression
from clusterbench.config.text.table import read_table
from clusterbench.config.units import convert
from clusterbench.node.format.hostlist import expand
from clusterbench.node.format.plan import Group, encode
from clusterbench.node.format.records import TaskRecords
from clusterbench.run_results.metrics.numbers import Printed, read_number
from clusterbench.wording import hostlist

UNITS = [
    {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60},
    {"B": 1, "kB": 1e3, "KiB": 2**10, "MB": 1e6, "GiB": 2**30},
    {"B/s": 1, "MiB/s": 2**20, "GB/s": 1e9, "Mbit/s": 1e6 / 8, "Gbit/s": 1e9 / 8},
    {"MFLOP/s": 1e6, "GFLOP/s": 1e9, "TFLOP/s": 1e12},
]


@pytest.fixture
def draw():
    return random.Random(0)


def noise(draw, alphabet, most=12):
    return "".join(draw.choices(alphabet, k=draw.randint(0, most)))


def test_a_number_is_converted_wherever_its_unit_stands(draw):
    for _ in range(2000):
        units = draw.choice(UNITS)
        printed, wanted = draw.choices(list(units), k=2)
        digits = draw.choice(["%d", "%.1f", "%.4f", "%.3e"]) % 10 ** draw.uniform(0, 6)
        text = f"x = {digits}{draw.choice(['', ' '])}{printed}"
        end = draw.choice([4 + len(digits), len(text)])
        quantity = read_number(Printed(text + draw.choice(["", "\n5", ", ok", ")"]), 4, end, "", False), wanted)
        assert convert(quantity.number, quantity.unit or wanted, wanted) == pytest.approx(
            float(digits) * units[printed] / units[wanted]
        ), text


def test_any_text_is_a_finite_number_or_is_refused(draw):
    for _ in range(5000):
        with contextlib.suppress(ValueError, OverflowError):
            text = noise(draw, "0123456789" * 2 + ".,:-+eE kMmsiB/%")
            assert math.isfinite(read_number(Printed.alone(text), draw.choice(["", "s", "MB"])).number), text


def arithmetic(draw, depth):
    if not depth:
        return draw.choice(["a", "b", str(draw.randint(0, 9))])
    left, right, third = (arithmetic(draw, draw.randrange(depth)) for _ in range(3))
    operation = draw.choice(["+", "-", "*", "/", "//", "%", "<", "==", "and", "or"])
    return draw.choice([f"({left} {operation} {right})", f"max({left}, -{right})", f"({left} if {right} else {third})"])


def test_an_expression_over_text_means_what_python_makes_of_the_numbers(draw):
    for _ in range(2000):
        text, values = arithmetic(draw, 4), {"a": draw.randint(-9, 9), "b": draw.randint(0, 40) / 4}
        spelled = {name: str(value) for name, value in values.items()}
        try:
            expected = eval(text, {}, values)
        except ZeroDivisionError:
            with pytest.raises(ValueError, match="fails"):
                expression(text).value(spelled)
        else:
            assert expression(text).value(spelled) == expected, text


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_any_text_is_an_expression_or_is_refused(draw):
    words = [*"a19.,()+-*/%<'[ ", "**", "int", "round", "min", "sqrt", " if ", " else ", "not ", "1e99", "\0"]
    for _ in range(5000):
        with contextlib.suppress(ValueError):
            own = expression(noise(draw, words, 7))
            assert isinstance(own.value(dict.fromkeys(own.names, "3")), int | float | str)


def test_a_range_has_both_ends_and_no_rounding_error(draw):
    for _ in range(100):
        first, step, count = draw.randint(-500, 500), draw.choice([-25, -1, 1, 10, 300]), draw.randint(2, 30)
        last = first + step * (count - 1)
        span = {"from": first / 100, "to": last / 100, "step": step / 100}
        values = load_config({"command": "true", "params": {"n": span}}).benchmarks[0].sweep.keys.params["n"]
        assert list(map(Fraction, values)) == [Fraction(first + step * each, 100) for each in range(count)]


def test_a_list_of_nodes_survives_its_short_form(draw):
    for _ in range(500):
        nodes = {
            draw.choice(["n", "gpu-a", "r1n", "login."])
            + draw.choice(["", f"{draw.randint(0, 12):0{draw.randint(1, 3)}}"])
            for _ in range(draw.randint(1, 30))
        }
        assert sorted(expand(hostlist(nodes))) == sorted(nodes)


def test_a_table_gives_back_the_text_that_was_written(draw, tmp_path):
    for _ in range(200):
        rows = [{name: f"x{noise(draw, 'ab1 ,;|é=' + chr(34))}y" for name in ("first", "second")} for _ in range(3)]
        with (tmp_path / "table").open("w", newline="", encoding=draw.choice(["utf-8", "utf-8-sig", "utf-16"])) as file:
            ending, quoting = draw.choice(["\n", "\r\n"]), draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
            writer = csv.DictWriter(
                file, rows[0], delimiter=draw.choice(",;\t|"), lineterminator=ending, quoting=quoting
            )
            writer.writeheader()
            writer.writerows(rows)
        assert list(read_table(tmp_path / "table", rows[0], []).values()) == rows


def test_any_text_is_a_table_or_is_refused(draw, tmp_path):
    for _ in range(1000):
        (tmp_path / "table").write_text(noise(draw, 'ab12,,;;\t"\n\n. ', 30))
        with contextlib.suppress(UsageError):
            assert len({tuple(row) for row in read_table(tmp_path / "table", ["a"], []).values()}) <= 1


def test_damage_to_records_costs_only_the_lines_that_it_touches(draw):
    groups = [Group(("p",), repeat, 0) for repeat in range(4)]
    record = {"point": "p", "status": "ok", "node": "n", "started": 1.5, "seconds": 2, "log": [0, 9]}
    lines = [encode({"group": group.key, **record}) + b"\n" for group in groups]
    for _ in range(2000):
        victim, place = draw.randrange(4), draw.randrange(len(lines[0]) - 1)
        stretch = draw.choice([b"", b"\0" * 5, b'"', b"]", b"\xff", b"null"])
        damaged = lines[victim][:place] + stretch + lines[victim][min(place + 5, len(lines[0]) - 1) :]
        data = b"".join([*lines[:victim], damaged, *lines[victim + 1 :]])
        history = TaskRecords({"0001-001-owner.jsonl": data})
        assert all(history.is_finished(group) for group in groups if group.repeat != victim)
        cut = TaskRecords({"0001-001-owner.jsonl": b"".join(lines)[: victim * len(lines[0]) + place]})
        assert [cut.is_finished(group) for group in groups] == [repeat < victim for repeat in range(4)]
