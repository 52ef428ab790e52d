"""The readers of serving, training and inference benchmarks."""

import pytest

from tests.config.readers.checks import is_wrong, outcome, values
from tests.run_results.metrics.saved_output import read

ARGUMENTS = "Namespace(backend='vllm', num_prompts=200, seed=0)\n"


def table(rows):
    return "".join(f"{name + ':':<40} {value:<10}\n" for name, value in rows.items())


def serving(successful=200, failed=None):
    return "============ Serving Benchmark Result ============\n" + table(
        {
            "Successful requests": successful,
            **({} if failed is None else {"Failed requests": failed}),
            "Request throughput (req/s)": "6.25",
            "Output token throughput (tok/s)": "812.50",
            "Peak output token throughput (tok/s)": "999.00",
            "Total Token throughput (tok/s)": "4000.00",
            "Mean TTFT (ms)": "90.25",
            "P99 TTFT (ms)": "140.00",
        }
    )


def bar(total, title=""):
    return f"\r{title}  0%|   | 0/{total} [00:00<?, ?it/s]\r{title}100%|███| {total}/{total} [00:32<00:00,  6.25it/s]\n"


def test_vllm():
    more = {"Median TPOT (ms)": "11.50", "P50 TPOT (ms)": "11.50", "P99.9 E2EL (ms)": "2500.00"}
    assert values("vllm", serving(failed=0) + table(more)) == {
        "successful_requests": 200,
        "request_throughput": 6.25,
        "output_throughput": 812.5,
        "total_throughput": 4000,
        "mean_ttft": 90.25,
        "p99_ttft": 140,
        "median_tpot": 11.5,
        "p999_e2e": 2500,
    }


def test_sglang():
    more = {"Input token throughput (tok/s)": "3187.50", "P90 E2E Latency (ms)": "900.00"}
    found = values("vllm", serving() + table(more | {"Mean ITL (ms)": "4.00", "Median ITL (ms)": "0.00"}))
    assert [found[name] for name in ("input_throughput", "p90_e2e", "mean_itl", "median_itl")] == [3187.5, 900, 4, 0]


@pytest.mark.parametrize("time", ["TPOT", "ITL"])
def test_answers_of_one_token_meet_no_limit_on_later_tokens(time):
    output = serving() + table({f"Mean {time} (ms)": "0.00", f"P99 {time} (ms)": "0.00"})
    assert values("vllm", output) == values("vllm", serving())
    assert read({"reader": "vllm", "metrics": {f"p99_{time.lower()}": {"max": "9ms"}}}, output).status == "no_metric"


@pytest.mark.parametrize(
    "output",
    [
        serving(199, failed=1),
        serving(0),
        serving() + table({"Total generated tokens": 0}),
        serving() + table({"Total generated tokens": 6400, "Total generated tokens (retokenized)": 0}),
        serving().replace("P99 TTFT", "Median TTFT").replace("140.00", "0.00"),
        ARGUMENTS + bar(200) + serving(20),
        bar(200) + ARGUMENTS + serving(2000),  # standard output is buffered, and standard error is not
        ARGUMENTS + serving(199),
        ARGUMENTS + bar(199, "Fetching files: ") + serving(199),
        ARGUMENTS + serving() + ARGUMENTS + serving(199),
        bar(100) + serving(100) + bar(200) + serving(100),
        "".join(f"0: {line}\n" for line in (ARGUMENTS + bar(200) + serving(199)).split("\n")),
    ],
)
def test_failed_requests(output):
    assert is_wrong("vllm", output)


@pytest.mark.parametrize(
    "output",
    [
        ARGUMENTS + serving(),
        ARGUMENTS + bar(5) + bar(200) + serving(),
        ARGUMENTS + bar(64) + serving(64),  # the dataset has set the number
        ARGUMENTS + bar(5) + serving(64, failed=0),
        bar(100) + serving(100) + bar(200) + serving(),
    ],
)
def test_no_failed_requests(output):
    assert values("vllm", output)["request_throughput"] == 6.25


def iteration(number, time, skipped=0, nan=0, loss="lm loss: 7.500000E+00 | ", norm="1.250"):
    return (
        f" [2025-01-01 10:00:00] iteration {number:8}/     100 | consumed samples: {number * 64:12} | "
        f"elapsed time per iteration (ms): {time:.1f} | throughput per GPU (TFLOP/s/GPU): {200000 / time:.1f} | "
        f"learning rate: 1.000000E-04 | global batch size:    64 | {loss}loss scale: 1.0 | grad norm: {norm} | "
        f"number of skipped iterations: {skipped:3} | number of nan iterations: {nan:3} |\n"
    )


def training(*times):
    return "".join(iteration(number, time) for number, time in enumerate(times, 1))


@pytest.mark.parametrize(
    "output",
    [
        training(9000, 4750, 500),
        training(9000, 4750, 490, 500, 2000),
        iteration(10, 1350) + iteration(20, 500),
        iteration(1, 9000) + iteration(10, 1350) + iteration(20, 500),
    ],
)
def test_megatron_leaves_out_the_warm_up(output):
    expected = {"iteration_time": 500, "tflops_per_gpu": 400, "loss": 7.5, "skipped_iterations": 0}
    assert values("megatron", output) == expected


@pytest.mark.parametrize("output", [training(9000), training(9000, 4750), iteration(10, 1350)])
def test_the_warm_up_alone_gives_no_time(output):
    found = outcome("megatron", output)
    assert found.status == "no_metric"
    assert not found.values.keys() & {"iteration_time", "tflops_per_gpu"}


def test_megatron_deepspeed():
    line = (
        "[default3]: iteration {}/ 90 | elapsed time per iteration (s): 2.50 | samples per second: 25.600 | "
        "tokens per gpu per second (tgs): 6553.600 | TFLOPs: 120.25 |\n"
    )
    assert values("megatron", line.format(10) + line.format(20)) == {
        "iteration_time": 2500,
        "samples_per_second": 25.6,
        "tokens_per_second_per_gpu": 6553.6,
        "tflops_per_gpu": 120.25,
    }


def test_skipped_iterations_are_counted_and_not_timed():
    skipped = "".join(iteration(number, 100, skipped=1, loss="", norm="inf") for number in (4, 5))
    found = values("megatron", training(9000, 4750, 500) + skipped)
    assert (found["iteration_time"], found["skipped_iterations"]) == (500, 2)


@pytest.mark.parametrize(("totals", "expected"), [((0, 0, 0), 0), ((1, 2, 2), 2), ((0, 0, 1), 1)])
def test_deepspeed_keeps_its_own_total_of_skipped_steps(totals, expected):
    output = "".join(
        f"[INFO] [Rank 0] step={number}, skipped={total}, lr=[0.0001]\n{iteration(number, 500)}"
        for number, total in enumerate(totals, 1)
    )
    assert values("megatron", output)["skipped_iterations"] == expected


@pytest.mark.parametrize("unit", ["tokens/s/GPU", "Tok/s/GPU"])
def test_the_token_rates_of_forks(unit):
    output = training(9000, 4750, 500).replace("learning rate", f"tokens per GPU ({unit}): 3200.5 | learning rate")
    assert values("megatron", output)["tokens_per_second_per_gpu"] == 3200.5


@pytest.mark.parametrize(
    "fault", [{"nan": 1, "skipped": 1}, {"loss": "lm loss: NAN | "}, {"loss": ""}, {"norm": "nan"}, {"norm": "inf"}]
)
def test_training_that_is_not_finite(fault):
    assert is_wrong("megatron", training(9000, 4750, 500) + iteration(4, 500, **fault))


def summary(scenario, result, more=""):
    return (
        f"MLPerf Results Summary\nSUT name : mine\nScenario : {scenario}\nMode     : PerformanceOnly\n{result}\n"
        f"Result is : VALID\n  Min duration satisfied : Yes\n{more}\ntarget_latency (ns): 15000000\n"
    )


OFFLINE = summary("Offline", "Samples per second: 1250.5\nTokens per second: 1.5e+06")
EARLY = (
    "Early Stopping Result:\n * Processed at least 64 queries (900).\n"
    " * Early stopping {0}th percentile estimate: 2600000\n * Early stopping 99.9th percentile estimate: 9000000\n"
)
TOKENS = (
    "Mean latency (ns)               : 900000000\nMean First Token latency (ns)     : 80000000\n"
    "99.00 percentile first token latency (ns)   : 95000000\nMean Time to Output Token (ns)    : 7000000\n"
    "99.90 percentile time to output token (ns)   : 9000000\n"
)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (OFFLINE, {"samples_per_second": 1250.5, "tokens_per_second": 1.5e6}),
        (
            summary("Server", "Scheduled samples per second : 99.50", "Completed samples per second    : 98.25\n"),
            {"samples_per_second": 98.25, "scheduled_samples_per_second": 99.5},
        ),
        (
            summary("Server", "Completed tokens per second: 640.50", TOKENS),
            {"tokens_per_second": 640.5, "mean_latency": 900, "mean_ttft": 80, "p99_ttft": 95}
            | {"mean_tpot": 7, "p999_tpot": 9},
        ),
        (
            summary("SingleStream", "90th percentile latency (ns) : 2500000", EARLY.format(90))
            + "QPS w/ loadgen overhead         : 410.00\nQPS w/o loadgen overhead        : 420.00\n",
            {"p90_latency": 2.5, "early_stopping_latency": 2.6, "queries_per_second": 410},
        ),
        (
            summary("MultiStream", "99.0th percentile latency (ns) : 2500000", EARLY.format("99.0")),
            {"p99_latency": 2.5, "early_stopping_latency": 2.6},
        ),
    ],
)
def test_mlperf(output, expected):
    assert values("mlperf", output) == expected
    assert values("mlperf", "", {"mlperf_log_summary.txt": output}) == expected
    assert values("mlperf", output.replace("\n", " \n")) == expected


def test_a_time_that_loadgen_did_not_record_meets_no_limit():
    output = summary("Server", "Completed tokens per second: 640.50", TOKENS.replace("95000000", "0"))
    assert read({"reader": "mlperf", "metrics": {"p99_ttft": {"max": "2s"}}}, output).status == "no_metric"


@pytest.mark.parametrize(
    "output",
    [
        OFFLINE.replace("VALID", "INVALID"),
        OFFLINE.partition("Result is")[0],
        f"{OFFLINE}2 ERRORS encountered. See detailed log.\n",
        OFFLINE + summary("Server", "Completed samples per second    : 98.25"),
        summary("Multi Stream", "Samples per query : 8", "Mean latency (ns)               : 900\n"),
    ],
)
def test_mlperf_without_a_valid_result(output):
    assert is_wrong("mlperf", output)
    assert is_wrong("mlperf", "", {"mlperf_log_summary.txt": output})
