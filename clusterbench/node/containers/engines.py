"""Docker and Podman, whose command lines are nearly the same."""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..faults import NodeFault, last_lines
from ..format.image import Image
from ..format.plan import digest
from ..format.storage import SharedRun
from ..slot import Slot
from ..system.processes import execute, locked
from .runtime import PRIVATE_TMP, Container, private_folder, require_space, unpack, verified_archive

LOAD_TIMEOUT = 7200


class Engine:
    name = ""
    starts_ranks = runs_sif_files = False
    renumbers_gpus = True

    def __init__(self, is_cluster: bool) -> None:
        self._is_cluster = is_cluster
        self._program = [self.name]
        self.environment = dict(os.environ)

    def drawback(self) -> str:
        return ""

    def check_mounts(self) -> None:
        pass

    def load(self, image: Image, run: SharedRun, slot: Slot) -> str:
        with locked(private_folder() / f"{self.name}-{image.digest[:16]}.lock"):
            if execute([*self._program, "image", "inspect", image.tag], env=self.environment)[0] == 0:
                return image.tag
            if image.pull:
                self._call("pull", image.pull, timeout=LOAD_TIMEOUT)
                loaded = [image.pull]
            else:
                report = self._load(verified_archive(run, image), slot.scratch)
                loaded = re.findall(r"^Loaded image(?: ID|\(s\))?: ([^\s,]+)", report, re.MULTILINE)
            if not loaded:
                raise NodeFault(f"{self.name} found no image in {image.archive}; make it with `docker save`")
            self._call("tag", loaded[0], image.tag)  # the user's own tag may later be moved to another image
        return image.tag

    def command(self, container: Container, argv: Sequence[str]) -> list[str]:
        # No --init: the shell inside is the first process, and its end is the end of all the others.
        options = ["--rm", "--interactive", "--pull=never", "--network=host", "--log-driver=none", "--no-healthcheck"]
        options += [f"--name={container.name}", f"--label=clusterbench.job={container.slot.job}"]
        options += [f"--workdir={container.folder}", *(f"--env={name}={text}" for name, text in container.env.items())]
        options += [f"--env={name}" for name in container.secrets] + ["--tty"] * container.has_terminal
        options.append(f"--shm-size={os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 2}")
        for source, target, read_only in container.mounts:
            fields = ["type=bind", f"source={source}", f"target={target}"]
            if read_only:
                fields.append("readonly")
            options.append("--mount=" + ",".join(map(_csv_field, fields)))
        if devices := [gpu.device for gpu in container.gpus if gpu.vendor == "amd"]:
            options += [
                *(f"--device={device}" for device in ["/dev/kfd", *devices]),
                "--security-opt=seccomp=unconfined",
            ]
        options += self._own_options(container)
        return [*self._program, "run", *options, f"--entrypoint={argv[0]}", container.image, *argv[1:]]

    def rank_command(self, container: Container, argv: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def passing(self, secrets: Mapping[str, str]) -> dict[str, str]:
        return dict(secrets)

    def removal(self, name: str) -> list[str]:
        return [*self._program, "rm", "--force", name]

    def _call(self, *arguments: str, timeout: float = 120) -> str:
        status, output, error = execute([*self._program, *arguments], timeout, self.environment)
        if status:
            raise NodeFault(f"{self.name} {arguments[0]} failed: {last_lines(error or output)}")
        return output

    def _load(self, archive: Path, scratch: Path) -> str:
        raise NotImplementedError

    def _own_options(self, container: Container) -> list[str]:
        raise NotImplementedError


def _csv_field(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"]', text) else text


def _nvidia(container: Container) -> list[str]:
    return [gpu.device for gpu in container.gpus if gpu.vendor == "nvidia"]


class Docker(Engine):
    name = "docker"
    _is_rootless = False

    def probe(self) -> str:
        address = self.environment.get("DOCKER_HOST", "")
        if self._is_cluster and not (address.startswith("unix://") and Path(address[len("unix://") :]).exists()):
            self.environment.pop("DOCKER_HOST", None)  # it names the submitter's daemon, not this node's
        # As JSON, since a template that names the daemon's fields fails where the daemon is down.
        _, output, error = execute(["docker", "info", "--format={{json .}}"], env=self.environment)
        info = json.loads(output) if output.startswith("{") else {}
        version, host = str(info.get("ServerVersion", "")), info.get("Name", "")
        if not version:
            cause = last_lines("\n".join(info.get("ServerErrors") or [error]))
            raise NodeFault(
                f"the Docker daemon does not answer, or this user may not use it ({cause})" if info else cause
            )
        if self._is_cluster and host.partition(".")[0] != socket.gethostname().partition(".")[0]:
            raise NodeFault(f"docker would run containers on {host}, not here; switch to the default Docker context")
        self._is_rootless = "rootless" in str(info.get("SecurityOptions"))
        return version

    def check_mounts(self) -> None:
        with tempfile.NamedTemporaryFile(suffix=".tar") as empty:
            tarfile.open(empty.name, "w").close()
            image = self._call("import", empty.name).strip()
            try:
                self._call(
                    "rm", self._call("create", f"--mount=type=bind,source={empty.name},target=/x", image, "x").strip()
                )
            except NodeFault as fault:
                raise NodeFault(f"{fault}; {PRIVATE_TMP}") from None
            finally:
                self._call("rmi", image)

    def _load(self, archive: Path, scratch: Path) -> str:
        return self._call("load", "--quiet", f"--input={archive}", timeout=LOAD_TIMEOUT)

    def _own_options(self, container: Container) -> list[str]:
        options = []
        if uuids := _nvidia(container):
            options.append(f'--gpus="device={",".join(uuids)}"')
        else:
            options.append("--env=NVIDIA_VISIBLE_DEVICES=void")  # CUDA images ask for all, and may get them
        if self._is_rootless:
            return [*options, "--user=0:0"]  # root inside a rootless container is this user outside
        options += [f"--user={os.getuid()}:{os.getgid()}", *(f"--group-add={group}" for group in os.getgroups())]
        # The daemon is outside the job, so it knows nothing of the job's limits.
        if container.slot.cpus and (self._is_cluster or container.slot.places > 1):
            options.append(f"--cpuset-cpus={container.slot.cpus}")
        if megabytes := container.slot.batch.memory_limit():
            options.append(f"--memory={megabytes // container.slot.places}m")
        return options


def _local_tmpdir() -> Path:
    """TMPDIR, unless it is on a network file system."""
    folder = os.environ.get("TMPDIR") or "/tmp"
    kind = execute(["stat", "--file-system", "--format=%T", folder])[1].strip()
    return Path(folder if kind in ("ext2/ext3", "xfs", "btrfs", "tmpfs") and os.access(folder, os.W_OK) else "/tmp")


class Podman(Engine):
    name = "podman"
    _id_ranges = 0

    def probe(self) -> str:
        if os.getuid():
            # Its store does not work on NFS, and a job has no runtime folder of the login session.
            folder = private_folder()
            store = _local_tmpdir() / folder.name / "podman"
            if store.parent != folder:  # each store needs runtime files of its own, under a path that is short
                store.parent.mkdir(mode=0o700, exist_ok=True)
                folder = folder / digest(os.fsencode(store))[:6]
                folder.mkdir(exist_ok=True)
            (folder / "run").mkdir(mode=0o700, exist_ok=True)
            self.environment["XDG_RUNTIME_DIR"] = str(folder / "run")
            self.environment["XDG_DATA_HOME"] = str(folder)  # for its cache, which nodes would corrupt in a shared home
            self.environment.pop("DBUS_SESSION_BUS_ADDRESS", None)
            login = Path(os.environ.get("XDG_RUNTIME_DIR", "/none"), "containers/auth.json")
            if login.exists():
                self.environment.setdefault("REGISTRY_AUTH_FILE", str(login))
            self._program = ["podman", f"--root={store}", f"--runroot={folder}/run/containers"]
        with locked(private_folder() / "podman.lock"):  # two slots must not set its store up at once
            try:
                version, ranges = self._info()
            except NodeFault as fault:
                if "pause process" not in str(fault) or not os.getuid():
                    raise
                # Podman takes its runtime folder to be emptied by a reboot, but ours is on a disk.
                shutil.rmtree(runtime := self.environment["XDG_RUNTIME_DIR"], ignore_errors=True)
                os.makedirs(runtime, mode=0o700, exist_ok=True)
                version, ranges = self._info()
        self._id_ranges = int(ranges)
        return version

    def _info(self) -> list[str]:
        if not (words := self._call("info", "--format={{.Version.Version}} {{len .Host.IDMappings.UIDMap}}").split()):
            raise NodeFault("podman info printed nothing")  # it exits with 0 when the end of the job stops it
        return words

    def drawback(self) -> str:
        if os.getuid() and self._id_ranges < 2:
            return "this user has no range in /etc/subuid, without which most images cannot be loaded"
        return ""

    def removal(self, name: str) -> list[str]:
        folder = self.environment.get("XDG_RUNTIME_DIR", "")
        return ["env", f"XDG_RUNTIME_DIR={folder}", *self._program, "rm", "--force", "--time=0", name]

    def _load(self, archive: Path, scratch: Path) -> str:
        require_space(scratch, 2 * archive.stat().st_size, "TMPDIR")
        with tempfile.NamedTemporaryFile(dir=scratch, suffix=".tar") as tar:
            unpack(archive, tar)
            return self._call("load", "--quiet", f"--input={tar.name}", timeout=LOAD_TIMEOUT)

    def _own_options(self, container: Container) -> list[str]:
        options = [f"--user={os.getuid()}:{os.getgid()}", "--security-opt=label=disable", "--http-proxy=false"]
        options += [f"--device=nvidia.com/gpu={uuid}" for uuid in _nvidia(container)]
        options.append("--env=NVIDIA_VISIBLE_DEVICES=void")
        if os.getuid():
            options.append("--userns=keep-id")
            if any(gpu.vendor == "amd" for gpu in container.gpus):
                options.append("--group-add=keep-groups")  # the render group
        return options
