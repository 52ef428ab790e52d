"""A slot's containers: one for each image and set of mounts that it is using."""

from __future__ import annotations

import contextlib
import getpass
import os
import shlex
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..faults import NodeFault, PointCannotRun
from ..format.image import Image
from ..format.plan import Mount
from ..format.storage import SharedRun
from ..slot import Slot
from ..system import gpus
from ..system.processes import execute
from ..system.secrets import Secrets
from ..system.shell import Command, HostShell, Outcome, Shell, Write
from .registry import capable, working_runtime
from .runtime import Container, Runtime
from .session import ContainerShell, NoShell

MAX_OPEN = 8


class SlotContainers:
    def __init__(self, run: SharedRun, slot: Slot, folder: Path, host: HostShell, for_mpi: bool, gpu_mask: str) -> None:
        self._run, self._slot, self._folder, self._host, self._mask = run, slot, folder, host, gpu_mask
        names = capable(for_mpi, any(image.archive.endswith(".sif") for image in run.plan.images.values()))
        wanted = [name for name in names if name == run.plan.runtime]
        self.runtime, version = working_runtime(slot.batch.is_cluster, wanted or names)
        self.description = f"{self.runtime.name} {version}"
        self._gpus = gpus.select(slot.present_gpus, gpu_mask)
        self._secrets = Secrets(run.plan.secrets)
        self._loaded: dict[str, str] = {}
        self._shells: dict[tuple[str, tuple[Mount, ...]], ContainerShell | ContainerPerRun] = {}
        for name in ("home", "tmp"):
            (folder / name).mkdir(exist_ok=True)

    def shell(self, image: Image, mounts: Sequence[Mount]) -> Shell:
        key = image.digest, tuple(mounts)
        shell = self._shells.pop(key, None) or self._open(self._container(image, mounts))
        self._shells[key] = shell  # the dict stays in order of last use
        if len(self._shells) > MAX_OPEN:
            self._shells.pop(next(iter(self._shells))).close()
        return shell

    def environment(self) -> dict[str, str]:
        """The user has no account in the image, so programs must find their home and name in these variables."""
        variables = {"HOME": str(self._folder / "home"), "TMPDIR": str(self._folder / "tmp"), "USER": _user()}
        if not self._gpus:  # no driver, so no device is handed over or renumbered
            return {**variables, **{mask: os.environ[mask] for mask in gpus.MASKS if mask in os.environ}}
        is_amd = self._gpus[0].vendor == "amd"
        own = ",".join(gpu.device for gpu in self._gpus) if not is_amd else self._mask
        counted = ",".join(map(str, range(len(self._gpus))))
        return {**variables, gpus.MASKS[is_amd]: counted if self.runtime.renumbers_gpus else own}

    def separate_shell(self, image: Image, mounts: Sequence[Mount], env: Mapping[str, str]) -> ContainerShell:
        """In a container of its own, which the caller must close."""
        return ContainerShell(self.runtime, self._container(image, mounts)._replace(env=env), self._folder)

    def rank_command(self, image: Image, mounts: Sequence[Mount], command: Command) -> Command:
        """What a launcher runs for each rank, and the variables that it must pass on."""
        shared = [mount for mount in mounts if mount.source != str(self._slot.scratch)]
        container, secrets = _set_up(self._container(image, shared), command, self._secrets)
        return command._replace(
            argv=self.runtime.rank_command(container, command.argv), env=self.runtime.passing(secrets), unset=()
        )

    def attach(self, image: Image, mounts: Sequence[Mount], command: Command) -> int:
        """As `HostShell.attach`."""
        container = self._container(image, mounts)._replace(has_terminal=os.isatty(0) and os.isatty(1))
        with self._per_run(container).as_host_command(command) as on_host:
            return self._host.attach(on_host)

    def _per_run(self, container: Container) -> ContainerPerRun:
        return ContainerPerRun(self.runtime, container, self._folder, self._host, self._secrets)

    def _container(self, image: Image, mounts: Sequence[Mount]) -> Container:
        if image.architecture not in ("", os.uname().machine) and self._slot.batch.is_cluster:
            raise NodeFault(f"the image is for {image.architecture}, not {os.uname().machine}; set image.platform")
        for mount in mounts:
            if not os.path.exists(mount.source):
                raise PointCannotRun(f"{mount.source} does not exist here, so it cannot be mounted; correct `mounts`")
        if image.digest not in self._loaded:
            self._loaded[image.digest] = self.runtime.load(image, self._run, self._slot)
        name = f"clusterbench-{self._slot.job}-{self._slot.number}"
        return Container(name, self._loaded[image.digest], self._slot, mounts, self._gpus, "/", {})

    def _open(self, container: Container) -> ContainerShell | ContainerPerRun:
        session = ContainerShell(self.runtime, container, self._folder)
        try:
            session.start()
        except NoShell:
            return self._per_run(container)
        return session

    def close(self) -> None:
        for shell in self._shells.values():
            shell.close()


def _set_up(container: Container, command: Command, secrets: Secrets) -> tuple[Container, dict[str, str]]:
    """The container for one command, and the variables that hold a secret."""
    hidden = {name: text for name, text in command.env.items() if secrets.are_in(text)}
    shown = {name: text for name, text in command.env.items() if name not in hidden}
    return container._replace(folder=str(command.folder), env=shown, secrets=list(hidden)), hidden


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


class ContainerPerRun:
    """For an image without a shell: a container for each run of its entry point, start included."""

    def __init__(self, runtime: Runtime, container: Container, folder: Path, host: HostShell, secrets: Secrets) -> None:
        self._runtime, self._container, self._folder, self._host = runtime, container, folder, host
        self._secrets = secrets

    def script(self, text: str) -> list[str]:
        raise PointCannotRun(
            "the image has no `sh` to run a command with; add one, or use only the image's entry point"
        )

    def run(self, command: Command, write: Write) -> Outcome:
        with self.as_host_command(command) as on_host:
            outcome = self._host.run(on_host, write)
        return Outcome(outcome.exit_status, outcome.seconds)  # the CPU time and memory are only the client's

    @contextlib.contextmanager
    def as_host_command(self, command: Command) -> Iterator[Command]:
        """Afterwards, the container is gone."""
        name, runtime = f"{self._container.name}-{uuid.uuid4().hex[:6]}", self._runtime
        container, secrets = _set_up(self._container._replace(name=name), command, self._secrets)
        removal, script = runtime.removal(name), self._folder / f"{name}.remove"
        script.write_text(shlex.join(removal))
        env, dropped = (
            {**runtime.environment, **runtime.passing(secrets)},
            os.environ.keys() - runtime.environment.keys(),
        )
        try:
            yield Command(runtime.command(container, command.argv), self._folder, env, command.timeout, dropped)
        finally:
            if removal:
                execute(removal, env=self._runtime.environment)
            script.unlink()

    def close(self) -> None:
        pass
