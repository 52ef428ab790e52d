"""The readers of memory, linear algebra and molecular dynamics benchmarks."""

import pytest

from tests.config.readers.checks import is_wrong, only, outcome, values

STREAM = """Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           12000.5     0.013400     0.013333     0.013500
Triad:          14000.0     0.017200     0.017143     0.017300
Solution Validates: avg error less than 1.000000e-13 on all three arrays
"""


@pytest.mark.parametrize("heading", ["Best Rate MB/s", "Rate (MB/s)"])
def test_stream(heading):
    found = values("stream", STREAM.replace("Best Rate MB/s", heading))
    assert found == {("bandwidth", "Copy"): 12000.5, ("bandwidth", "Triad"): 14000}


def test_stream_must_validate():
    assert is_wrong("stream", STREAM.replace("Solution Validates", "Failed Validation on array a[]"))
    assert is_wrong("stream", STREAM.rpartition("Solution")[0])


BABEL = """Init: 0.25 s (=3221.2 MBytes/sec)
Function    {}  Min (sec)   Max         Average
Copy        1000.000    0.00054     0.00060     0.00055
Dot         2000.000    0.00027     0.00030     0.00028
"""
BABEL_CSV = """phase,n_elements,sizeof,max_mbytes_per_sec,runtime
Init,1024,8,77.7,0.1
function,num_times,n_elements,sizeof,{},min_runtime,max_runtime,avg_runtime
Copy,100,1024,8,1000,0.00054,0.0006,0.00055
Dot,100,1024,8,2e+03,0.00027,0.0003,0.00028
"""


@pytest.mark.parametrize(
    ("output", "copy"),
    [
        (BABEL.format("MBytes/sec"), 1000),
        (BABEL.format("MiBytes/sec"), 1048.576),
        (BABEL.format("GB/s"), 1e6),
        (BABEL_CSV.format("max_mbytes_per_sec"), 1000),
        (BABEL_CSV.format("max_mibytes_per_sec"), 1048.576),
        (BABEL_CSV.format("max_GB_per_sec"), 1e6),
    ],
)
def test_babelstream(output, copy):
    assert only("bandwidth", values("babelstream", output)) == {"Copy": copy, "Dot": 2 * copy}
    assert is_wrong("babelstream", f"Validation failed on a[]. Average error 0.5\n{output}")


def test_babelstream_with_columns_that_touch():
    output = BABEL.format("MBytes/sec").replace("1000.000    ", "12345678.125")
    assert only("bandwidth", values("babelstream", output)) == {"Copy": 12345678.125, "Dot": 2000}


def test_babelstream_with_triad_only():
    output = "Running triad 100 times\nRuntime (seconds): 0.5\nBandwidth (GB/s):  161.061\n"
    assert values("babelstream", output) == {("bandwidth", "triad"): 161061}


def solve(row, verdict="PASSED"):
    return (
        f"T/V                N    NB     P     Q               Time                 Gflops\n{'-' * 80}\n{row}\n"
        f"||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   3.1e-03 ...... {verdict}\n"
    )


SMALL = "WR11C2R4        1000   128     1     2               0.05             1.3363e+01"
LARGE = "WR11C2R4        2000   128     1     2               0.25             2.1357e+01"


@pytest.mark.parametrize(
    ("output", "gflops"),
    [
        (solve(SMALL), 13.363),
        (solve("WC0            92160  1024     2     1        15.00       3.479e+04 ( 1.739e+04)"), 34790),
        (solve("WC15R2R32      45312   384     1     1      2.50      2.481e+04") + "Residual Check: PASSED\n", 24810),
    ],
)
def test_hpl_with_one_solve(output, gflops):
    assert values("hpl", output) == {"gflops": gflops}
    for file in ("HPL.out", "hpccoutf.txt"):
        assert values("hpl", "", {file: output}) == {"gflops": gflops}


def test_hpl_with_several_solves():
    assert only("gflops", values("hpl", solve(SMALL) + solve(LARGE))) == {
        ("WR11C2R4", "1000", "128", "1", "2"): 13.363,
        ("WR11C2R4", "2000", "128", "1", "2"): 21.357,
    }


@pytest.mark.parametrize(
    "output",
    [
        solve(SMALL, "FAILED") + solve(LARGE),
        f"{solve(SMALL)}{LARGE}\n",
        f"{solve(SMALL)}              1 tests skipped because of illegal input values.\n",
    ],
)
def test_hpl_needs_every_solve_to_pass(output):
    assert is_wrong("hpl", output)
    assert is_wrong("hpl", "", {"HPL.out": output})


HPCG = """GFLOP/s Summary::Raw Total=7.5
Final Summary::HPCG result is VALID with a GFLOP/s rating of=7.25
Final Summary::HPCG 2.4 rating for historical reasons is=7.4
"""


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("HPCG-Benchmark_3.1_2024-01-02_03-04-05.txt", HPCG),
        ("HPCG-Benchmark-3.0_2016.01.02.yaml", "  HPCG result is VALID with a GFLOP/s rating of: 7.25\n"),
        (None, HPCG),
        (None, "HPCG result is VALID with a GFLOP/s rating of 7.250000\n"),
    ],
)
def test_hpcg(file, text):
    assert values("hpcg", "" if file else text, {file: text} if file else {}) == {"gflops": 7.25}
    for text in ("Final Summary::HPCG result is=INVALID.\n", "  HPCG result is: INVALID.\n"):  # 3.1 and 3.0
        assert is_wrong("hpcg", "" if file else text, {file: text} if file else {})


def test_hpcg_from_nvidia():
    output = "total =  228.0 GF (1729.0 GB/s Effective)\nfinal =  200.5 GF (1500.0 GB/s Effective)   25.1 GF_per\n"
    assert values("hpcg", output) == {"gflops": 200.5}
    assert is_wrong("hpcg", f"{output}Final Summary::HPCG result is=INVALID.\n")


@pytest.mark.parametrize(
    "text",
    [
        "                 (ns/day)    (hour/ns)\nPerformance:       49.684        0.483\n",
        "         (ns/day)    (hour/ns)    (ms/step)  (Matom*steps/s)\nPerformance:   49.684   0.483   3.478   23.5\n",
        "         (Mnbf/s)   (GFlops)   (ns/day)  (hour/ns)\nPerformance:    310.2     16.1     49.684      0.483\n",
    ],
)
def test_gromacs(text):
    assert values("gromacs", text, {"md.log": text}) == {"ns_per_day": 49.684}
    assert values("gromacs", "", {"md.log": text}) == {"ns_per_day": 49.684}
    assert is_wrong("gromacs", text, {"md.log": "Step 10, time 0.02 (ps)  LINCS WARNING\n"})


LAMMPS = """Loop time of 0.5 on 4 procs for 50 steps with 256 atoms
Performance: 43200.000 tau/day, 100.000 timesteps/s
Loop time of 0.8 on 4 procs for 100 steps with 256 atoms
Performance: {}
Loop time of 2.795e-06 on 4 procs for 0 steps with 256 atoms
"""


@pytest.mark.parametrize(
    ("line", "more"),
    [
        ("54000.000 tau/day, 125.000 timesteps/s", {}),
        ("10.800 ns/day, 2.222 hours/ns, 125.000 timesteps/s, 32.000 katom-step/s", {"ns_per_day": 10.8}),
    ],
)
def test_lammps_gives_the_last_run(line, more):
    text, expected = LAMMPS.format(line), {"loop_time": 0.8, "timesteps_per_second": 125, **more}
    assert values("lammps", text) == values("lammps", "", {"log.lammps": text}) == expected
    assert is_wrong("lammps", f"{text}ERROR: Lost atoms: original 256 current 0 (src/thermo.cpp:439)\n")


def test_an_old_lammps_prints_only_the_loop_time():
    output = "Loop time of 2.25 on 8 procs (4 MPI x 2 OpenMP) for 100 steps with 32000 atoms\n"
    assert values("lammps", output) == {"loop_time": 2.25}


def test_a_rate_that_is_no_number_is_not_read():
    assert outcome("stream", STREAM.replace("12000.5", "inf")).status == "no_metric"
