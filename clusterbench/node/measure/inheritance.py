"""What a command on the host inherits of the worker's environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from ..system.gpus import Gpu

STEP_VARIABLES = re.compile(r"SLURM_(STEP\w*|PROCID|LOCALID|GTIDS|NTASKS\w*|NPROCS|CPU_BIND\w*|SRUN_COMM\w*)")
OTHER_MASKS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")


def inherited(variables: Mapping[str, str], gpus: Sequence[Gpu]) -> dict[str, str]:
    kept = dict(variables)
    if "SLURM_STEP_ID" in kept:
        # MPI would take the command for a rank of the slots' step, and srun would wait for that step's end.
        kept = {name: text for name, text in kept.items() if not STEP_VARIABLES.fullmatch(name)}
        kept.update(SLURM_OVERLAP="1", SLURM_TASKS_PER_NODE=str(len(os.sched_getaffinity(0))))
    if gpus and gpus[0].vendor == "amd" and kept.get("ROCR_VISIBLE_DEVICES"):
        # ROCm applies these to what its own mask has left, so the same number twice would leave no GPU.
        kept = {name: text for name, text in kept.items() if name not in OTHER_MASKS}
    return kept
