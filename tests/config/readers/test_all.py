"""What holds for every reader, and what they make of other projects' real output."""

import pytest
import yaml

from clusterbench.config.readers.merging import readers
from tests.config.readers.checks import outcome, values
from tests.lab import ROOT
from tests.run_results.metrics.saved_output import read

HIGHER, LOWER = "higher", "lower"
STATISTICS = ("mean", "median", "p90", "p95", "p99", "p999")
METRICS = {
    "stream": {"bandwidth": ("MB/s", HIGHER)},
    "babelstream": {"bandwidth": ("MB/s", HIGHER)},
    "hpl": {"gflops": ("GFLOP/s", HIGHER)},
    "hpcg": {"gflops": ("GFLOP/s", HIGHER)},
    "osu": {"latency": ("us", LOWER), "bandwidth": ("MB/s", HIGHER), "message_rate": ("messages/s", HIGHER)},
    "imb": {
        "latency": ("us", LOWER), "bandwidth": ("MB/s", HIGHER),
        "overall_time": ("us", LOWER), "non_aggregate_latency": ("us", LOWER),
    },
    "nccl": {
        "bandwidth": ("GB/s", HIGHER), "latency": ("us", LOWER),
        "algorithm_bandwidth": ("GB/s", None), "mean_bandwidth": ("GB/s", None),
    },
    "perftest": {
        "bandwidth": ("MiB/s", HIGHER), "message_rate": ("Mpps", None),
        "latency": ("us", LOWER), "mean_latency": ("us", None), "p99_latency": ("us", None),
    },
    "ior": {"bandwidth": ("MiB/s", HIGHER), "iops": ("IOPS", None)},
    "mdtest": {"rate": ("ops/s", HIGHER), "tree_rate": ("ops/s", None)},
    "fio": {"bandwidth": ("MiB/s", HIGHER), "iops": ("IOPS", HIGHER), "latency": ("us", LOWER)},
    "iperf3": {
        "bandwidth": ("Gbit/s", HIGHER), "reverse_bandwidth": ("Gbit/s", HIGHER),
        "retransmits": (None, None), "jitter": ("ms", None), "loss": ("%", None),
    },
    "gromacs": {"ns_per_day": ("ns/day", HIGHER)},
    "lammps": {
        "loop_time": ("s", LOWER), "timesteps_per_second": ("timesteps/s", HIGHER), "ns_per_day": ("ns/day", HIGHER),
    },
    "google-benchmark": {"real_time": ("ns", LOWER), "cpu_time": ("ns", None)},
    "pytest-benchmark": {"time": ("us", LOWER), "mean_time": ("us", None)},
    "hyperfine": {"time": ("s", LOWER)},
    "vllm": {
        "request_throughput": ("req/s", HIGHER), "goodput": ("req/s", HIGHER), "successful_requests": (None, None),
        **{f"{kind}_throughput": ("tokens/s", HIGHER) for kind in ("output", "input", "total")},
        **{f"{each}_{time}": ("ms", LOWER) for each in STATISTICS for time in ("ttft", "tpot", "itl", "e2e")},
    },
    "megatron": {
        "iteration_time": ("ms", LOWER), "tflops_per_gpu": ("TFLOP/s", HIGHER),
        "samples_per_second": ("samples/s", HIGHER), "tokens_per_second_per_gpu": ("tokens/s", HIGHER),
        "loss": (None, None), "skipped_iterations": (None, None),
    },
    "mlperf": {
        "samples_per_second": ("samples/s", HIGHER), "scheduled_samples_per_second": ("samples/s", None),
        "queries_per_second": ("queries/s", HIGHER), "tokens_per_second": ("tokens/s", HIGHER),
        "early_stopping_latency": ("ms", LOWER),
        **{f"{each}_{time}": ("ms", LOWER) for each in STATISTICS for time in ("latency", "ttft", "tpot")},
    },
    "nvbandwidth": {
        "bandwidth": ("GB/s", HIGHER), "min_bandwidth": ("GB/s", HIGHER), "sum_bandwidth": ("GB/s", HIGHER),
        "latency": ("ns", LOWER), "max_latency": ("ns", LOWER),
    },
    "wrk": {
        "request_throughput": ("req/s", HIGHER), "bandwidth": ("MiB/s", None), "max_latency": ("ms", None),
        **{f"{each}_latency": ("ms", LOWER) for each in ("mean", "median", "p75", "p90", "p99", "p999", "p9999")},
    },
}  # fmt: skip


@pytest.mark.parametrize("name", readers())
def test_a_reader_has_its_units_and_directions_and_is_in_the_manual(name):
    text = readers()[name].read_text()
    metrics = yaml.safe_load(text)["metrics"]
    assert text.startswith("# ")
    assert {metric: (rule.get("unit"), rule.get("better")) for metric, rule in metrics.items()} == METRICS[name]
    row = next(line for line in (ROOT / "docs/readers.md").read_text().splitlines() if line.startswith(f"| `{name}` "))
    row += "".join(row.replace("`STAT_", f"`{each}_") for each in STATISTICS)
    assert all(f"`{metric}`" in row for metric in metrics)


@pytest.mark.parametrize("name", readers())
@pytest.mark.parametrize(
    "output", ["", "usage: x [options]\n8 12.5\n", '{"results": [], "jobs": [], "end": {}}\n[1]\n']
)
def test_foreign_output_gives_no_number(name, output):
    found = outcome(name, output)
    assert found.status != "ok"
    assert not found.values


@pytest.mark.parametrize(
    ("name", "file", "count", "key", "value"),
    [
        ("stream", "stream.txt", 4, ("bandwidth", "Triad"), 105256),
        ("hpl", "hpl.txt", 1, "gflops", 8126.1),
        ("hpcg", "hpcg.txt", 1, "gflops", 202.6),
        ("osu", "osu_bw.txt", 2, ("bandwidth", "8"), 1.19),
        ("imb", "imb_pingpong.txt", 4, ("latency", "Multi-PingPong", "2", "2048"), 66.4),
        ("nccl", "nccl_allreduce.txt", 34, ("latency", "8388608"), 14868),
        ("perftest", "ib_write_bw.txt", 46, ("bandwidth", "8192"), 12782.56),
        ("fio", "fio_json.json", 15, ("latency", "sequential_write", "write"), 478737),
        ("google-benchmark", "gbench.json", 4, ("real_time", "fib_20"), 27455.600415007055),
        ("pytest-benchmark", "pytest_benchmark.json", 8, ("time", "test_fib_20"), 3471.104),
        ("vllm", "vllm.txt", 7, "p99_ttft", 12666.73),
        ("wrk", "wrk2.txt", 10, "median_latency", 0.05331),
    ],
)
def test_real_output(test_data, name, file, count, key, value):
    found = values(name, (test_data / "outputs" / file).read_text())
    assert len(found) == count
    assert found[key].expected == pytest.approx(value, rel=1e-5)


def test_a_config_may_ask_for_another_unit():
    output = " #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n 8 1000 2048.00 1024.00 1.0\n"
    found = read({"reader": "perftest", "metrics": {"bandwidth": {"unit": "GB/s"}}}, output)
    assert found.values["bandwidth", "8"] == 1.073741824
