"""Hits runs on the test cluster with random faults, and checks their reports against the commands' own ledger."""

import argparse
import os
import sys
import time
from pathlib import Path

from tests.lab import IN_GUEST, ROOT
from tests.soak.benchmarks import KINDS
from tests.soak.soak import PATIENCE, Soak


def main(arguments=None):
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="draws the runs and faults; their timing still varies")
    parser.add_argument("--faults", type=int, default=100, help="how many must hit (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="inject none after this long")
    parser.add_argument("--lanes", type=int, help="runs side by side (default: 5, or 1 on NFS)")
    parser.add_argument("--pause", type=float, default=1.5, help="mean seconds between a run's faults (%(default)s)")
    parser.add_argument("--keep", type=Path, default="runs/soak", help="where runs with a violation are copied")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, metavar="KIND", help=f"only these of: {', '.join(KINDS)}")
    parser.add_argument(
        "--patience", type=float, default=PATIENCE, help="seconds until an idle run is given up (%(default)s)"
    )
    parser.add_argument("--nfs", nargs="?", const="4.2", metavar="VERSION", help="on real NFS (4.2), in scripts/guest")
    options, began = parser.parse_args(arguments), time.monotonic()
    if options.nfs and not IN_GUEST:
        guest = [ROOT / "scripts/guest", ROOT / "scripts/soak", *(arguments or sys.argv[1:])]
        os.execve(guest[0], guest, {**os.environ, "GUEST_OUT": str(options.keep)})
    kinds = options.kinds or [kind for kind, keys in KINDS.items() if not (options.nfs and "runtime" in keys)]
    lanes = options.lanes or (1 if options.nfs else 5)
    soak = Soak(
        options.seed,
        options.faults,
        lanes,
        options.keep,
        options.pause,
        60 * options.minutes,
        kinds=kinds,
        nfs=options.nfs,
        patience=options.patience,
    )
    soak.go()
    for title in ("faults", "runs", "measurements", "executions", "setbacks", "node_seconds"):
        counts = getattr(soak, title)
        print(f"\n{counts.total():6.0f} {title.replace('_', '-')}")
        for name, count in counts.most_common():
            print(f"{count:10.0f} {name}")
    print(f"\n{len(soak.violations):6} violations, with seed {options.seed}, in {time.monotonic() - began:.0f} s")
    if soak.violations:
        print(f"Those runs are in {options.keep}, each with a diary.")
    return 1 if soak.violations else 0


if __name__ == "__main__":
    sys.exit(main())
