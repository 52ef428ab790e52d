"""Finding a runtime that works on this node."""

from __future__ import annotations

from collections.abc import Callable

from ..faults import NodeFault
from .apptainer import Apptainer
from .engines import Docker, Podman
from .runtime import Runtime

RUNTIMES: dict[str, Callable[[bool], Runtime]] = {
    "docker": Docker,
    "podman": Podman,
    "apptainer": Apptainer,
}


def working_runtime(on_slurm: bool, wanted: str | None) -> tuple[Runtime, str]:
    """The runtime and its version."""
    reasons = []
    for name in [wanted] if wanted else RUNTIMES:
        runtime = RUNTIMES[name](on_slurm)
        try:
            return runtime, runtime.probe()
        except NodeFault as fault:
            reasons.append(f"{name}: {fault}")
    raise NodeFault(f"no container runtime works ({'; '.join(reasons)})")
