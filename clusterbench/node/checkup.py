"""What `clusterbench doctor` asks of a node that has a Python: one `name|finding` line each."""

from __future__ import annotations

from .containers.registry import RUNTIMES
from .faults import NodeFault
from .system import gpus


def report(is_cluster: bool) -> None:
    for name, runtime in RUNTIMES.items():
        try:
            print(f"finding|{name}|ok|{runtime(is_cluster).probe()}")
        except NodeFault as fault:
            print(f"finding|{name}|no|{fault}")
    present = gpus.detect()
    found = f"ok|{len(present)} x {present[0].model}, driver {present[0].driver}" if present else "no|"
    print(f"finding|gpus|{found}")
