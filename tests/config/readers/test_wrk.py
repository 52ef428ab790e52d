"""The reader of wrk and wrk2."""

import pytest

from tests.config.readers.checks import is_wrong, outcome, values
from tests.run_results.metrics.saved_output import read

DISTRIBUTION = (
    "  Latency Distribution\n     50%  750.00us\n     75%    2.50ms\n     90%    1.25s \n     99%    1.50m \n"
)
PLAIN = {"request_throughput": 2000.5, "bandwidth": 1.5, "mean_latency": 0.85, "max_latency": 120000}


def report(middle="", errors="", latency="850.00us    1.10ms   2.00m ", requests=60015, transfer="1.50MB"):
    return (
        "Running 30s test @ http://127.0.0.1:8080/\n  2 threads and 8 connections\n"
        f"  Thread Stats   Avg      Stdev     Max   +/- Stdev\n    Latency   {latency}   91.00%\n"
        f"    Req/Sec     1.00k    50.00     1.20k    70.00%\n{middle}"
        f"  {requests} requests in 30.00s, 45.00MB read\n{errors}Requests/sec:   2000.50\nTransfer/sec:  {transfer}\n"
    )


def histogram(title, unit):
    percentiles = (50, 75, 90, 99, 99.9, 99.99, 99.999, 100)
    rows = "".join(f"{each:7.3f}% {number:7.2f}{unit}\n" for number, each in enumerate(percentiles, 1))
    return f"  Latency Distribution (HdrHistogram - {title})\n{rows}\n  Detailed Percentile spectrum:\n"


def test_each_latency_has_its_own_unit():
    assert values("wrk", report()) == PLAIN
    percentiles = {"median_latency": 0.75, "p75_latency": 2.5, "p90_latency": 1250, "p99_latency": 90000}
    assert values("wrk", report(DISTRIBUTION)) == PLAIN | percentiles


def test_wrk2_gives_the_corrected_latencies():
    uncorrected = histogram("Uncorrected Latency (measured without taking delayed starts into account)", "us")
    names = ("median", "p75", "p90", "p99", "p999", "p9999")
    expected = {f"{name}_latency": number for number, name in enumerate(names, 1)}
    assert values("wrk", report(histogram("Recorded Latency", "ms") + uncorrected)) == PLAIN | expected
    assert values("wrk", report(uncorrected)) == PLAIN


def test_a_column_of_the_99th_percentile_is_no_maximum():
    brief, full = (
        values("wrk", report(middle, latency="850.00us    1.10ms   4.00ms").replace("Max", "99%"))
        for middle in ("", histogram("Recorded Latency", "ms"))
    )
    assert (brief["p99_latency"], brief.get("max_latency")) == (4, None)
    assert (full["p99_latency"], full["max_latency"]) == (4, 8)


@pytest.mark.parametrize(("printed", "expected"), [("512.00B", 2**-11), ("256.00KB", 0.25), ("2.00GB", 2048)])
def test_the_transfer_rate_is_binary(printed, expected):
    assert values("wrk", report(transfer=printed))["bandwidth"] == expected


@pytest.mark.parametrize(
    "output",
    [
        report(errors="  Non-2xx or 3xx responses: 12\n"),
        report(errors="  Socket errors: connect 3, read 0, write 0, timeout 0\n"),
        report(errors="  Socket errors: connect 0, read 0, write 0, timeout 10\n"),
        report(requests=0),
        report().replace("in 30.00s", "in 4.50ms"),
    ],
)
def test_errors_are_no_throughput(output):
    assert is_wrong("wrk", output)


@pytest.mark.parametrize("latency", ["-nanus    -nanus   0.00us", "0.00us    0.00us   0.00us"])
def test_no_sample_is_no_latency(latency):
    found = outcome("wrk", report("  Latency Distribution\n     50%    0.00us\n", latency=latency))
    assert (found.status, set(found.values)) == ("no_metric", {"request_throughput", "bandwidth"})


def test_a_limit_on_a_percentile_needs_it():
    found = read({"reader": "wrk", "metrics": {"p99_latency": {"max": "5ms"}}}, report())
    assert found.status == "no_metric"
    assert "--latency" in found.messages
