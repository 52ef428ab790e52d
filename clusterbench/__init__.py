"""Run a benchmark across a Slurm cluster, and get a result that can be trusted."""

__version__ = "0.1.0"
