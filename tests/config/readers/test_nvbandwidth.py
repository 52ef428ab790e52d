"""The reader of nvbandwidth."""

import json

import pytest

from tests.config.readers.checks import is_wrong, only, outcome, values

RATE = "memcpy CE GPU(row) <-> GPU(column) {}bandwidth (GB/s)"
TIME = "Device to Device Latency SM GPU(row) <-> GPU(column) (ns)"


def matrix(name, forth, back, title="", diagonal="N/A"):
    return (
        f"{title or RATE.format('')}\n           0         1\n"
        f" 0{diagonal:>10}{forth:10.2f}\n 1{back:10.2f}{diagonal:>10}\n\n"
        f"SUM {name} {forth + back:.2f}\nCOEFFICIENT_OF_VARIATION {name} 0.25\n\n"
    )


PEERS = f"Running peer_read.\n{matrix('peer_read', 300, 100)}"
LATENCY = f"Running peer_latency.\n{matrix('peer_latency', 700, 900, TIME)}"
EXPECTED = {
    ("bandwidth", "peer_read"): 200,
    ("min_bandwidth", "peer_read"): 100,
    ("sum_bandwidth", "peer_read"): 400,
    ("latency", "peer_latency"): 800,
    ("max_latency", "peer_latency"): 900,
}


def case(name, description, forth, back):
    cells = [["N/A", str(forth)], [str(back), "N/A"]]
    return {"name": name, "bandwidth_description": description, "bandwidth_matrix": cells, "sum": forth + back}


def as_json(*cases):
    return json.dumps({"nvbandwidth": {"testcases": cases}}, indent="\t", separators=(",", " : "))


def test_bandwidths_and_latencies_stay_apart():
    assert values("nvbandwidth", f"Driver Version: 550.54\n\n{PEERS}Waived: \n{LATENCY}") == EXPECTED
    assert values("nvbandwidth", LATENCY + PEERS) == EXPECTED


def test_a_diagonal_of_zeros_was_not_measured():
    assert values("nvbandwidth", matrix("a_b", 30, 10, diagonal="0.00"))["min_bandwidth", "a_b"] == 10


def test_each_matrix_of_a_bidirectional_test_is_a_row():
    parts = {"Read1": 100, "Read2": 150, "Total": 250}
    tables = [matrix(f"a_b_{part.lower()}", rate, rate, RATE.format(f"{part} ")) for part, rate in parts.items()]
    found = values("nvbandwidth", "Running a_b.\n" + "".join(tables))
    assert only("bandwidth", found) == {"a_b_read1": 100, "a_b_read2": 150, "a_b_total": 250}


def test_json():
    output = as_json(
        case("peer_read", RATE.format(""), 300, 100),
        {"name": "other", "status": "Waived"},
        case("both", RATE.format("Total "), 5, 6),
        case("peer_latency", TIME, 700, 900),
    )
    assert values("nvbandwidth", output) == EXPECTED | {("sum_bandwidth", "both"): 11}


@pytest.mark.parametrize(
    "output",
    [
        f"{PEERS}ERROR: Testcase peer_raed not found!\n",
        f"{PEERS}ERROR peer_raed: Testcase peer_raed not found!\n",
        f"{PEERS}[CUDA_ERROR_OUT_OF_MEMORY] out of memory in expression cuMemAlloc(&p, n) in f() : a.cpp:1\n",
        PEERS + LATENCY.partition("SUM")[0],
        f"Running peer_write.\n{PEERS}",
        as_json(case("peer_read", RATE.format(""), 3, 1), {"name": "peer_raed", "status": "ERROR"}),
    ],
)
def test_a_test_without_a_result_fails(output):
    assert is_wrong("nvbandwidth", output)


@pytest.mark.parametrize("output", [matrix("a_b", 0, 0), as_json(case("a_b", RATE.format(""), 0.0, 0.0))])
def test_a_matrix_without_a_measured_cell_has_no_sum(output):
    assert outcome("nvbandwidth", output).status == "no_metric"


def test_waived_tests_alone_are_no_result():
    assert outcome("nvbandwidth", "Waived: \nWaived: \n").status == "no_metric"
