"""`clusterbench shell`: take the user to where one point runs. Nothing is recorded."""

import json
import math
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from clusterbench.config.sweep.selection import Selection, matches
from clusterbench.deployment.node_code import node_code
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.node.faults import NodeFault
from clusterbench.node.format.batches import BATCHES, Batch, batch_file, batch_numbers
from clusterbench.node.format.plan import Plan, Task, encode
from clusterbench.node.format.storage import visible
from clusterbench.run_results.model import label
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import Index
from clusterbench.rundir.inputs import require_inputs
from clusterbench.rundir.secrets import require_secrets
from clusterbench.schedulers.scripts import render
from clusterbench.wording import some


def visit(directory: RunDirectory, where: Sequence[str], command: Sequence[str], output: Path | None) -> int:
    """The run must be on this machine. Returns the exit status of the user's shell or command."""
    if output and output.exists() and any(output.iterdir()):
        raise UsageError(f"{output}: is not empty; give a new or empty folder as --output")
    plan = directory.plan()
    index = directory.index(plan)
    task, key = _chosen(plan, index, where)
    require_inputs(directory, plan)
    point = planned_point(directory, plan, task, key)
    require_secrets(point.get("secrets", ()), directory.host)
    folder = f"Work/shell-{secrets.token_hex(4)}"
    request = {"point": point, "command": command, "output": f"{folder}/output" if output else ""}
    try:
        status = _attach(visit_command(directory, plan, task.pool, folder, request, os.isatty(0) and os.isatty(1)))
        if output:
            _bring_back(Path(directory.path(f"{folder}/output")), output, directory.delay(plan))
        return status
    finally:
        directory.host.call(operations.remove, [directory.path(folder)])


def _chosen(plan: Plan, index: Index, where: Sequence[str]) -> tuple[Task, str]:
    """The one point that matches, and a task that holds it. With `each_node`, `node=` chooses among those."""
    selection, found = Selection(where=where), {}
    nodes = selection.patterns.pop("node", ["*"])
    for point in index.points:
        benchmark, parameters = index.benchmarks[point.benchmark], index.parameters_of(point)
        values = parameters | dict(zip(benchmark.derived, point.derived, strict=True))
        has_values = all(name in values and matches(values[name], own) for name, own in selection.patterns.items())
        if has_values and selection.has_benchmark(benchmark.name, ()):
            found[point.id] = label(benchmark.name, parameters.items())
    if len(found) > 1:
        raise UsageError(f"{len(found):,} points match ({some(list(found.values()))}); choose one with more --where")
    for task in (*plan.tasks, *index.added):
        own = index.tasks[task.name]
        if matches(own.node, nodes):
            for key in (key for group in own.groups for key in group.points if key in found):
                return task, key
    raise UsageError(f"no planned point matches {selection.text}; choose one as in --where n=256 --where benchmark=osu")


def planned_point(directory: RunDirectory, plan: Plan, task: Task, key: str) -> Any:
    """Its fields, from the task's own file or else from the batch that has added the task."""
    for data in directory.read([plan.task_file(task)]).values():
        return json.loads(data)["points"][key]
    files = directory.read([batch_file(number) for number in batch_numbers(directory.names(BATCHES))])
    for batch in (batch for batch in map(Batch.decode, files.values()) if task in batch.tasks):
        return batch.contents[task.name]["points"][key]
    raise ClusterbenchError(f"{directory}/{plan.task_file(task)}: is missing; deploy again")


def visit_command(
    directory: RunDirectory,
    plan: Plan,
    pool: str,
    folder: str,
    request: dict[str, Any],
    has_terminal: bool = False,
    patience: float | None = None,
) -> list[str]:
    """Write the request into the folder. Returns the arguments that have a node of the pool carry it out."""
    (code, files), file = node_code(), f"{folder}/request.json"
    files[file] = encode({"plan": plan.file, "pool": pool, **request})
    directory.host.call(operations.write_changed, {directory.path(name): data for name, data in files.items()})
    values = {"root": directory.root, "code": code, "interpreter": plan.interpreter, "request": file}
    script = render("visit", plan.config, fs_delay=math.ceil(plan.fs_delay), **values)
    allocation = directory.scheduler(plan.backend).allocation(plan, plan.pools[pool], has_terminal, patience)
    login = ["-l"] if str(plan.config.get(plan.backend, {}).get("login_shell")).lower() == "true" else []
    return [*allocation, "bash", *login, "-c", script]


def _attach(argv: list[str]) -> int:
    with subprocess.Popen(argv, env=operations.users_environment()) as process:
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the user's program
        try:
            return process.wait()
        finally:
            signal.signal(signal.SIGINT, interrupt)
            process.terminate()


def _bring_back(folder: Path, output: Path, patience: float) -> None:
    with suppress(NodeFault):  # a step has failed before the user's turn, and has said so
        shutil.copytree(visible(folder, patience), output, symlinks=True, dirs_exist_ok=True)
