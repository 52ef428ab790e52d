"""One measurement, with all that comes before it: `activate`, `build`, `prepare`, `service`, warm-up and `before`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..containers.slot_containers import SlotContainers
from ..faults import NodeFault, PointCannotRun, Stopped
from ..format.journal import Journal, as_text
from ..format.plan import Mount, Point, Pool
from ..format.records import Record
from ..format.storage import SharedRun
from ..slot import Slot
from ..system import cpus, gpus, processes, regexes, signals
from ..system.secrets import Secrets
from ..system.shell import Command, HostShell, Shell
from . import mpi
from .activation import Activations
from .builds import Builds
from .conventions import Convention
from .preparation import Preparation
from .program_notes import ProgramNotes, Snapshot
from .ranks import RanksShell
from .result_files import EarlierFiles
from .sagemaker import SageMakerFolders
from .service import SlotService
from .setup_steps import SetupSteps
from .stage import Stage
from .steps import StepFailed, Steps
from .tensile import TensileFolders
from .workspace import Workspace, keep

SERVICE_GRACE = 3  # seconds between SIGTERM and SIGKILL
AFTER_GRACE = 20  # seconds for `after` once the job is being ended. Slurm usually allows 30 in all
GIT_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # under a hook, these name the user's own repository


class Runner:
    def __init__(self, run: SharedRun, slot: Slot, pool: Pool, first_round: int) -> None:
        """`first_round` is the one that a person last started; 0 for `shell`."""
        self._run, self._slot, self._pool = run, slot, pool
        self._workspace = Workspace(run, slot, pool.name)
        self._watchdog = processes.Watchdog(slot.owner, self._workspace.own)
        environment = gpus.with_one_mask(slot.batch.command_environment(os.environ), slot.present_gpus)
        environment = {name: text for name, text in environment.items() if name not in GIT_LOCATION}
        environment["CLUSTERBENCH_OWNER"] = slot.owner  # by which the watchdog knows this slot's processes
        self._inherited, self._secrets = environment, Secrets(run.plan.secrets)
        self._host = HostShell(self._watchdog, environment, grace=4 if pool.mpi_nodes else 0)
        self._containers: SlotContainers | None = None
        self._host_python = run.plan.interpreter if os.access(run.plan.interpreter, os.X_OK) else "python3"
        self._warm: set[str] = set()
        self.provenance: Record = {"node": slot.node, "job": slot.job, "slot": slot.number, **cpus.hardware()}
        self.provenance.update(slot.gpu_facts, cpus=slot.cpus, job_started=slot.job_started)
        if slot.shares_cores:
            self.provenance["shares_cores"] = True
        self._steps = Steps(slot, pool, self._secrets)
        self._programs = programs = ProgramNotes(run.root, self._workspace, environment, self._secrets)
        timeouts = run.root / f"Rounds/{pool.name}/{first_round:04d}" if first_round else slot.scratch
        self.setup = SetupSteps(self._steps, timeouts / "timeouts", pool.time_limit)
        self._activations = Activations(self._workspace, self.setup, programs)
        self._builds = Builds(run, slot, self._workspace, self._secrets)
        machine = [os.uname().machine, *map(self.provenance.get, ("cpu", "gpu")), run.plan.config.get("setup")]
        self._preparation = Preparation(slot, self._workspace, self.setup, self._builds, programs, machine)
        self._service = SlotService(self._workspace, self._secrets, slot.scratch)
        self._service_owner = f"{slot.owner}-service"

    def get_ready(self, point: Point) -> None:
        """Load the image and start its container, so that a fault shows before the measurement counts as begun."""
        with contextlib.suppress(PointCannotRun):
            self._shell(point)

    def measure(self, key: str, point: Point, repeat: int, journal: Journal, announce: Callable[[str], None]) -> Record:
        """`announce` is told of each step that may take long."""
        snapshots: list[Snapshot] = []  # of its programs: at its start, and as the command starts
        try:
            stage = self._activated(point, journal, announce)
            snapshots.append(self._programs.snapshot(stage))
            stage = self._set_up(stage, repeat)
            for _ in range(0 if key in self._warm else point.warmup):
                self._execute("warm-up", stage, repeat, None, snapshots)
            self._warm.add(key)
            record = self._execute("command", stage, repeat, f"{key}.{repeat}", snapshots)
            if self._service.process:
                record["service"] = self._service.process
        except StepFailed as failure:
            record = failure.record
            if record["status"] != "interrupted" and self._is_expected(point, record, journal):
                record["hopeless"] = True
        except PointCannotRun as reason:
            record = {"status": "failed", "reason": str(reason), "started": time.time()}
        if snapshots:
            last, has_passed = self._programs.snapshot(stage), record["status"] == "ok"
            record["programs"] = self._programs.note(point, snapshots[0], snapshots[-1], last, has_passed)
        if "reason" in record:
            record["reason"] = self._secrets.masked(record["reason"])
        return record

    def _is_expected(self, point: Point, record: Record, journal: Journal) -> bool:
        output = as_text(journal.read(record["log"]).encode()) if point.invalid else ""
        with contextlib.suppress(regexes.TooSlow):  # the report says so
            return any(regexes.search(regex, output) for regex in point.invalid)
        return False

    @contextlib.contextmanager
    def visit(self, point: Point, journal: Journal) -> Iterator[tuple[Command, Command]]:
        """Set all up as for a measurement. Gives its command, and a shell in its place. Raises as the steps do."""
        stage = self._set_up(self._activated(point, journal, lambda step: None), 0)
        working_folder = self._workspace.working_folder(point, stage.contents)
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(working_folder)
            variables = stack.enter_context(self._variables(point, folder, 0))
            stack.enter_context(self._followed_by_after(stage, folder, variables))
            self._untimed("before", stage, folder, variables, point.timeout)
            command = self._command(stage, folder, variables, is_timed=False)
            yield (
                command,
                command._replace(argv=(self._host if point.mpi else stage.shell).script("")[:1], folder=folder),
            )

    def run(self, step: str, point: Point, command: Command, journal: Journal) -> None:
        """Run the command of a visit, with its output in the journal. Raises StepFailed."""
        self._steps.run(step, self._host if point.mpi else self._shell(point), command, journal)

    def attach(self, point: Point, command: Command) -> int:
        """Run a command where the point's own starts, with our input and output. Returns its exit status."""
        if point.image and self._containers and not point.mpi:
            return self._containers.attach(self._run.plan.images[point.image], self._mounts(point), command)
        return self._host.attach(command)

    def _activated(self, point: Point, journal: Journal, announce: Callable[[str], None]) -> Stage:
        stage = Stage(point, self._shell(point), journal, announce, self._environment(point))
        return self._activations.applied(stage) if point.activate else stage

    def _set_up(self, stage: Stage, repeat: int) -> Stage:
        point = stage.point
        if point.build:
            stage = self._preparation.built(stage)
        if point.prepare:
            stage = self._preparation.prepared(stage)
        programs = self._programs.versions(stage, "service") if point.service else []
        if self._service.provide(stage, repeat, programs, lambda: self._service_shell(point)):
            self._warm.clear()
        stage.announce("command")
        return stage

    @contextlib.contextmanager
    def _variables(self, point: Point, folder: Path, repeat: int) -> Iterator[dict[str, str]]:
        """Those of one measurement. The folders that they name are there for as long."""
        with self._convention(point).provided(folder) as variables:
            yield {**variables, **self._service.variables, "CLUSTERBENCH_REPEAT": str(repeat), **point.env}

    def _execute(self, step: str, stage: Stage, repeat: int, name: str | None, snapshots: list[Snapshot]) -> Record:
        """`name` names the folder for its artifacts. It is None for a warm-up, which keeps none."""
        point, journal = stage.point, stage.journal
        record: Record = {}
        before: Record = {}
        with self._preparation.in_use(stage), self._workspace.working_folder(point, stage.contents) as folder:
            earlier = EarlierFiles(point.artifacts if name else (), folder)
            try:
                with contextlib.ExitStack() as stack:
                    variables = stack.enter_context(self._variables(point, folder, repeat))
                    stack.enter_context(self._checked(stage))
                    stack.enter_context(self._followed_by_after(stage, folder, variables))
                    before = self._untimed("before", stage, folder, variables, point.timeout)
                    earlier.forget_removed()
                    if point.build or point.prepare or point.before:
                        snapshots.append(self._programs.snapshot(stage))
                    command = self._command(stage, folder, variables, is_timed=True)
                    shell = self._ranks_shell(point) if point.mpi else stage.shell
                    with self._service.metered(point, self._service_owner) as used:
                        record = self._steps.run(step, shell, command, journal)
                    record.update(used)
            except StepFailed as failure:
                record = failure.record
                raise
            finally:
                if before.get("left_running"):
                    record["left_running"] = "before"
                if record and name:
                    if keep(point.artifacts, folder, journal.artifacts / name, self._secrets):
                        record["artifacts"] = name
                        record.update(earlier.fields(self._secrets))
                    self._convention(point).keep_outputs(journal.artifacts, record["status"] == "ok")
        return record

    @contextlib.contextmanager
    def _checked(self, stage: Stage) -> Iterator[None]:
        """Afterwards, raises StepFailed if what the measurement shares with others has not stayed sound."""
        start = stage.journal.position
        try:
            yield
        except StepFailed as failure:
            self._preparation.check(stage, start)
            if failure.record["status"] != "interrupted":
                self._service.check_after_failure(stage)
            raise
        self._preparation.check(stage, start)
        self._service.check_ready(stage)

    @contextlib.contextmanager
    def _followed_by_after(self, stage: Stage, folder: Path, variables: dict[str, str]) -> Iterator[None]:
        """A failure of `after` fails the measurement, but hides no earlier one."""
        after, timeout = partial(self._untimed, "after", stage, folder, variables), stage.point.timeout
        try:
            try:
                yield
            except StepFailed:
                with contextlib.suppress(StepFailed):
                    after(timeout)
                raise
            after(timeout)
        except Stopped:  # also while `after` itself ran, since the signal has then ended that
            with signals.postponed(), contextlib.suppress(StepFailed, NodeFault):
                after(min(timeout or AFTER_GRACE, AFTER_GRACE))
            raise

    def _untimed(
        self, step: str, stage: Stage, folder: Path, variables: dict[str, str], timeout: float | None
    ) -> Record:
        if not (text := getattr(stage.point, step)):
            return {}
        return self._steps.run(step, stage.shell, stage.command(text, folder, variables, timeout), stage.journal)

    def _command(self, stage: Stage, folder: Path, variables: dict[str, str], is_timed: bool) -> Command:
        point, batch = stage.point, self._slot.batch
        image, variables = self._run.plan.images.get(point.image), {**variables, **stage.activated}
        command = Command([], folder, {**stage.ours, **variables}, point.timeout, stage.unset)
        command = command._replace(needs_peak_memory="peak_memory" in point.meters)
        if image and not point.command:
            command = command._replace(argv=image.entry_point, folder=Path(image.workdir or folder))
        else:
            command = command._replace(argv=stage.shell.script(point.command))
        if not point.mpi:
            return command
        # The slot's own HOME, TMPDIR and GPUs mean nothing on another node.
        for_mpi = mpi.environment(point.mpi, batch, bool(image))
        for_mpi.update(mpi.rendezvous(point.mpi, self._slot.nodes_of(point)[0], batch))
        rank = command._replace(env={**self._identity(point), **for_mpi, **variables})
        if image and self._containers:
            rank = self._containers.rank_command(image, self._mounts(point), rank)
            rank = rank._replace(env={**for_mpi, **rank.env})
        rank = rank._replace(folder=command.folder if point.command else self._workspace.base(point))
        return rank._replace(argv=[*mpi.launcher(point.mpi, batch, rank, bool(image), is_timed), *rank.argv])

    def _ranks_shell(self, point: Point) -> RanksShell:
        ranks = point.mpi["nodes"] * point.mpi["ranks_per_node"]
        return RanksShell(self._host, self._slot.batch, self._slot.scratch, ranks)

    @contextlib.contextmanager
    def _service_shell(self, point: Point) -> Iterator[Shell]:
        """For the process that keeps a service, which shares no container or watchdog with the slot."""
        mark = {"CLUSTERBENCH_OWNER": self._service_owner}
        if point.image and self._containers:
            image = self._run.plan.images[point.image]
            with contextlib.closing(self._containers.separate_shell(image, self._mounts(point), mark)) as shell:
                yield shell
            return
        folder = self._workspace.own / "service"
        folder.mkdir(exist_ok=True)
        with contextlib.closing(processes.Watchdog(self._service_owner, folder)) as watchdog:
            yield HostShell(watchdog, {**self._inherited, **mark}, SERVICE_GRACE)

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
        mounts += [self._builds.mount(point)] if point.build else []
        return [*mounts, *self._convention(point).mounts(), *(Mount(*mount) for mount in point.mounts)]

    def _environment(self, point: Point) -> dict[str, str]:
        inside = self._containers.environment() if point.image and self._containers else {}
        return {**inside, **self._identity(point), "CLUSTERBENCH_NODE": self._slot.node}

    def _identity(self, point: Point) -> dict[str, str]:
        python = "python3" if point.image else self._host_python
        nodes = ",".join(self._slot.nodes_of(point))
        ours = {"CLUSTERBENCH_PYTHON": python, "CLUSTERBENCH_SLOT": str(self._slot.number), "CLUSTERBENCH_NODES": nodes}
        ours["GIT_CEILING_DIRECTORIES"] = self._workspace.git_ceilings(point)
        if lacking := [name for name in point.secrets if name not in self._secrets.variables]:
            raise PointCannotRun(f"the secret {lacking[0]} has not reached the node; let jobs inherit your variables")
        return {**ours, **{name: self._secrets.variables[name] for name in point.secrets}}

    def close(self) -> None:
        self._service.close()
        if self._containers:
            self._containers.close()
        self._host.close()
        self._watchdog.close()
        self._workspace.close()
