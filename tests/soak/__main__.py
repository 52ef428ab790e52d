"""Hits runs on the test cluster with random faults, and checks their reports against the commands' own ledger."""

import argparse
import sys
import time
from pathlib import Path

from tests.soak.soak import Soak


def main(arguments=None):
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="draws the runs and faults; their timing still varies")
    parser.add_argument("--faults", type=int, default=100, help="how many must hit (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="inject none after this long")
    parser.add_argument("--lanes", type=int, default=5, help="runs side by side (default: %(default)s)")
    parser.add_argument("--pause", type=float, default=1.5, help="mean seconds between a run's faults (%(default)s)")
    parser.add_argument("--keep", type=Path, default="runs/soak", help="where runs with a violation are copied")
    options, began = parser.parse_args(arguments), time.monotonic()
    soak = Soak(options.seed, options.faults, options.lanes, options.keep, options.pause, 60 * options.minutes)
    soak.go()
    for title in ("faults", "runs", "measurements", "executions", "setbacks"):
        counts = getattr(soak, title)
        print(f"\n{counts.total():6} {title}")
        for name, count in counts.most_common():
            print(f"{count:10} {name}")
    print(f"\n{len(soak.violations):6} violations, with seed {options.seed}, in {time.monotonic() - began:.0f} s")
    if soak.violations:
        print(f"Those runs are in {options.keep}, each with a diary.")
    return 1 if soak.violations else 0


if __name__ == "__main__":
    sys.exit(main())
