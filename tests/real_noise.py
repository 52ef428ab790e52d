"""Real measurements of unchanged benchmarks, for the tests and the benchmarks. They are not in this repository.

Azure VM Noise Dataset 2024 (CC BY 4.0), by Johannes Freischuetz, Konstantinos Kanellis, Brian Kroth and Shivaram
Venkataraman.
"""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path

FRESH = "fresh"  # in place of a machine's name: each value comes from a newly made machine

Days = dict[int, list[float]]  # each day's values, in the order of measurement; days may be missing


@cache
def real_nights(data: Path) -> tuple[dict[tuple[str, str], Days], dict[str, str]]:
    """The days of each (metric, machine), the earliest first, and whether `lower` or `higher` is better in each metric.

    `data` is the folder that CLUSTERBENCH_TEST_DATA names.
    """
    series: dict[tuple[str, str], Days] = defaultdict(dict)
    better = {}
    with Path(data, "noise/nights.csv").open(newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["day"])):
            series[row["benchmark"], row["machine"]][int(row["day"])] = [float(each) for each in row["values"].split()]
            better[row["benchmark"]] = row["better"]
    return dict(sorted(series.items())), better
