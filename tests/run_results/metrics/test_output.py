import pytest

from tests.run_results.metrics import saved_output


def read(rule, output, **keys):
    outcome = saved_output.read({"metrics": {"m": rule}, **keys}, output)
    return {() if key == "m" else key[1:]: value for key, value in outcome.values.items()}, outcome.messages


@pytest.mark.parametrize(
    ("output", "number"),
    [
        (b"rate: 1.5e3", 1500),
        (b"rate: 1.5D+03", 1500),
        (b"rate: 1,234.5", 1234.5),
        (b"rate: -.5,", -0.5),
        (b"\x1b[1;32mrate:\x1b[0m \x1b[31m7\x1b[m", 7),
        (b"\xff\xfe junk\r\nrate: 7\r\n", 7),
        (b"10%\r50%\rrate: 7\n", 7),
    ],
)
def test_numbers_are_read_as_programs_print_them(output, number):
    assert read({"regex": r"^rate: (\S+)$"}, output) == ({(): number}, "")


@pytest.mark.parametrize(
    ("spelling", "reason"),
    [
        ("NaN", "not a finite"),
        ("-inf", "not a finite"),
        ("1e999", "not a finite"),
        ("1,5", "decimal comma"),
        ("1_0", "not a number"),
    ],
)
def test_what_is_no_number_is_no_value(spelling, reason):
    values, message = read({"regex": r"rate: (\S+)"}, f"rate: {spelling}".encode())
    assert not values
    assert reason in message


@pytest.mark.parametrize(
    ("regex", "output", "number", "warning"),
    [
        (r"(\d+)", b"1 2", 2, "the last counts"),
        (r":(\S+)", b"8:12.5", 12.5, "starts inside"),
        (r",(\d+)", b"128,256", 256, "starts inside"),
        (r"rate (\S+)", b"rate 1,234", 1234, "thousands separator"),
    ],
)
def test_a_doubtful_reading_is_warned_of(regex, output, number, warning):
    values, message = read({"regex": regex}, output)
    assert values == {(): number}
    assert warning in message


def test_named_groups_make_a_table():
    assert read({"regex": r"^(?P<size>\d+) +(?P<value>\S+)$"}, b"# size\n1  2.5\n8  3\n")[0] == {("1",): 2.5, ("8",): 3}


GOOGLE_BENCHMARK = b"""note: [warming up]
{"benchmarks": [{"name": "a/8", "real_time": 1.5, "cpu_time": 1}, {"name": "b", "real_time": 3, "cpu_time": 2}]}
done"""


@pytest.mark.parametrize(
    "rule",
    [
        {"json": "benchmarks", "by": ["name"], "value": "real_time"},
        {"json": "benchmarks[].{name: name, m: real_time, other: cpu_time}", "by": ["name"]},
        {"json": "benchmarks[].{name: name, time: real_time}", "by": ["name"]},
    ],
)
def test_a_list_of_objects_becomes_a_table(rule):
    assert read(rule, GOOGLE_BENCHMARK) == ({("a/8",): 1.5, ("b",): 3}, "")


@pytest.mark.parametrize(
    ("rule", "output", "reason"),
    [
        ({"json": "benchmarks", "by": ["name"]}, GOOGLE_BENCHMARK, "set `value` to one of real_time, cpu_time"),
        ({"json": "benchmarks[].real_time"}, GOOGLE_BENCHMARK, "several values"),
        ({"json": "nothing"}, GOOGLE_BENCHMARK, "matches nothing"),
        ({"json": "a"}, b'{"a": true}', "not a number"),
        ({"json": "a"}, b'{"a": 1', "no valid JSON"),
    ],
)
def test_json_that_gives_no_single_number_says_why(rule, output, reason):
    values, message = read(rule, output)
    assert not values
    assert reason in message
