"""One measurement, with all that comes before it: `activate`, `build`, `prepare`, `service`, warm-up and `before`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ..containers.slot_containers import SlotContainers
from ..faults import NodeFault, PointCannotRun
from ..format.journal import Journal, as_text
from ..format.plan import Mount, Point, Pool
from ..format.records import Record
from ..format.storage import SharedRun
from ..slot import Slot
from ..system import cpus, gpus, processes, regexes
from ..system.secrets import Secrets
from ..system.shell import Command, HostShell, Shell
from . import mpi
from .activation import Activations
from .builds import Builds
from .conventions import Convention
from .preparation import Preparation
from .sagemaker import SageMakerFolders
from .service import SlotService
from .stage import Stage
from .steps import StepFailed, Steps
from .tensile import TensileFolders
from .workspace import Workspace, keep

SERVICE_GRACE = 3  # seconds between SIGTERM and SIGKILL


class Runner:
    def __init__(self, run: SharedRun, slot: Slot, pool: Pool) -> None:
        self._run, self._slot, self._pool = run, slot, pool
        self._workspace = Workspace(run, slot)
        self._watchdog = processes.Watchdog(slot.owner, self._workspace.own)
        environment = gpus.with_one_mask(slot.batch.command_environment(os.environ), slot.present_gpus)
        environment["CLUSTERBENCH_OWNER"] = slot.owner  # by which the watchdog knows this slot's processes
        self._inherited, self._secrets = environment, Secrets(run.plan.secrets)
        self._host = HostShell(self._watchdog, environment, grace=4 if pool.mpi_nodes else 0)
        self._containers: SlotContainers | None = None
        self._host_python = run.plan.interpreter if os.access(run.plan.interpreter, os.X_OK) else "python3"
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
        self._steps = Steps(slot, pool, self._secrets)
        self._activations = Activations(self._workspace, self._steps)
        self._builds = Builds(run, slot, self._workspace.own, self._secrets)
        self._preparation = Preparation(run.plan, slot, self._workspace, self._steps, self._builds, self.provenance)
        self._service = SlotService(self._workspace, self._secrets)

    def get_ready(self, point: Point) -> None:
        """Load the image and start its container, so that a fault shows before the measurement counts as begun."""
        with contextlib.suppress(PointCannotRun):
            self._shell(point)

    def measure(self, key: str, point: Point, repeat: int, journal: Journal) -> Record:
        try:
            stage = self._stage(point, journal)
            for _ in range(0 if key in self._warm else point.warmup):
                self._execute("warm-up", stage, repeat, None)
            self._warm.add(key)
            return self._execute("command", stage, repeat, f"{key}.{repeat}")
        except StepFailed as failure:
            record = failure.record
            if record["status"] != "interrupted" and point.invalid:
                output = as_text(journal.read(record["log"]).encode())
                with contextlib.suppress(regexes.TooSlow):  # the report says so
                    if any(regexes.search(regex, output) for regex in point.invalid):
                        record["hopeless"] = True
            return record
        except PointCannotRun as reason:
            return {"status": "failed", "reason": str(reason), "started": time.time()}

    @contextlib.contextmanager
    def visit(self, point: Point, journal: Journal) -> Iterator[tuple[Command, Command]]:
        """Set all up as for a measurement. Gives its command, and a shell in its place. Raises as the steps do."""
        stage = self._stage(point, journal)
        working_folder = self._workspace.working_folder(point, stage.contents)
        with working_folder as folder, self._variables(point, folder, 0) as variables:
            self._before(stage, folder, variables)
            command = self._command(stage, folder, variables)
            yield (
                command,
                command._replace(argv=(self._host if point.mpi else stage.shell).script("")[:1], folder=folder),
            )

    def attach(self, point: Point, command: Command) -> int:
        """Run a command where the point's own starts, with our input and output. Returns its exit status."""
        if point.image and self._containers and not point.mpi:
            return self._containers.attach(self._run.plan.images[point.image], self._mounts(point), command)
        return self._host.attach(command)

    def _stage(self, point: Point, journal: Journal) -> Stage:
        shell = self._shell(point)
        stage = Stage(point, shell, journal, self._environment(point), contents=self._workspace.files(point))
        if point.activate:
            stage = self._activations.applied(stage)
        if point.build:
            stage = self._preparation.built(stage)
        if point.prepare:
            stage = self._preparation.prepared(stage)
        if self._service.provide(stage, lambda: self._service_shell(point)):
            self._warm.clear()
        return stage

    @contextlib.contextmanager
    def _variables(self, point: Point, folder: Path, repeat: int) -> Iterator[dict[str, str]]:
        """Those of one measurement. The folders that they name are there for as long."""
        with self._convention(point).provided(folder) as variables:
            yield {**variables, **self._service.variables, "CLUSTERBENCH_REPEAT": str(repeat), **point.env}

    def _execute(self, step: str, stage: Stage, repeat: int, name: str | None) -> Record:
        """`name` names the folder for its artifacts. It is None for a warm-up, which keeps none."""
        point, journal = stage.point, stage.journal
        record: Record = {}
        before: Record = {}
        with self._workspace.working_folder(point, stage.contents) as folder:
            try:
                with self._variables(point, folder, repeat) as variables:
                    before = self._before(stage, folder, variables)
                    command = self._command(stage, folder, variables)
                    record = self._steps.run(step, self._host if point.mpi else stage.shell, command, journal)
                    self._service.check(stage)
            except StepFailed as failure:
                record = failure.record
                if record["status"] != "interrupted":
                    self._service.check(stage, has_client_failed=True)
                raise
            finally:
                if before.get("left_running"):
                    record["left_running"] = "before"
                if record and name:
                    if keep(point.artifacts, folder, journal.artifacts / name, self._secrets):
                        record["artifacts"] = name
                    self._convention(point).keep_outputs(journal.artifacts, record["status"] == "ok")
        return record

    def _before(self, stage: Stage, folder: Path, variables: dict[str, str]) -> Record:
        if not (text := stage.point.before):
            return {}
        return self._steps.run(
            "before", stage.shell, stage.command(text, folder, variables, stage.point.timeout), stage.journal
        )

    def _command(self, stage: Stage, folder: Path, variables: dict[str, str]) -> Command:
        point, batch = stage.point, self._slot.batch
        image, variables = self._run.plan.images.get(point.image), {**variables, **stage.activated}
        command = Command([], folder, {**stage.ours, **variables}, point.timeout, stage.unset)
        if image and not point.command:
            command = command._replace(argv=image.entry_point, folder=Path(image.workdir or folder))
        else:
            command = command._replace(argv=stage.shell.script(point.command))
        if not point.mpi:
            return command
        # The slot's own HOME, TMPDIR and GPUs mean nothing on another node.
        for_mpi = mpi.environment(point.mpi, bool(image))
        for_mpi.update(mpi.rendezvous(point.mpi, self._slot.nodes_of(point)[0], batch.is_cluster))
        rank = command._replace(env={**self._identity(point), **for_mpi, **variables})
        if image and self._containers:
            rank = self._containers.rank_command(image, self._mounts(point), rank)
            rank = rank._replace(env={**for_mpi, **rank.env})
        argv = [*mpi.launcher(point.mpi, batch, rank.env, bool(image)), *rank.argv]
        return rank._replace(argv=argv, folder=command.folder if point.command else self._workspace.base(point))

    @contextlib.contextmanager
    def _service_shell(self, point: Point) -> Iterator[Shell]:
        """For the process that keeps a service, which shares no container or watchdog with the slot."""
        if point.image and self._containers:
            image = self._run.plan.images[point.image]
            with contextlib.closing(self._containers.separate_shell(image, self._mounts(point))) as shell:
                yield shell
            return
        owner, folder = f"{self._slot.owner}-service", self._workspace.own / "service"
        folder.mkdir(exist_ok=True)
        with contextlib.closing(processes.Watchdog(owner, folder)) as watchdog:
            yield HostShell(watchdog, {**self._inherited, "CLUSTERBENCH_OWNER": owner}, SERVICE_GRACE)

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
