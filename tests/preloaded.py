"""What `tests.warm` loads once, for all the commands that it forks."""

from importlib import import_module

import clusterbench

for name in clusterbench.__all__:
    getattr(clusterbench, name)
for name in (
    "cli.main",
    "cli.pipeline",
    "report.formats.terminal",
    "schedulers.scripts",
    "stats.verdicts",
):
    import_module(f"clusterbench.{name}")
import_module("tests.warm")
clusterbench.load_config({"command": "true", "metrics": {"x": "x"}})  # builds the validators
