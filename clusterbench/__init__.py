"""Run a benchmark across a Slurm cluster, and get a result that can be trusted.

config = load_config("gemm.yaml")
deploy(config, "/nfs/run1")
run("/nfs/run1")
print(results("/nfs/run1").findings.verdict)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clusterbench.version import __version__ as __version__

if TYPE_CHECKING:
    from clusterbench.config.load import Config as Config
    from clusterbench.config.load import load_config as load_config
    from clusterbench.errors import ClusterbenchError as ClusterbenchError
    from clusterbench.errors import UsageError as UsageError
    from clusterbench.progress import Progress as Progress
    from clusterbench.rundir.address import Ssh as Ssh
    from clusterbench.steps.bisect import bisect as bisect
    from clusterbench.steps.cancel import cancel as cancel
    from clusterbench.steps.clean import clean as clean
    from clusterbench.steps.compare import compare as compare
    from clusterbench.steps.deploy import deploy as deploy
    from clusterbench.steps.export import export as export
    from clusterbench.steps.history import history as history
    from clusterbench.steps.load import load as load
    from clusterbench.steps.results import results as results
    from clusterbench.steps.run import run as run
    from clusterbench.steps.status import status as status

# Imported on first use, so that `--help` and the readers inside an image load none of it.
_HOMES = {
    "Config": "config.load",
    "load_config": "config.load",
    "ClusterbenchError": "errors",
    "UsageError": "errors",
    "Progress": "progress",
    "Ssh": "rundir.address",
    **{
        step: f"steps.{step}"
        for step in ("deploy", "run", "results", "status", "cancel", "compare", "history", "bisect", "export", "load")
    },
    "clean": "steps.clean",
}
__all__ = [*_HOMES]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'clusterbench' has no attribute '{name}'")
    return getattr(import_module(f"clusterbench.{_HOMES[name]}"), name)
