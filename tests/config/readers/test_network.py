"""The readers of MPI, GPU collective and network benchmarks."""

import json

import pytest

from tests.config.readers.checks import is_wrong, outcome, values

OSU_LATENCY = "# OSU MPI Latency Test v5.9\n# Size          Latency (us)\n0          1.50\n8          1.75\n"
OSU_BANDWIDTH = "# OSU MPI Bandwidth Test v7.4\n# Datatype: MPI_CHAR.\n# Size      Bandwidth (MB/s)\n8        40.25\n"
OSU_BARRIER = "\n# OSU MPI Barrier Latency Test v5.7\n# Avg Latency(us)\n             2.25\n"


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("# Size          Latency (us)\n8      1.75", {("latency", "8"): 1.75}),
        ("# Size       Avg Latency(us)        Validation\n8      1.75      Pass", {("latency", "8"): 1.75}),
        (
            "# Size   Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations\n8   1.75   1.00   3.00   1000",
            {("latency", "8"): 1.75},
        ),
        (
            "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n"
            "# Size   Overall(us)   Compute(us)   Pure Comm.(us)        Overlap(%)\n8  9.50  5.00  4.75  5.26",
            {("latency", "8"): 9.5},
        ),
        (
            "# Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations\n   2.25  2.00  2.50  1000",
            {"latency": 2.25},
        ),
        ("\n       Overall(us)       Compute(us)\n     12.25     9.00", {"latency": 12.25}),
        ("# Size      Bandwidth (MB/s)        Validation\n8     40.25     Pass", {("bandwidth", "8"): 40.25}),
        ("# Size     Bi-Bandwidth (MB/s)\n8     40.25", {("bandwidth", "8"): 40.25}),
        (
            "# [ pairs: 2 ] [ window size: 64 ]\n# Size        MB/s        Messages/s\n8     40.00     5000000.25",
            {("bandwidth", "8"): 40, ("message_rate", "8"): 5000000.25},
        ),
    ],
)
def test_osu(table, expected):
    assert values("osu", f"# OSU MPI Some Test v7.4\n{table}\n") == expected


def test_several_osu_tests_in_one_output_stay_apart():
    assert values("osu", OSU_LATENCY + OSU_BANDWIDTH + OSU_BARRIER) == {
        ("latency", "MPI Latency", "0"): 1.5,
        ("latency", "MPI Latency", "8"): 1.75,
        ("latency", "MPI Barrier Latency", ""): 2.25,
        ("bandwidth", "MPI Bandwidth", "8"): 40.25,
    }


def test_osu_validation():
    assert is_wrong("osu", f"{OSU_LATENCY}16      1.80      Fail\n")


def imb(name, processes, *lines, mode=""):
    rule = f"#{'-' * 40}\n"
    heading = (
        f"\n{rule}# Benchmarking {name} \n# #processes = {processes} \n# ( 2 additional processes waiting)\n{rule}"
    )
    return heading + (mode and f"#\n#    MODE: {mode} \n#\n") + "".join(f"       {line}\n" for line in lines)


TIMES = "#repetitions  t_min[usec]  t_max[usec]  t_avg[usec]"


@pytest.mark.parametrize(("title", "defects"), [("", ""), ("      defects", "   0.00")])
def test_imb_with_several_benchmarks_and_process_counts(title, defects):
    output = (
        imb("PingPong", 2, f"#bytes #repetitions      t[usec]   Mbytes/sec{title}", f"8  1000  2.00  4.00{defects}")
        + imb("Allreduce", 2, f"#bytes {TIMES}{title}", f"8  1000  1.00  3.00  2.50{defects}")
        + imb("Allreduce", 4, f"#bytes {TIMES}{title}", f"8  1000  2.00  6.00  4.50{defects}")
        + imb("Sendrecv", 4, f"#bytes {TIMES}   Mbytes/sec{title}", f"8  1000  1.00  2.00  1.50  8.00{defects}")
        + imb(
            "Uniband", 4, f"#bytes #repetitions   Mbytes/sec      Msg/sec{title}", f"8  1000  16.00  2000000{defects}"
        )
        + imb("Barrier", 4, TIMES, "1000  5.00  7.00  6.00")
        + imb("Ibcast", 4, "#bytes #repetitions t_ovrl[usec] t_pure[usec]  t_CPU[usec]", "8  1000  9.00  4.00  5.00")
    )
    assert values("imb", output) == {
        ("latency", "PingPong", "2", "8"): 2,
        ("latency", "Allreduce", "2", "8"): 2.5,
        ("latency", "Allreduce", "4", "8"): 4.5,
        ("latency", "Sendrecv", "4", "8"): 1.5,
        ("latency", "Barrier", "4", ""): 6,
        ("bandwidth", "PingPong", "2", "8"): 4,
        ("bandwidth", "Sendrecv", "4", "8"): 8,
        ("bandwidth", "Uniband", "4", "8"): 16,
        ("overall_time", "Ibcast", "4", "8"): 9,
    }


def test_imb_keeps_the_modes_of_one_sided_benchmarks_apart():
    heading = "#bytes #repetitions      t[usec]   Mbytes/sec"
    output = imb("Unidir_Put", 2, heading, "8  100  4.00  2.00", mode="NON-AGGREGATE")
    output += imb("Unidir_Put", 2, heading, "8  1000  1.00  8.00", mode="AGGREGATE")
    row = ("Unidir_Put", "2", "8")
    assert values("imb", output) == {("latency", *row): 1, ("bandwidth", *row): 8, ("non_aggregate_latency", *row): 4}


def test_imb_defects():
    assert is_wrong(
        "imb", imb("Bcast", 2, f"#bytes {TIMES}  defects", "4 9 1.00 1.00 1.00 0.00", "8 9 1.0 1.0 1.0 0.25")
    )


NCCL_END = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 105.5 \n"


@pytest.mark.parametrize(
    "row",
    [
        "  1048576   262144   float   sum   -1   14868   60.25  105.50      0    14000   61.00  106.00      0",
        "  1048576   262144   float    none       0  14868.0   60.25  105.50    N/A    14000   61.00  106.00    N/A",
        "  1048576   262144   float     sum    14868   60.25  105.50  5e-07    14000   61.00  106.00  1e+00",
        "  1048576   262144   float       0    14868   60.25  105.50  0e+00    14000   61.00  106.00  0e+00",
        "  1048576   262144   int8     14868   60.25  105.50  0e+00    14000   61.00  106.00  0e+00",
        "[1,0]<stdout>:  1048576  262144  bfloat16  sum  -1  14868  60.25  105.50  0  14000  61.00  106.00  0",
        " 0:  1048576  262144  float  sum  -1  14868  60.25  105.50  0  14000  61.00  106.00  0",
        " 1048576 262144 float sum -1n1:7:7 [0] NCCL INFO Launch\n  14868  60.25  105.50  0  14000  61.0  106.0  0",
    ],
)
def test_nccl(row):
    empty = "   0   0   float   none   -1   3.10   0.00   0.00   0   3.00   0.00   0.00   0\n"
    assert values("nccl", f"{empty}{empty}{row}\n{NCCL_END}") == {
        ("bandwidth", "1048576"): 105.5,
        ("latency", "1048576"): 14868,
        ("algorithm_bandwidth", "1048576"): 60.25,
        "mean_bandwidth": 105.5,
    }


def test_nccl_bandwidths_without_decimals():
    found = values("nccl", f"  8  2  float  sum  -1  9.50  10240  17920  0  9.25  10300  18025  0\n{NCCL_END}")
    assert [found[name, "8"] for name in ("latency", "algorithm_bandwidth", "bandwidth")] == [9.5, 10240, 17920]


@pytest.mark.parametrize("bandwidths", ["0.01   0.02", "10240  17920"])
def test_nccl_wrong_values(bandwidths):
    row = f"  8   2   float   sum   -1   9.50   {bandwidths}   {{}}   9.25   {bandwidths}   {{}}\n"
    assert is_wrong("nccl", row.format(0, 0) + NCCL_END.replace("0 OK", "2 FAILED"))
    assert is_wrong("nccl", row.format(2, 0) + NCCL_END)
    assert is_wrong("nccl", row.format(0, 2) + NCCL_END)


RDMA_BANDWIDTH = """ #bytes     #iterations    BW peak[{0}]    BW average[{0}]   MsgRate[Mpps]
Conflicting CPU frequency values detected: 2200.000000 != 1200.000000. CPU Frequency is not max.
 65536      5000             99.00            96.00\t\t   0.183105
"""
RDMA_LATENCY = (
    " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]"
    "   99% percentile[usec]   99.9% percentile[usec] \n"
    " 2       1000       1.10           6.00         1.25     \t       1.30        \t0.05   \t\t1.50    \t\t6.00   \n"
)


@pytest.mark.parametrize(("unit", "bandwidth"), [("MB/sec", 96), ("MiB/sec", 96), ("Gb/sec", 12e9 / 2**20)])
def test_perftest(unit, bandwidth):
    assert values("perftest", RDMA_BANDWIDTH.format(unit) * 2 + RDMA_LATENCY) == {
        ("bandwidth", "65536"): bandwidth,
        ("message_rate", "65536"): 0.183105,
        ("latency", "2"): 1.25,
        ("mean_latency", "2"): 1.3,
        ("p99_latency", "2"): 1.5,
    }


@pytest.mark.parametrize(
    "output",
    [
        " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]\n 2    1000    1.10    6.00    1.25\n",
        " #bytes        #iterations       t_avg[usec]    tps average\n 2       4000000       1.25       400000.00\n",
    ],
)
def test_perftest_latency_of_old_versions_and_timed_runs(output):
    assert values("perftest", output) == {("latency", "2"): 1.25}
    assert is_wrong("perftest", f"{output} Completion with error at client\n")


def test_perftest_cycles_are_no_microseconds():
    assert outcome("perftest", RDMA_LATENCY.replace("usec", "cycles")).status == "no_metric"


def iperf(*rows):
    lines = [f"{stream}   0.00-10.00  sec  1.10 GBytes  {rest}\n" for stream, rest in rows]
    return f"[  5]   0.00-1.00   sec   100 MBytes   839 Mbits/sec    7    222 KBytes\n- - - - -\n{''.join(lines)}"


def tcp(stream, rate):
    return (stream, "9.99 Gbits/sec   20             sender"), (stream, f"{rate}                  receiver")


UDP = "900 Mbits/sec  0.125 ms  15/1000 (1.5%)"
LOSSY = {"bandwidth": 0.9, "jitter": 0.125, "loss": 1.5}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (iperf(*tcp("[  5]", "941 Mbits/sec")), {"bandwidth": 0.941, "retransmits": 20}),
        (iperf(*tcp("[  5]", "128 MBytes/sec")), {"bandwidth": 1.073741824, "retransmits": 20}),
        (iperf(*tcp("[  5]", "941000 Kbits/sec")), {"bandwidth": 0.941, "retransmits": 20}),
        (
            iperf(*tcp("[  5]", "1.00 Gbits/sec"), *tcp("[  7]", "2.00 Gbits/sec"), *tcp("[SUM]", "3.00 Gbits/sec")),
            {"bandwidth": 3, "retransmits": 20},
        ),
        (
            iperf(*tcp("[  5][TX-C]", "1.00 Gbits/sec"), *tcp("[  7][RX-C]", "2.00 Gbits/sec")),
            {"bandwidth": 1, "reverse_bandwidth": 2, "retransmits": 20},
        ),
        (
            iperf(*tcp("[  5]", "1.00 Gbits/sec")) + "\nServer output:\n" + iperf(*tcp("[  5]", "2.00 Gbits/sec")),
            {"bandwidth": 1, "retransmits": 20},
        ),
        (iperf(("[  5]", "999 Mbits/sec  0.000 ms  0/1000 (0%)  sender"), ("[  5]", f"{UDP}  receiver")), LOSSY),
        (iperf(("[  4]", f"{UDP}  ")) + "[  4] Sent 1000 datagrams\n", LOSSY),
    ],
)
def test_iperf3_text(output, expected):
    assert values("iperf3", output) == expected


TCP_END = {"sum_sent": {"bits_per_second": 9.5e9, "retransmits": 0}, "sum_received": {"bits_per_second": 9.25e9}}


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([{"end": TCP_END}], {"bandwidth": 9.25, "retransmits": 0}),
        (
            [{"end": TCP_END | {"sum_received_bidir_reverse": {"bits_per_second": 2e9}}}],
            {"bandwidth": 9.25, "reverse_bandwidth": 2, "retransmits": 0},
        ),
        ([{"end": {"sum": {"bits_per_second": 9e8, "jitter_ms": 0.125, "lost_percent": 1.5}}}], LOSSY),
        (
            [{"event": "interval", "data": {"sum": {"bits_per_second": 1}}}, {"event": "end", "data": TCP_END}],
            {"bandwidth": 9.25, "retransmits": 0},
        ),
    ],
)
def test_iperf3_json(documents, expected):
    assert values("iperf3", "\n".join(map(json.dumps, documents))) == expected


def test_iperf3_errors():
    assert is_wrong("iperf3", '{\n\t"end":\t{},\n\t"error":\t"unable to connect to server"\n}\n')
    assert is_wrong("iperf3", iperf(*tcp("[  5]", "0.00 bits/sec")) + "iperf3: interrupt - the client has terminated\n")
