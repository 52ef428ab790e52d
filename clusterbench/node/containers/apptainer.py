"""Apptainer, or Singularity. Its images are SIF files, which the nodes share."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..faults import NodeFault, last_lines
from ..format.image import Image
from ..format.storage import SharedRun, create, names
from ..slot import Slot
from ..system import signals
from ..system.gpus import MASKS
from ..system.processes import execute, locked
from .runtime import Container, require_space, unpack, verified_archive

CONVERSION_TIMEOUT = 3600
TURN = 600  # seconds after which another worker converts too, in case the first has died

# An MPI rank learns who it is from variables that exist only once the launcher has started it. This script passes
# them into the container. $0 is the prefix that makes Apptainer pass a variable on, and $1 the prefixes to look for.
PASS_VARIABLES = """\
for prefix in $1; do
    eval 'names=("${!'"$prefix"'@}")'
    for name in "${names[@]}"; do export "$0$name=${!name}"; done
done
exec "$2" "$3" ${PMIX_SERVER_TMPDIR:+"--bind=$PMIX_SERVER_TMPDIR"} "${@:4}"
"""
RANK_VARIABLES = (
    "PMIX_",
    "PMI_",
    "OMPI_",
    "NCCL_",
    "UCX_",
    "FI_",
    "I_MPI_",
    "MPICH_",
    "HYDRA_",
    "RANK",
    "LOCAL_RANK",
    "GROUP_RANK",
    "CLUSTERBENCH_RANK",
    "CLUSTERBENCH_NODE",
    "CLUSTERBENCH_PEER",
    *MASKS,
)


class Apptainer:
    name = "apptainer"
    starts_ranks = runs_sif_files = True
    renumbers_gpus = False

    def __init__(self, is_cluster: bool) -> None:
        self._program = "singularity" if shutil.which("singularity") and not shutil.which("apptainer") else "apptainer"
        self._prefix = f"{self._program.upper()}ENV_"
        self.environment = {
            name: text for name, text in os.environ.items() if not name.startswith(("APPTAINERENV_", "SINGULARITYENV_"))
        }

    def probe(self) -> str:
        status, output, error = execute([self._program, "--version"])
        if status:
            raise NodeFault(last_lines(error))
        if "--no-eval" not in execute([self._program, "exec", "--help"])[1]:
            raise NodeFault(f"{output.strip()} is too old; Apptainer 1.1 or SingularityCE 3.10 is needed")
        return output.split()[-1]

    def drawback(self) -> str:
        return ""

    def check_mounts(self) -> None:
        pass

    def load(self, image: Image, run: SharedRun, slot: Slot) -> str:
        """One worker of a round converts the image, and the others wait for it."""
        key, folder = image.digest[:16], run.root / run.plan.layout.images
        if image.archive.endswith(".sif"):
            with locked(slot.scratch / f"{key}.lock"):
                if not (mark := slot.scratch / f"{key}.verified").exists():
                    verified_archive(run, image)
                    mark.touch()
            return str(folder / image.archive)
        sif, claims = folder / f"{key}.sif", run.root / f"Rounds/.images/{slot.round:04d}"
        began = time.monotonic()
        for _ in signals.ticks(CONVERSION_TIMEOUT, 0.25):
            if sif.name in names(folder) and sif.exists():
                return str(sif)
            failures = sum(name.startswith(f"{key}.failed.") for name in names(claims))
            turn = failures + int((time.monotonic() - began) / TURN)
            claim = claims / f"{key}.converting.{turn}"
            if not claim.exists() and create(claim):
                try:
                    self._convert(image, sif, run, slot)
                except (NodeFault, OSError):
                    create(claims / f"{key}.failed.{turn}")  # lets another node try
                    raise
                return str(sif)
        raise NodeFault("gave up waiting for another node to convert the image to SIF")

    def _convert(self, image: Image, sif: Path, run: SharedRun, slot: Slot) -> None:
        variable = f"{self._program.upper()}_TMPDIR"  # a site sets it where TMPDIR is too small for this
        place = os.environ[variable] if os.path.isdir(os.environ.get(variable, "")) else str(slot.scratch)
        with tempfile.TemporaryDirectory(dir=place) as folder:
            source = f"docker://{image.pull}"
            if not image.pull:
                archive = verified_archive(run, image)
                require_space(place, 3 * archive.stat().st_size, variable)  # the tar, its files, and the SIF
                with open(f"{folder}/image.tar", "wb") as tar:
                    unpack(archive, tar)
                source = f"docker-archive:{tar.name}"
            private = {f"{self._program.upper()}_{kind}DIR": folder for kind in ("TMP", "CACHE")}
            build = [self._program, "build", f"{folder}/image.sif", source]
            status, _, error = execute(build, CONVERSION_TIMEOUT, {**self.environment, **private})
            if status:
                raise NodeFault(f"{self._program} could not convert the image: {last_lines(error)}")
            sif.parent.mkdir(parents=True, exist_ok=True)
            draft = sif.with_name(f".{slot.owner}.tmp")
            try:
                with open(f"{folder}/image.sif", "rb") as built, draft.open("wb") as copy:
                    shutil.copyfileobj(built, copy, 1 << 20)
                    copy.flush()
                    os.fsync(copy.fileno())
                with contextlib.suppress(FileExistsError):  # one that is in use must not be replaced
                    os.link(draft, sif)
            finally:
                draft.unlink(missing_ok=True)

    def command(self, container: Container, argv: Sequence[str]) -> list[str]:
        tmp = container.slot.scratch / f"{container.name}.tmp"
        tmp.mkdir(exist_ok=True)
        options = ["--pid", "--no-mount=tmp", f"--bind={tmp}:/tmp", f"--bind={tmp}:/var/tmp"]
        return [*self._variables(container), self._program, "exec", *options, *self._arguments(container), *argv]

    def rank_command(self, container: Container, argv: Sequence[str]) -> list[str]:
        """Ranks share their node's /tmp and see its processes, as MPI's shared memory needs."""
        prefixes = " ".join([*RANK_VARIABLES, *container.slot.batch.rank_variables])
        forwarding = ["bash", "--norc", "-c", PASS_VARIABLES, self._prefix, prefixes]
        return [*self._variables(container), *forwarding, self._program, "exec", *self._arguments(container), *argv]

    def _variables(self, container: Container) -> list[str]:
        """These go through the environment, since `--env` splits at commas. HOME cannot be set this way."""
        return ["env", *(f"{self._prefix}{name}={text}" for name, text in container.env.items() if name != "HOME")]

    def _arguments(self, container: Container) -> list[str]:
        options = ["--cleanenv", "--no-eval", "--no-home", "--no-mount=cwd", f"--pwd={container.folder}"]
        options += [
            f"--bind={source}:{target}{':ro' if read_only else ''}" for source, target, read_only in container.mounts
        ]
        if any(gpu.vendor == "nvidia" for gpu in container.gpus):
            options.append("--nv")  # for the driver's libraries; a ROCm image brings its own
        return [*options, container.image]

    def passing(self, secrets: Mapping[str, str]) -> dict[str, str]:
        return {f"{self._prefix}{name}": text for name, text in secrets.items()}

    def removal(self, name: str) -> list[str]:
        return []
