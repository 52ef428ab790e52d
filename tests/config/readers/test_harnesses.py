"""The readers of microbenchmark harnesses."""

import json

import pytest

from tests.config.readers.checks import is_wrong, only, outcome, values


def google_json(*rows):
    """Each row is a name, a time in microseconds, and further fields."""
    benchmarks = [
        {"name": name, "real_time": time, "cpu_time": time / 2, "time_unit": "us", **more} for name, time, more in rows
    ]
    return json.dumps({"context": {}, "benchmarks": benchmarks}, indent=2)


def google_console(*rows):
    lines = [f"{name:30} {time:10} us {time / 2:10} us {3:12} items_per_second=1.5M/s\n" for name, time, _ in rows]
    return f"Benchmark                  Time             CPU   Iterations\n{'-' * 60}\n{''.join(lines)}"


def google_csv(*rows):
    lines = [f'"{name}",3,{time},{time / 2},us,,,,,\n' for name, time, _ in rows]
    return f"name,iterations,real_time,cpu_time,time_unit,bytes_per_second\n{''.join(lines)}"


NAME = "BM_pair<int, long>/8"
REPETITIONS = [(NAME, time, {"run_name": NAME, "run_type": "iteration"}) for time in (1.0, 2.0, 9.0)]
AGGREGATES = [
    (f"{NAME}_{kind}", time, {"run_name": NAME, "run_type": "aggregate", "aggregate_name": kind})
    for kind, time in (("mean", 4.0), ("median", 2.0), ("stddev", 4.36))
]


@pytest.mark.parametrize("layout", [google_json, google_console, google_csv])
@pytest.mark.parametrize("rows", [[(NAME, 2.0, {})], REPETITIONS + AGGREGATES, AGGREGATES])
def test_google_benchmark_gives_the_median(layout, rows):
    assert values("google-benchmark", layout(*rows, ("BM_mean", 5.0, {}))) == {
        ("real_time", NAME): 2000,
        ("cpu_time", NAME): 1000,
        ("real_time", "BM_mean"): 5000,
        ("cpu_time", "BM_mean"): 2500,
    }


def test_fields_of_csv_are_not_taken_for_thousands():
    found = values("google-benchmark", google_csv(("BM_a", 246.5, {})))
    assert found == {("real_time", "BM_a"): 246500, ("cpu_time", "BM_a"): 123250}


GOOD = ("BM_good", 2.0, {})


@pytest.mark.parametrize(
    "output",
    [
        google_json(GOOD, ("BM_bad", 0.0, {"error_occurred": True, "error_message": "no device"})),
        google_console(GOOD) + "BM_bad             ERROR OCCURRED: 'no device'\n",
        google_csv(GOOD) + '"BM_bad",,,,,,,,true,"no device"\n',
    ],
)
def test_a_google_benchmark_with_an_error_is_no_zero(output):
    found = outcome("google-benchmark", output)
    assert (found.status, only("real_time", found.values)) == ("no_metric", {"BM_good": 2000})
    assert "BM_bad" in found.messages
    assert "no device" in found.messages


@pytest.mark.parametrize(
    "output",
    [
        google_json(GOOD, ("BM_other", 0.0, {"skipped": True, "skip_message": "no device"})),
        google_console(GOOD)
        + "BM_other    SKIPPED: 'no device'\nBM_good_BigO   0.37 N   0.37 N\nBM_good_RMS  2 %  4 %\n",
        google_csv(GOOD) + '"BM_other",,,,,,,,false,"no device"\n"BM_good_cv",3,3.6e+07,2.4e+07,ns,,,,,\n',
    ],
)
def test_google_benchmark_rows_that_are_no_times_are_left_out(output):
    assert values("google-benchmark", output) == {("real_time", "BM_good"): 2000, ("cpu_time", "BM_good"): 1000}


PYTEST = """
------------------------------------ benchmark: 2 tests ------------------------------------
Name (time in ns)        Min              Max            Mean          StdDev          Median         OPS (Kops/s)
--------------------------------------------------------------------------------------------
test_sum[a b]       700.0000 (1.0)   900.0000 (1.0)   750.0000 (1.0)   9.0000 (1.0)   720.0000 (1.0)   1,333.3 (1.0)
test_big     1,000,000.0000 (>1000.0)  3,000,000.0000 (>1000.0)  2,000,000.0000 (>1000.0)  5.0000 (0.5)  1,500,000.0000 (>1000.0)  0.5 (0.0)
--------------------------------------------------------------------------------------------

---------------- benchmark 'slow': 1 tests ----------------
Name (time in s)        Min     Max    Mean  StdDev  Median
-----------------------------------------------------------
test_sleep           2.0000  2.5000  2.2500  0.0048  2.1250
-----------------------------------------------------------

3 passed in 12.43s
"""  # noqa: E501


def test_pytest_benchmark_tables():
    found = values("pytest-benchmark", PYTEST)
    assert only("time", found) == {"test_sum[a b]": 0.72, "test_big": 1500, "test_sleep": 2125000}
    assert only("mean_time", found) == {"test_sum[a b]": 0.75, "test_big": 2000, "test_sleep": 2250000}
    assert is_wrong("pytest-benchmark", PYTEST.replace("3 passed", "1 failed, 2 passed"))


def test_pytest_benchmark_with_chosen_columns():
    output = "Name (time in ms)     OPS (Kops/s)     Median  Rounds\n-----\ntest_a     0.5000     2.0000      10\n"
    assert values("pytest-benchmark", output) == {("time", "test_a"): 2000}


def test_pytest_benchmark_json():
    output = json.dumps({"benchmarks": [{"name": "test_a", "stats": {"min": 0.001, "median": 0.002, "mean": 0.003}}]})
    assert values("pytest-benchmark", output) == {("time", "test_a"): 2000, ("mean_time", "test_a"): 3000}


def hyperfine_text(*commands):
    return "".join(
        f"Benchmark {number}: {command}\n  Time (mean ± σ):     {time * 1000} ms ±   0.3 ms    [User: 0.4 ms]\n"  # noqa: RUF001
        "  Range (min … max):    1.6 ms …  999.1 ms    10 runs\n \n"
        for number, (command, time) in enumerate(commands, 1)
    )


def hyperfine_json(*commands, exit_code=0):
    results = [{"command": command, "mean": time, "exit_codes": [0, exit_code]} for command, time in commands]
    return json.dumps({"results": results}, indent=2)


def hyperfine_csv(*commands):
    rows = [f'"{command}",{time},0.1\n' if "," in command else f"{command},{time},0.1\n" for command, time in commands]
    return f"command,mean,stddev\n{''.join(rows)}"


@pytest.mark.parametrize("layout", [hyperfine_text, hyperfine_json, hyperfine_csv])
def test_hyperfine(layout):
    assert values("hyperfine", layout(("cut -f1,2 x", 0.25))) == {"time": 0.25}
    found = values("hyperfine", layout(("cut -f1,2 x", 0.25), ("sleep 0.5", 0.5)))
    assert only("time", found) == {"cut -f1,2 x": 0.25, "sleep 0.5": 0.5}


@pytest.mark.parametrize(
    ("line", "time"),
    [("(mean ± s):     1.054 s ±  0.002 s", 1.054), ("(abs ≡):        512.5 µs     [User: 1.0 ms]", 0.0005125)],
)
def test_hyperfine_units(line, time):
    assert values("hyperfine", f"Benchmark #1: x\n  Time {line}\n") == {"time": time}


def test_hyperfine_prefers_its_file_to_the_rounded_text():
    files = {"hyperfine.json": hyperfine_json(("x", 0.25004))}
    assert values("hyperfine", hyperfine_text(("x", 0.25)), files) == {"time": 0.25004}


def test_hyperfine_does_not_time_a_failing_command():
    assert is_wrong("hyperfine", hyperfine_text(("x", 0.25)) + "  Warning: Ignoring non-zero exit code.\n")
    assert is_wrong("hyperfine", hyperfine_json(("x", 0.25), exit_code=1))
