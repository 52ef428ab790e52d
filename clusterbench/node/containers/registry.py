"""Finding a runtime that works on this node."""

from __future__ import annotations

from ..faults import NodeFault
from .apptainer import Apptainer
from .engines import Docker, Podman
from .runtime import Runtime

RUNTIMES: dict[str, type[Runtime]] = {"docker": Docker, "podman": Podman, "apptainer": Apptainer}


def capable(for_mpi: bool, for_sif: bool = False) -> list[str]:
    return [
        name
        for name, kind in RUNTIMES.items()
        if (kind.starts_ranks or not for_mpi) and (kind.runs_sif_files or not for_sif)
    ]


def working_runtime(is_cluster: bool, candidates: list[str]) -> tuple[Runtime, str]:
    """The first that works, and its version. One with a drawback is taken only if no other works."""
    reasons, last_resorts = [], []
    for name in candidates:
        runtime = RUNTIMES[name](is_cluster)
        try:
            found = runtime, runtime.probe()
        except NodeFault as fault:
            reasons.append(f"{name}: {fault}")
            continue
        if not runtime.drawback():
            return found
        last_resorts.append(found)
    if last_resorts:
        return last_resorts[0]
    raise NodeFault(f"no container runtime works ({'; '.join(reasons)})")
