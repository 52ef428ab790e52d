"""One measurement, with all that comes before it: files, `prepare`, warm-up and `before`."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

from ..containers.slot_containers import SlotContainers
from ..faults import NodeFault, PointCannotRun
from ..format.journal import Journal, Output, as_text
from ..format.plan import Mount, Point, Pool, digest, encode
from ..format.records import Record
from ..format.storage import SharedRun
from ..slot import Slot
from ..system import cpus, gpus, memory, processes, signals
from ..system.shell import Command, HostShell, Shell
from . import mpi
from .conventions import Convention
from .failures import explain
from .sagemaker import SageMakerFolders
from .tensile import TensileFolders
from .workspace import Workspace, empty, keep

# `prepare` sees these only if its text names them, so that one build serves every thread count.
THREADING_VARIABLES = re.compile(r"(OMP|GOMP|KMP)_\w+|\w+_NUM_THREADS")


class StepFailed(Exception):
    """A step failed. Its record is the measurement's."""

    def __init__(self, record: Record) -> None:
        self.record = record


class Runner:
    def __init__(self, run: SharedRun, slot: Slot, pool: Pool) -> None:
        self._run, self._slot, self._pool = run, slot, pool
        self._workspace = Workspace(run, slot)
        self._watchdog = processes.Watchdog(slot.owner, self._workspace.own)
        environment = gpus.with_one_mask(slot.batch.command_environment(os.environ), slot.present_gpus)
        environment["CLUSTERBENCH_OWNER"] = slot.owner  # by which the watchdog knows this slot's processes
        self._host = HostShell(self._watchdog, environment, grace=4 if pool.mpi_nodes else 0)
        self._containers: SlotContainers | None = None
        self._warm: set[str] = set()
        self.provenance: Record = {"node": slot.node, "job": slot.job, "slot": slot.number, **cpus.hardware()}
        self.provenance.update(cpus=slot.cpus, gpus=slot.gpus, job_started=slot.job_started)
        if slot.shares_cores:
            self.provenance["shares_cores"] = True
        if present := slot.present_gpus:
            own = present[0]
            with contextlib.suppress(NodeFault):  # a command on the host may understand a mask that we do not
                own = (gpus.select(present, slot.gpus) or present)[0]
            self.provenance.update(gpu=own.model, gpu_driver=own.driver)

    def get_ready(self, point: Point) -> None:
        """Load the image and start its container, so that a fault shows before the measurement counts as begun."""
        with contextlib.suppress(PointCannotRun):
            self._shell(point)

    def measure(self, key: str, point: Point, repeat: int, journal: Journal) -> Record:
        try:
            shell = self._shell(point)
            contents = self._prepared(point, shell, journal) if point.prepare else self._workspace.files(point)
            for _ in range(0 if key in self._warm else point.warmup):
                self._execute("warm-up", point, repeat, shell, contents, journal, None)
            self._warm.add(key)
            return self._execute("command", point, repeat, shell, contents, journal, f"{key}.{repeat}")
        except StepFailed as failure:
            record = failure.record
            if record["status"] != "interrupted" and point.invalid:
                output = as_text(journal.read(record["log"]).encode())
                if any(re.search(regex, output, re.MULTILINE) for regex in point.invalid):
                    record["hopeless"] = True
            return record
        except PointCannotRun as reason:
            return {"status": "failed", "reason": str(reason), "started": time.time()}

    def _execute(
        self,
        step: str,
        point: Point,
        repeat: int,
        shell: Shell,
        contents: Path | None,
        journal: Journal,
        name: str | None,
    ) -> Record:
        """`name` names the folder for its artifacts. It is None for a warm-up, which keeps none."""
        record: Record = {}
        before: Record = {}
        with self._workspace.working_folder(point, contents) as folder:
            try:
                with self._convention(point).provided(folder) as variables:
                    variables = {**variables, "CLUSTERBENCH_REPEAT": str(repeat), **point.env}
                    env = {**self._environment(point), **variables}
                    if point.before:
                        command = Command(shell.script(point.before), folder, env, point.timeout)
                        before = self._step("before", shell, command, journal)
                    command = self._command(point, shell, Command([], folder, env, point.timeout), variables)
                    record = self._step(step, self._host if point.mpi else shell, command, journal)
            except StepFailed as failure:
                record = failure.record
                raise
            finally:
                if before.get("left_running"):
                    record["left_running"] = "before"
                if record and name:
                    if keep(point.artifacts, folder, journal.artifacts / name):
                        record["artifacts"] = name
                    self._convention(point).keep_outputs(journal.artifacts, record["status"] == "ok")
        return record

    def _command(self, point: Point, shell: Shell, command: Command, variables: dict[str, str]) -> Command:
        image = self._run.plan.images.get(point.image)
        if image and not point.command:
            command = command._replace(argv=image.entry_point, folder=Path(image.workdir or command.folder))
        else:
            command = command._replace(argv=shell.script(point.command))
        if not point.mpi:
            return command
        # The slot's own HOME, TMPDIR and GPUs mean nothing on another node.
        env = {**self._identity(point), **mpi.environment(point.mpi, bool(image)), **variables}
        argv = list(command.argv)
        if image and self._containers:
            argv = self._containers.rank_command(image, self._mounts(point), command._replace(env=env))
        launcher = mpi.launcher(point.mpi, self._slot.batch, env, bool(image))
        folder = command.folder if point.command else self._workspace.base(point)
        argv = [*launcher, *argv]
        return Command(argv, folder, mpi.environment(point.mpi, True) if image else env, point.timeout)

    def _step(self, step: str, shell: Shell, command: Command, journal: Journal) -> Record:
        if step != "command":
            journal.heading(step)
        output, started = Output(journal), time.time()
        counters = memory.counters()
        signals.received.discard(signal.SIGCONT)
        try:
            outcome = shell.run(command, output.write)
        finally:
            output.close()
        status = outcome.exit_status
        # A job is ended with SIGCONT and then SIGTERM to every process. The command may get them a moment before we
        # do, and that must not count as its failure.
        if signal.SIGCONT in signals.received or status in (125, 128 + signal.SIGTERM, 128 + signal.SIGKILL):
            signals.sleep(0.3)
        signals.check()
        record: Record = {"status": "ok", "started": started, "exit_status": status, "log": output.span}
        if step == "command":
            record["seconds"] = outcome.seconds
            if outcome.cpu_seconds is not None and not self._pool.mpi_nodes:  # under MPI, these are only the launcher's
                record["cpu_seconds"] = round(outcome.cpu_seconds, 6)
            if outcome.peak_memory is not None and not self._pool.mpi_nodes:
                record["peak_memory"] = outcome.peak_memory
        if output.dropped:
            record["dropped"] = output.dropped
        if outcome.left_running and step == "before":
            journal.heading(f"{step} left processes running, which were killed")
            record["left_running"] = step
        if signal.SIGCONT in signals.received:
            record.update(status="interrupted", reason="the job was suspended, which spoils the timing")
        elif status is None:
            record.update(status="timeout", reason=f"{step} timed out after {command.timeout:g} s")
        elif status:
            ranks_output = journal.read(output.span) if self._pool.mpi_nodes else ""
            record.update(explain(step, outcome, counters, self._slot, ranks_output))
        if record["status"] != "ok":
            raise StepFailed(record)
        if step in ("before", "warm-up"):
            journal.heading(f"{step} done")
        return record

    def _prepared(self, point: Point, shell: Shell, journal: Journal) -> Path:
        """The first of a worker's slots to need a build makes it. The others get its outputs, or its failure."""
        named = set(re.findall(r"\w+", point.prepare))
        env = {
            name: text for name, text in point.env.items() if name in named or not THREADING_VARIABLES.fullmatch(name)
        }
        templates = [name for name in point.templates if Path(name).name in point.prepare]
        filled = [digest(self._workspace.filled(point, name)) for name in templates]
        key = digest(encode([point.prepare, point.files, point.image, point.mounts, env, filled]))
        folder = self._slot.scratch / f"prepared-{key}"
        note = folder.with_suffix(".json")
        with processes.locked(folder.with_suffix(".lock")):
            if not note.exists():
                empty(folder)
                if files := self._workspace.files(point):
                    shutil.copytree(files, folder, dirs_exist_ok=True)
                for name in point.templates:
                    (folder / name).unlink()  # a build that reads it unfilled must fail, not serve all points
                self._workspace.fill_templates(point, templates, folder)
                command = Command(shell.script(point.prepare), folder, {**self._environment(point), **env}, None)
                try:
                    self._step("prepare", shell, command, journal)
                except StepFailed as failure:
                    may_pass_alone = failure.record.get("out_of_memory") and self._slot.places > 1
                    if failure.record["status"] == "failed" and not may_pass_alone:
                        note.write_text(json.dumps([failure.record, journal.read(failure.record["log"])[-20000:]]))
                    raise
                journal.heading("prepare done")
                note.write_text("null")
        if earlier := json.loads(note.read_text()):
            record, text = earlier
            journal.heading("prepare, as it failed earlier in this job")
            start = journal.position
            journal.write(text.encode())
            raise StepFailed({**record, "started": time.time(), "log": [start, journal.position]})
        return folder

    def _shell(self, point: Point) -> Shell:
        if not point.image:
            return self._host
        if not self._containers:
            slot, mask = self._slot, self._slot.gpus
            if not mask and slot.present_gpus and self._convention(point).needs_gpu:
                mask = str(slot.place)
            self._containers = SlotContainers(self._run, slot, self._workspace.own, self._host, bool(point.mpi), mask)
            self.provenance["runtime"] = self._containers.description
        return self._containers.shell(self._run.plan.images[point.image], self._mounts(point))

    def _convention(self, point: Point) -> Convention:
        kind = TensileFolders if point.shard else SageMakerFolders if point.dataset else Convention
        return kind(self._run, point, self._workspace.own)

    def _mounts(self, point: Point) -> list[Mount]:
        """Our own folders have the same path inside as outside."""
        own = [self._slot.scratch, *{self._workspace.base(point)} - {self._workspace.own}]
        mounts = [Mount(str(folder), str(folder)) for folder in own]
        return [*mounts, *self._convention(point).mounts(), *(Mount(*mount) for mount in point.mounts)]

    def _environment(self, point: Point) -> dict[str, str]:
        inside = self._containers.environment() if point.image and self._containers else {}
        return {**inside, **self._identity(point), "CLUSTERBENCH_NODE": self._slot.node}

    def _identity(self, point: Point) -> dict[str, str]:
        interpreter = self._run.plan.interpreter
        python = interpreter if not point.image and os.access(interpreter, os.X_OK) else "python3"
        nodes = ",".join(self._slot.nodes_of(point))
        return {"CLUSTERBENCH_PYTHON": python, "CLUSTERBENCH_SLOT": str(self._slot.number), "CLUSTERBENCH_NODES": nodes}

    def close(self) -> None:
        if self._containers:
            self._containers.close()
        self._watchdog.close()
        self._workspace.close()
