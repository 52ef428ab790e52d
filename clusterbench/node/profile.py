"""`--profile` on the node: run a point once more under a profiler. It leaves no record, so no result can change."""

from __future__ import annotations

import glob
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from .faults import PointCannotRun
from .format.journal import Journal, as_text
from .format.plan import Point
from .format.profiles import PERF
from .format.storage import SharedRun
from .measure.runner import Runner
from .measure.steps import StepFailed
from .measure.workspace import keep, matching
from .system.secrets import Secrets

# The shell that would have run the command's text, with the same options.
SAME_SHELL = '"${BASH:-sh}" ${BASH:+--norc -o pipefail} -e -c'
# cpu-clock needs no hardware counters. perf's files lie beside the working folder, where the command cannot see them.
# Many perfs on one node would use up its locked memory, so under MPI only rank 0 has one. The report starts with
# the shell's `times`, since the samples leave out the kernel's share where a user may not see that.
UNDER_PERF = """\
[ "${CLUSTERBENCH_RANK-0}" = 0 ] || exec %(command)s
record() { perf record -q -N --no-buildid --no-bpf-event -e cpu-clock -F %(frequency)d -o "$PWD.data" -- "$@"; }
if ! command -v perf >/dev/null; then
    echo "clusterbench: perf is not installed %(place)s; on Debian it is the package linux-perf"
    exit 1
elif ! record true; then
    read -r level </proc/sys/kernel/perf_event_paranoid || level=unknown
    echo "clusterbench: perf may not record %(place)s; kernel.perf_event_paranoid is $level, and must be 2 or less"
    exit 1
fi
record "${BASH:-sh}" -c '"$@" && times >"$0"' "$PWD.report" %(command)s
DEBUGINFOD_URLS= perf report -i "$PWD.data" --stdio -q -F period,sample,dso,sym --sort dso,sym -t '\t' >>"$PWD.report"
"""
NO_PERF = re.compile(r"^clusterbench: (perf .*)", re.MULTILINE)
MOST_BYTES = 1 << 30  # of one point's files
TAIL = 2000


def profile(runner: Runner, run: SharedRun, point: Point, asked: dict[str, Any], journal: Journal) -> dict[str, Any]:
    """`asked` has the launcher, perf's frequency and a folder for files. Returns what has come of it, as JSON."""
    secrets = Secrets(run.plan.secrets)
    try:
        for _ in range(point.warmup):
            with runner.visit(point, journal) as (command, _):
                runner.run("warm-up", point, command, journal)
        with runner.visit(_launched(run, point, asked["launcher"], asked["frequency"]), journal) as (command, shell):
            earlier = _modified(shell.folder)
            runner.run("the command, under the profiler,", point, command, journal)
            report = Path(f"{shell.folder}.report")
            written = {path for path, time in _modified(shell.folder).items() if earlier.get(path) != time}
            files = matching(point.artifacts, shell.folder) | (set() if asked["launcher"] == PERF else written)
            kept = _smallest(files)
            names = [glob.escape(str(path.relative_to(shell.folder))) for path in kept]
            keep(names, shell.folder, run.root / asked["folder"], secrets)
            return {
                "report": secrets.masked(report.read_text(errors="replace")) if asked["launcher"] == PERF else "",
                "kept": len(kept),
                "too_large": sorted(secrets.masked(path.name) for path in files - kept),
            }
    except StepFailed as failure:
        output = as_text(journal.read(failure.record["log"]).encode())
        reason = found[1] if (found := NO_PERF.search(output)) else failure.record["reason"]
        return {"problem": secrets.masked(reason), "log_tail": NO_PERF.sub("", output)[-TAIL:]}
    except (PointCannotRun, OSError) as reason:
        return {"problem": secrets.masked(str(reason))}


def _launched(run: SharedRun, point: Point, launcher: str, frequency: int) -> Point:
    """The launcher goes where the command runs: inside its container, and under MPI inside each rank."""
    text = point.command
    if not text:
        image = run.plan.images[point.image]
        text = f"cd {shlex.quote(image.workdir or '.')} && exec {shlex.join(image.entry_point)}"
    command = f"{SAME_SHELL} {shlex.quote(text)}"
    place = "in the image" if point.image else "on $CLUSTERBENCH_NODE"
    if launcher == PERF:
        text = UNDER_PERF % {"command": command, "frequency": frequency, "place": place}
    else:
        text = f"{launcher} {command}"
    # A profiler slows the command down, and then needs time to write its files.
    return replace(point, command=text, timeout=point.timeout and 10 * point.timeout + 60)


def _modified(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in matching(["."], folder)}


def _smallest(files: set[Path]) -> set[Path]:
    """As many as fit."""
    kept, room = set(), MOST_BYTES
    for size, path in sorted((path.stat().st_size, path) for path in files):
        if (room := room - size) >= 0:
            kept.add(path)
    return kept
