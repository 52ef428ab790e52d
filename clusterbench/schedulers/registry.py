"""The schedulers, by the name that `--cluster-backend` and a plan's `backend` give them."""

from clusterbench.schedulers.local.scheduler import LocalScheduler
from clusterbench.schedulers.scheduler import Scheduler
from clusterbench.schedulers.slurm.scheduler import SlurmScheduler

SCHEDULERS: dict[str, type[Scheduler]] = {"slurm": SlurmScheduler, "local": LocalScheduler}  # the preferred first
