"""Naming a run by one of its labels, as `--accept` and `--since` do."""

import re
from collections.abc import Sequence

from clusterbench.errors import UsageError
from clusterbench.run_history.runs import Run
from clusterbench.wording import short_hashes

SHORT_HASH = re.compile(r"[0-9a-f]{7,}")


def check_name(flag: str, name: str) -> None:
    if not re.fullmatch(r"[^=]+=.+", name, re.DOTALL):
        raise UsageError(f"{flag} {name}: is not LABEL=VALUE; write it as in commit=4f2a9c1 or started=2026-03-14")


def run_named(name: str, runs: Sequence[Run]) -> int | None:
    """The position of the first run with this LABEL=VALUE. A hash may be cut short, and so may the time `started`."""
    label, _, wanted = name.partition("=")

    def matches(run: Run) -> bool:
        if label == "started" and label not in run.labels:
            return run.time.startswith(wanted)
        value = run.labels.get(label, "")
        return value == wanted or (len(value) >= 40 and value.startswith(wanted) and bool(SHORT_HASH.fullmatch(wanted)))

    return next((position for position, run in enumerate(runs) if matches(run)), None)


def name_of(position: int, runs: Sequence[Run]) -> str:
    """A LABEL=VALUE that names this run, by its commit if that will do."""
    labels = sorted(runs[position].labels.items(), key=lambda label: label[0] != "commit")
    names = (f"{label}={spelled}" for label, value in labels for spelled in (short_hashes(value), value))
    return next((name for name in names if run_named(name, runs) == position), f"started={runs[position].time}")
