"""The schedulers, by the name that `--cluster-backend` and a plan's `backend` give them."""

from clusterbench.schedulers.allocation.scheduler import AllocationScheduler
from clusterbench.schedulers.local.scheduler import LocalScheduler
from clusterbench.schedulers.scheduler import Scheduler
from clusterbench.schedulers.slurm.scheduler import SlurmScheduler

SCHEDULERS: dict[str, type[Scheduler]] = {  # the preferred first
    "slurm": SlurmScheduler,
    "local": LocalScheduler,
    "allocation": AllocationScheduler,
}
