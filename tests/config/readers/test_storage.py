"""The readers of file system benchmarks."""

import json

import pytest

from tests.config.readers.checks import is_wrong, only, values

IOR_RATES = "Max(MiB)   Min(MiB)  Mean(MiB)     StdDev"
IOR_HEADING = (
    f"Operation   {IOR_RATES}   Max(OPs)   Min(OPs)  Mean(OPs)     StdDev    Mean(s) Stonewall(s) Test# #Tasks\n"
)
IOR_ROW = "{}   300.00   100.00   {}   81.65   1200.00   400.00   800.00   326.60   0.50000   NA   {}   4   POSIX  0\n"
IOR_RESULTS = """access    bw(MiB/s)  IOPS       Latency(s)  block(KiB) xfer(KiB)  open(s)    iter
write     300.00     1200.00    0.000833    1024.00    256.00     0.000014   0
Max Write: 300.00 MiB/sec (314.57 MB/sec)

"""
IOR_WRITE = {("bandwidth", "write"): 200, ("iops", "write"): 800}


def test_ior():
    table = IOR_HEADING + IOR_ROW.format("write", "200.00", 0) + IOR_ROW.format("read", "250.00", 0)
    output = f"{IOR_RESULTS}{table}\nSummary of all tests:\n{table}Finished            : Mon Jan  1 00:00:00 2024\n"
    assert values("ior", output) == IOR_WRITE | {("bandwidth", "read"): 250, ("iops", "read"): 800}
    assert is_wrong("ior", f"WARNING: Incorrect data on read (3 errors found).\n{output}")


def test_ior_3_0_has_no_operation_rates():
    output = f"""
        Summary of all tests:
        Operation   {IOR_RATES}    Mean(s) Test# #Tasks
        write         300.00     100.00     200.00      81.65    0.50000 0 4
    """
    assert values("ior", output) == {("bandwidth", "write"): 200}


def test_ior_2():
    output = """
        Operation  Max (MiB)  Min (MiB)  Mean (MiB)   Std Dev  Max (OPs)  Min (OPs)  Mean (OPs)   Std Dev  Mean (s)
        ---------  ---------  ---------  ----------   -------  ---------  ---------  ----------   -------  --------
        write         300.00     100.00      200.00     81.65    1200.00     400.00      800.00    326.60   0.50000
    """
    assert values("ior", output) == IOR_WRITE


def test_ior_json_and_csv():
    summary = [{"operation": "write", "TestID": 0, "bwMaxMIB": 300, "bwMeanMIB": 200, "OPsMean": 800}]
    assert values("ior", json.dumps({"summary": summary}, indent=2)) == IOR_WRITE
    assert values("ior", "access,bw(MiB/s),IOPS,Latency,iter\nwrite,200.0000,800.0000,0.0012,0\n") == IOR_WRITE


def test_the_tests_of_an_ior_script_stay_apart():
    rows = IOR_ROW.format("write", "200.00", 0) + IOR_ROW.format("write", "250.00", 1)
    summary = [{"operation": "write", "TestID": test, "bwMeanMIB": 200 + 50 * test, "OPsMean": 800} for test in (0, 1)]
    for output in (f"Summary of all tests:\n{IOR_HEADING}{rows}", json.dumps({"summary": summary})):
        found = values("ior", output)
        assert only("bandwidth", found) == {("write", "0"): 200, ("write", "1"): 250}
        assert only("iops", found) == {("write", "0"): 800, ("write", "1"): 800}


@pytest.mark.parametrize(
    ("title", "colon"), [("SUMMARY:", ":"), ("SUMMARY rate:", ":"), ("SUMMARY rate (in ops/sec):", "")]
)
def test_mdtest(title, colon):
    output = f"""
        {title} (of 3 iterations)
           Operation                      Max            Min           Mean        Std Dev
           ---------                      ---            ---           ----        -------
           Directory creation{colon}       3000.000       1000.000       2000.500        816.497
           File stat         {colon}       9000.000       7000.000       8000.000          0.000
           File read         {colon}          0.000          0.000          0.000          0.000
           Tree removal      {colon}         30.000         10.000         20.000          8.165

        SUMMARY time: (of 3 iterations)
           File stat         {colon}          0.300          0.100          0.200          0.082
    """
    assert values("mdtest", output) == {
        ("rate", "Directory creation"): 2000.5,
        ("rate", "File stat"): 8000,
        ("tree_rate", "Tree removal"): 20,
    }
    assert is_wrong("mdtest", f"{output}    ERROR: verifying the data on read (2 errors)!\n")
    for operation in ("create", "mknode", "verify write (read/back)"):
        assert is_wrong("mdtest", f"        WARNING: unable to {operation} file out/file.mdtest.0.7\n{output}")


def job(name, *lines, group=0, error=0):
    return f"{name}: (groupid={group}, jobs=1): err={error:2}: pid=7: Mon Jan  1 00:00:00 2024\n" + "".join(lines)


def latencies(unit, mean):
    return "".join(
        f"    {kind:>4} ({unit}): min=1, max=900, avg={average}, stdev= 1.00\n"
        for kind, average in (("slat", " 1.00"), ("clat", " 2.00"), ("lat", mean))
    )


READ = "  read: IOPS=12.5k, BW=48.8MiB/s (51.2MB/s)(1024MiB/20972msec)\n" + latencies("nsec", "7500.00")
STATUS = "\nRun status group 0 (all jobs):\n   READ: bw=99.9MiB/s (105MB/s), io=1024MiB (1074MB), run=1-1msec\n"


@pytest.mark.parametrize(
    ("line", "operation", "bandwidth", "iops"),
    [
        ("read: IOPS=12.5k, BW=48.8MiB/s (51.2MB/s)(1024MiB/20972msec)", "read", 48.8, 12500),
        ("write: IOPS=1792, BW=7168KiB/s (7340kB/s)(70.0MiB/10001msec); 0 zone resets", "write", 7, 1792),
        ("trim: IOPS=1049k, BW=4.00GiB/s (4295MB/s)(40.0GiB/10001msec)", "trim", 4096, 1049000),
        ("mixed: IOPS=6826, BW=28.0MB/s (26.7MiB/s)(2097kB/75msec)", "mixed", 26.7, 6826),
        ("read : io=1024.0MB, bw=61440KB/s, iops=15360, runt= 17061msec", "read", 60, 15360),
        ("write: io=10240MB, bw=1200.5MB/s, iops=307K , runt=  8530msec", "write", 1200.5, 307000),
        ("write: io=5120.0KB, bw=524288 B/s, iops=128 , runt= 10000msec", "write", 0.5, 128),
    ],
)
def test_fio_text(line, operation, bandwidth, iops):
    assert values("fio", job("a", f"  {line}\n", latencies("msec", " 1.25")) + STATUS) == {
        ("bandwidth", "a", operation): bandwidth,
        ("iops", "a", operation): iops,
        ("latency", "a", operation): 1250,
    }


def test_fio_adds_up_clones_but_not_other_jobs():
    found = values("fio", job("a", READ) * 2 + job("b", READ, group=1) + STATUS)
    assert only("iops", found) == {("a", "read"): 25000, ("b", "read"): 12500}
    assert only("bandwidth", found) == {("a", "read"): 97.6, ("b", "read"): 48.8}
    assert only("latency", found) == {("a", "read"): 7.5, ("b", "read"): 7.5}


def report(latency, *groups, error=0):
    idle = {"io_bytes": 0, "bw": 0, "iops": 0, **{key: {"mean": 0.0} for key in latency}}
    write = {"io_bytes": 4096, "bw": 7168, "iops": 1792.5, **latency}
    jobs = [{"jobname": "a", "groupid": group, "error": error, "read": idle, "write": write} for group in groups]
    return json.dumps({"fio version": "fio-3.33", "jobs": jobs}, indent=2, separators=(",", " : ")) + "\n"


NANOSECONDS = {"lat_ns": {"mean": 2500.0}}


@pytest.mark.parametrize("latency", [NANOSECONDS, {"lat": {"mean": 2.5}}])
def test_fio_json(latency):
    expected = {("bandwidth", "a", "write"): 14, ("iops", "a", "write"): 3585, ("latency", "a", "write"): 2.5}
    assert values("fio", f"note: both iodepth >= 1 and a synchronous engine\n{report(latency, 0, 0)}") == expected
    assert values("fio", "", {"out.json": report(latency, 0, 0)}) == expected


@pytest.mark.parametrize(
    "output",
    [
        job("a", READ, error=84),
        report(NANOSECONDS, 0, error=5),
        (job("a", READ) + STATUS) * 2,
        report(NANOSECONDS, 0) * 2,
        job("a", READ) + job("a", READ, group=1),
        report(NANOSECONDS, 0, 1),
    ],
)
def test_fio_refuses_errors_and_reports_that_must_not_be_added_up(output):
    assert is_wrong("fio", output)
