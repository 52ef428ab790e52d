"""A visit to a node sets a point up as a worker would. `shell` then hands over to the user, and `--profile` runs it."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from .batch.registry import batch_system
from .faults import NodeFault, PointCannotRun, Stopped
from .format.journal import Journal
from .format.plan import Placement, Plan, Point, Pool
from .format.profiles import OUTCOME
from .format.seal import Sealer
from .format.storage import SharedRun, visible
from .measure.runner import Runner
from .measure.steps import StepFailed
from .profile import profile
from .slot import Slot
from .system import cpus, gpus, signals


def visit(root: Path, request: str, patience: float) -> int:
    """`request` is a file with the plan's name, the pool, and either the points to `profile`, or else the point, the
    user's command and a folder for output.
    """
    asked = json.loads(visible(root / request, patience).read_bytes())
    run = SharedRun(root, Plan.decode(visible(root / asked["plan"], patience).read_bytes()))
    pool = run.plan.pools[asked["pool"]]
    slot = _first_slot(run, pool)
    journal = Journal(slot.scratch, "visit", Sealer("", []))

    def placed(fields: dict[str, Any]) -> Point:
        return Point(**fields).between(slot.nodes) if pool.placement is Placement.PAIR else Point(**fields)

    try:
        with contextlib.closing(Runner(run, slot, pool, 0)) as runner:
            if "profile" not in asked:
                return _hand_over(runner, slot, placed(asked["point"]), asked["command"], asked["output"], journal)
            for key, own in asked["profile"].items():
                outcome = {"node": slot.node, **profile(runner, run, placed(own["point"]), own, journal)}
                print(f"\n{OUTCOME}{json.dumps([key, outcome])}", flush=True)
            return 0
    except StepFailed as failure:
        print(
            journal.read(failure.record["log"]), f"clusterbench: {failure.record['reason']}", sep="\n", file=sys.stderr
        )
    except (PointCannotRun, NodeFault) as reason:
        print(f"clusterbench: {reason}", file=sys.stderr)
    except Stopped:
        return 130
    return 1


def _first_slot(run: SharedRun, pool: Pool) -> Slot:
    """It gets one slot's CPUs and GPUs, though no other slot is started."""
    kind = batch_system(run.plan.backend)
    places = pool.slots * (1 if kind.is_cluster else pool.workers)
    if places > 1:
        cpus.take_share(0, places, cpus.allowed())
        gpus.take_share(0, places, pool.gpus)
    alone = replace(pool, slots=1, workers=1, gpus=pool.gpus // places)
    return Slot(kind(run.root, run.plan, alone), alone, 0)


def _hand_over(runner: Runner, slot: Slot, point: Point, words: list[str], output: str, journal: Journal) -> int:
    print(f"Setting up {point.label} on {','.join(slot.nodes_of(point))}...", file=sys.stderr, flush=True)
    with runner.visit(point, journal) as (command, shell):
        launch, script = shlex.join(command.argv), slot.scratch / "command"
        script.write_text(f"#!/bin/sh\ncd {shlex.quote(str(command.folder))} && exec {launch}\n")
        script.chmod(0o755)
        lines = [f"Command: {point.command.strip() or 'the entry point'}", f"Launch line: {launch}"]
        print(*lines, "$CLUSTERBENCH_COMMAND runs that line.", sep="\n", file=sys.stderr, flush=True)
        argv = [*shell.argv, "-c", *words] if len(words) == 1 else words or [*shell.argv, *_plain(shell.argv[0])]
        status = runner.attach(point, shell._replace(argv=argv, env={**shell.env, "CLUSTERBENCH_COMMAND": str(script)}))
        signals.received.clear()  # Ctrl-C was meant for the user's program
        if output:
            shutil.copytree(shell.folder, output, symlinks=True)
    return status


def _plain(shell: str) -> list[str]:
    """A start-up file could undo the point's variables."""
    return ["--norc"] if os.path.basename(shell) == "bash" else []
