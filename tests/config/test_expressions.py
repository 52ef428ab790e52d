"""What an expression makes of numbers and text, in placeholders, constraints and formulas."""

import pytest

from clusterbench import UsageError, load_config

PARAMS = {"v": "4.10", "w": "4.1", "id": "007", "n": "9", "zero": "0", "flag": "false", "cc": "gcc", "min": "2"}


def worked_out(text):
    config = {"command": "x", "params": PARAMS, "vars": {"alias": "{{ v }}"}, "env": {"X": f"{{{{ {text} }}}}"}}
    ((_, settings),) = load_config(config).benchmarks[0].points()
    return settings.env["X"]


def points(params, *constraints, **keys):
    sweep = load_config({"command": "x", "params": params, "constraints": constraints, **keys}).benchmarks[0].sweep
    return [" ".join(point.values()) for point in sweep.points()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('v if id != "" else "none"', "4.10"),
        ('"3.10" if n else "3.9"', "3.10"),
        ("3.10 if n else 3.9", "3.10"),
        ("zero or id", "007"),
        ("n and alias", "4.10"),
        ("min(id, n)", "007"),
        ("max(v, min)", "4.10"),
        ("max(n, 1e3)", "1000"),
        ('w == "4.10"', "false"),
        ('alias == "4.10"', "true"),
        ('id != "7"', "true"),
        ('(v if n else w) == "4.1"', "false"),
        ('n * 2 == "18"', "true"),
        ("id == 7 and v == 4.1", "true"),
        ("str(v) == w", "false"),
        ("+v == w", "true"),
        ("v == alias", "true"),
        ("id < n", "true"),
        ('cc > "clang"', "true"),
        ("id + 1", "8"),
        ("v * 10", "41"),
        ('("8" if n else "4") * n', "72"),
        ("1 if flag else 2", "2"),
    ],
)
def test_text_stays_text_until_it_is_computed_with(text, expected):
    assert worked_out(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v == w", "same number but different text"),
        ('n < "10"', "no one order"),
        ('"4.9" < v', "no one order"),
        ('max(n, "10")', "no one order"),
        ("cc < n", "'gcc' is not a number"),
        ("n * cc", "'gcc' is not a number"),
        ("cc + cc", "'gcc' is not a number"),
        ("cc * n", "'gcc' is not a number"),
        ('"%999999999d" % n', "is not a number"),
        ("row + n", "unknown placeholder 'row'"),
        ("eval(n)", "unknown function"),
        ("n[0]", "not in the language"),
        ("-" * 1900 + "n", "too deep"),
    ],
    ids=lambda text: text[:30],
)
def test_what_could_be_read_in_two_ways_or_in_none_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        worked_out(text)


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ('v == "4.10" and n == 1', ["4.10 1"]),
        ('picked == "4.1"', ["4.1 1"]),
        ('named == "v4.10" and n', ["4.10 1"]),
        ("is_one and v == 4.1", ["4.1 1", "4.10 1"]),
        ("tripled == 0.3 and wanted == str(v)", ["4.10 1"]),
    ],
)
def test_a_constraint_tells_spellings_apart(constraint, expected):
    variables = {"picked": "{{ v if n else 0 }}", "named": "v{{ v }}", "is_one": "{{ n == 1 }}", "wanted": "4.10"}
    variables["tripled"] = "{{ n * 0.1 * 3 }}"
    assert points({"v": ["4.1", "4.10"], "n": [0, 1]}, constraint, vars=variables) == expected


def test_spellings_of_one_number_allow_different_later_values():
    params = {"v": ["4.1", "4.10"], "free": ["x"], "n": [1, 2]}
    assert points(params, 'n == (1 if v == "4.1" else 2)') == ["4.1 x 1", "4.10 x 2"]


def test_a_constraint_that_fails_says_at_which_values():
    with pytest.raises(UsageError, match="fails at a=2, b=0"):
        points({"a": [2], "b": [1, 0]}, "a % b == 0")
    assert points({"a": [2], "b": [1, 0]}, "b != 0", "a % b == 0") == ["2 1"]


def test_a_formula_tells_spellings_apart_and_compares_a_metric_as_a_number(project):
    project.deploy("""
        command: echo got 4.1
        params: {v: ['4.1', '4.10']}
        metrics:
          got: got (.*)
          is_new: {formula: '"1" if v == "4.10" else 0'}
          is_equal: {formula: got == v}
    """)
    assert (project.column("is_new"), project.column("is_equal")) == (["0.0", "1.0"], ["1.0", "1.0"])
