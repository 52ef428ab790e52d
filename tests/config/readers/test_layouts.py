"""Every reader, on output that has a prefix on each line, that is printed several times, or that it must refuse."""

import json
import re

import pytest

from clusterbench.config.readers.merging import readers
from tests.config.readers import test_compute as compute
from tests.config.readers import test_harnesses as harnesses
from tests.config.readers import test_learning as learning
from tests.config.readers import test_network as network
from tests.config.readers import test_nvbandwidth as nvbandwidth
from tests.config.readers import test_storage as storage
from tests.config.readers import test_wrk as wrk
from tests.config.readers.checks import is_wrong, only, outcome, values
from tests.run_results.metrics.saved_output import read

MXP = """ ||Ax-b||_oo / (EPS * N) =    1.0E-04 ...... PASSED

   N = 4096, NB = 512, NPROW = 2, NPCOL = 1, SLOPPY-TYPE = 2
      GFLOPS = 1.2500e+05, per GPU =   62500.00
   LU GFLOPS = 3.0000e+05, per GPU =  150000.00
"""
NCCL_ROW = "  1024   256   float   sum   -1   14.5   60.25  105.50   0   14.0   61.00  106.00   0\n"
MDTEST = "SUMMARY rate: (of 3 iterations)\n   File stat  :  9000.000  7000.000  8000.000  0.000\n"
IOR = f"Summary of all tests:\n{storage.IOR_HEADING}{storage.IOR_ROW.format('write', '200.00', 0)}\n"
# A reader, a good output, and a number in it that a metric reads.
SAMPLES = [
    ("stream", compute.STREAM, "12000.5"),
    ("babelstream", compute.BABEL.format("MBytes/sec"), "1000.000"),
    ("hpl", compute.solve(compute.SMALL) + compute.solve(compute.LARGE), "1.3363"),
    ("hpl", MXP, "1.2500"),
    ("hpcg", compute.HPCG, "7.25"),
    ("gromacs", "        (ns/day)    (hour/ns)\nPerformance:       49.684        0.483\n", "49.684"),
    ("osu", network.OSU_LATENCY, "1.75"),
    ("osu", network.OSU_LATENCY + network.OSU_BANDWIDTH, "1.75"),
    ("imb", network.imb("Allreduce", 2, f"#bytes {network.TIMES}", "8  1000  1.00  3.00  2.50"), "2.50"),
    ("nccl", NCCL_ROW + network.NCCL_END, "105.5"),
    ("perftest", network.RDMA_LATENCY, "1.25"),
    ("iperf3", network.iperf(*network.tcp("[  5]", "941.0 Mbits/sec")), "941.0"),
    ("iperf3", json.dumps({"end": network.TCP_END}, indent=1) + "\n", "9250000000.0"),
    ("ior", IOR, "200.00"),
    ("mdtest", MDTEST, "8000.000"),
    ("google-benchmark", harnesses.google_console(("BM_a", 2.5, {})), "2.5"),
    ("pytest-benchmark", harnesses.PYTEST, "720.0000"),
    ("hyperfine", harnesses.hyperfine_text(("x", 0.25)), "250.0"),
    ("hyperfine", harnesses.hyperfine_json(("x", 0.25)) + "\n", "0.25"),
    ("vllm", learning.serving(), "812.50"),
    ("mlperf", learning.OFFLINE, "1250.5"),
    ("wrk", wrk.report(wrk.DISTRIBUTION), "2000.50"),
    # These do not give the median of several reports.
    ("megatron", learning.training(9000, 700, 500, 520), ""),
    ("nvbandwidth", nvbandwidth.PEERS + nvbandwidth.LATENCY, ""),
    ("lammps", compute.LAMMPS.format("54000.000 tau/day, 125.000 timesteps/s"), ""),
    ("fio", storage.job("4096", storage.READ) + storage.STATUS, ""),
    ("fio", storage.report(storage.NANOSECONDS, 0), ""),
]
REPEATABLE = [sample for sample in SAMPLES if sample[2]]
PREFIXES = [
    *("0: ", " 3: ", "[0] ", "[default0]:", "[1,0]<stdout>:", "[prterun-n1-77@1,0]<stdout>: ", "node01: ", "web-1  | "),
    *("Mon Jan  1 10:00:00 2024 ", "Mon Jan  1 10:00:00 2024[1,0]<stdout>:", "Jan 01 10:00:00 ", "[10:00:00.5] "),
    *("2024-01-01T10:00:00.123Z ", "2024-01-01 10:00:00,123 0: ", "1704103200 ", "1704103200.25 "),
]


def prefixed(prefix, output):
    return "".join(prefix + line for line in output.splitlines(keepends=True))


def found(name, output):
    result = read({"reader": name}, output)
    assert (result.status, result.messages) == ("ok", "")
    return result.values


def scaled(output, number, factor):
    return output.replace(number, f"{float(number) * factor:.4f}")


def test_every_reader_has_a_sample():
    assert {name for name, *_ in SAMPLES} == set(readers())


@pytest.mark.parametrize(("name", "output", "_"), SAMPLES, ids=[name for name, *_ in SAMPLES])
def test_a_prefix_on_each_line_changes_nothing(name, output, _):
    expected = found(name, output)
    for prefix in PREFIXES:
        assert found(name, prefixed(prefix, output)) == expected, prefix


@pytest.mark.parametrize(("name", "output", "number"), REPEATABLE, ids=[name for name, *_ in REPEATABLE])
def test_a_table_that_is_printed_several_times_gives_the_median(name, output, number):
    low, high = scaled(output, number, 0.5), scaled(output, number, 4)
    assert found(name, low) != (expected := found(name, output))
    assert found(name, low + output + high) == expected
    ranks = [prefixed(f"{rank}: ", text).splitlines(keepends=True) for rank, text in enumerate([high, output, low])]
    assert found(name, "".join(line for lines in zip(*ranks, strict=True) for line in lines)) == expected


@pytest.mark.parametrize("tag", ["[1,0]<stdout>:", "[0] "])
def test_a_line_that_is_printed_in_pieces_has_a_tag_on_each(tag):
    assert found("nccl", tag + NCCL_ROW.replace("-1", f"-1{tag}")) == found("nccl", NCCL_ROW)


def test_a_prefix_hides_no_error():
    assert is_wrong("lammps", prefixed("0: ", "Loop time of 1.5 on 4 procs for 50 steps\nERROR: Out of range atoms\n"))
    assert is_wrong("imb", prefixed("[0] ", "Error Bcast,size = 4,sample #0\n"))
    assert is_wrong("lammps", "ERROR: Out of range atoms\n", {"log.lammps": RUN})
    assert is_wrong("imb", "1: Error Bcast,size = 4,sample #0\n")


def test_a_configs_own_regex_sees_the_prefix():
    keys = {"reader": "stream", "metrics": {"own": r"^0: Copy: +(\S+)"}, "expect": "^0: "}
    assert read(keys, prefixed("0: ", compute.STREAM)).values["own"] == 12000.5


@pytest.mark.parametrize(
    ("name", "output", "metric", "expected"),
    [
        (
            "nccl",
            NCCL_ROW + NCCL_ROW.replace("float", "half").replace("14.5", "9.5"),
            "latency",
            {("1024", "float"): 14.5, ("1024", "half"): 9.5},
        ),
        (
            "mdtest",
            f"2 tasks, 20 files\n\n{MDTEST}4 tasks, 40 files\n\n{MDTEST.replace('8000', '8500')}",
            "rate",
            {("2", "File stat"): 8000, ("4", "File stat"): 8500},
        ),
        ("hyperfine", "\n".join(map(harnesses.hyperfine_json, [("a", 1), ("b", 2)])), "time", {"a": 1, "b": 2}),
        ("hyperfine", harnesses.hyperfine_text(("a", 1), ("a", 2)), "time", {"1": 1, "2": 2}),
        ("hpl", MXP + MXP.replace("4096", "8192").replace("1.25", "2.5"), "gflops", {"4096": 1.25e5, "8192": 2.5e5}),
        (
            "pytest-benchmark",
            json.dumps(
                {
                    "benchmarks": [
                        {"name": "t", "fullname": f"{n}::t", "stats": {"median": n, "mean": n}} for n in (1, 2)
                    ]
                }
            ),
            "time",
            {("t", "1::t"): 1e6, ("t", "2::t"): 2e6},
        ),
        (
            "pytest-benchmark",
            "".join(
                f"-- benchmark '{n}': 1 tests --\nName (time in us)  Median\n---\nt   {n}.0\n---\n\n" for n in "12"
            ),
            "time",
            {("1", "t"): 1, ("2", "t"): 2},
        ),
    ],
)
def test_rows_of_different_things_are_never_pooled(name, output, metric, expected):
    assert only(metric, values(name, output)) == expected


@pytest.mark.parametrize(
    ("name", "output", "cause"),
    [
        ("fio", "3;fio-3.33;a;0;0;1024;2048;512;500\n", "terse output"),
        ("fio", storage.report(storage.NANOSECONDS, 0)[:-20], "JSON in the output is cut short"),
        ("fio", storage.report(storage.NANOSECONDS, 0) * 2, "reported twice"),
        ("pytest-benchmark", "Name (time in us)  Mean\n---\ntest_a   1.0\n", "Median"),
        ("pytest-benchmark", "Name (time in us)  Median\n---\ntest_a   1.0\ntest_a   2.0\n", "test_a: two rows"),
        ("hpl", MXP.partition("\n")[2], "no residual check"),
        ("hpl", MXP.replace("PASSED", "FAILED"), "residual check failed"),
        ("stream", compute.STREAM.rpartition("Solution")[0], "did not say that its solution validates"),
        ("osu", f"{network.OSU_BANDWIDTH}# Datatype: MPI_INT.\n# Size  Bandwidth (MB/s)\n8  9.5\n", "two datatypes"),
        ("perftest", f" RDMA_Write Latency Test\n{network.RDMA_LATENCY} Send Latency Test\n", "two tests"),
        ("lammps", "ERROR: Unknown command: rnu\n", "the output has 'ERROR: Unknown command: rnu'"),
        *((name, "usage: x\n", "") for name in readers()),
    ],
)
def test_a_refusal_gives_its_cause_in_words(name, output, cause):
    result = outcome(name, output)
    assert result.status != "ok" and cause in result.messages
    assert not re.search(r"[\\^]|\(\?|valid JSON|matches|did not print it", result.messages)


LOOP = "Loop time of {} on 4 procs for 100 steps with 256 atoms\n\n"
RUN = LOOP.format(0.8) + "Performance: 54000.000 tau/day, 125.000 timesteps/s\n"
MINIMIZATION = LOOP.format(0.3) + "96.0% CPU use with 4 MPI tasks\n\nMinimization stats:\n"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (RUN + MINIMIZATION, {"loop_time": 0.8, "timesteps_per_second": 125}),
        (MINIMIZATION, {"loop_time": 0.3}),
        (RUN + LOOP.format(0.5), {"loop_time": 0.5}),  # as with `post no`
    ],
)
def test_all_that_lammps_gives_is_of_one_loop(output, expected):
    assert values("lammps", output) == expected


@pytest.mark.parametrize("layout", [harnesses.google_console, harnesses.google_csv])
@pytest.mark.parametrize("other", [["_mean", "_median", "_stddev"], ["", "", ""]])
def test_a_custom_statistic_of_google_benchmark_is_no_benchmark(layout, other):
    rows = [
        (f"BM_a_{kind}", 2.0 if kind == "median" else 7.0, {}) for kind in ("mean", "median", "stddev", "p50", "max")
    ]
    output = layout(*rows, *((f"BM_a_big{suffix}", 9.0, {}) for suffix in other))
    assert values("google-benchmark", output) == {
        ("real_time", "BM_a"): 2000,
        ("cpu_time", "BM_a"): 1000,
        ("real_time", "BM_a_big"): 9000,
        ("cpu_time", "BM_a_big"): 4500,
    }
