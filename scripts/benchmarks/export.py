"""Exporting an image, beside `docker save | pigz -1` and the whole image through mgzip's defaults.

Uses the engine at DOCKER_HOST, or else starts the test cluster for one. The CPU time is each side's whole process,
start-up included; the engine's own work is the same for all and is left out.
"""

import gzip
import hashlib
import os
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from ratios import Ratio, show

IMAGE = "localhost/clusterbench-export-benchmark:1"
IMAGE_BYTES = 450_000_000
MEMORY_LIMIT_MB = 150

OURS = """
import sys
from pathlib import Path
from clusterbench.config.keys.sources import ImageSource
from clusterbench.images.prepare import export, obtain
from clusterbench.progress import SILENT
name, target, compression = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
obtained = obtain(ImageSource(ref=name, compression=compression), sys.stderr.buffer, SILENT)
(target.parent / export(obtained, target.parent, SILENT).archive).rename(target)
"""
MGZIP = """
import sys, docker, mgzip
with mgzip.open(sys.argv[2], "wb") as file:
    file.write(b"".join(docker.from_env(timeout=600).api.get_image(sys.argv[1])))
"""
PIGZ = 'set -o pipefail; docker save "$0" | pigz -1 > "$1"'


class Cost(NamedTuple):
    cpu_seconds: float
    archive_mb: float
    memory_mb: float


@contextmanager
def engine() -> Iterator[None]:
    if "DOCKER_HOST" in os.environ:
        yield
        return
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from tests.lab import Lab

    with Lab(nodes=1) as lab, mock.patch.dict(os.environ, DOCKER_HOST=lab.docker_host):
        yield


def import_image(folder: Path) -> str:
    """An image of real programs and libraries, this Python's and this machine's. Returns its layer's hash."""
    roots = (sysconfig.get_path("stdlib"), "/usr/bin", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib")
    files = dict.fromkeys(path for root in roots for path in sorted(Path(root).rglob("*")) if path.is_file())
    layer = folder / "layer.tar"
    with tarfile.open(layer, "w") as tar:
        for path in files:
            if tar.offset < IMAGE_BYTES and os.access(path, os.R_OK):
                tar.add(path)
    assert layer.stat().st_size >= IMAGE_BYTES, "this machine has too few libraries to fill the image"
    subprocess.run(["docker", "import", layer, IMAGE], check=True, stdout=subprocess.DEVNULL)
    with layer.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def holds_layer(archive: Path, layer_hash: str) -> bool:
    with gzip.open(archive) as plain, tarfile.open(fileobj=plain, mode="r:") as tar:
        for member in tar:
            if member.size > IMAGE_BYTES // 10:
                layer = tar.extractfile(member)
                if layer.peek(2).startswith(b"\x1f\x8b"):  # as the containerd store saves it
                    layer = gzip.open(layer)  # noqa: SIM115
                return hashlib.file_digest(layer, "sha256").hexdigest() == layer_hash
    return False


def cost(program: list[str], archive: Path, layer_hash: str, *arguments: str) -> Cost:
    process = subprocess.Popen([*program, IMAGE, archive, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and holds_layer(archive, layer_hash), f"{archive.name} does not hold the image"
    return Cost(usage.ru_utime + usage.ru_stime, archive.stat().st_size / 1e6, usage.ru_maxrss * 1024 / 1e6)


def measure() -> list[Ratio]:
    with engine(), tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        layer_hash = import_image(folder)
        try:
            fast = cost([sys.executable, "-c", OURS], folder / "fast.tar.gz", layer_hash, "fast")
            small = cost([sys.executable, "-c", OURS], folder / "small.tar.gz", layer_hash, "small")
            pigz = cost(["bash", "-c", PIGZ], folder / "pigz.tar.gz", layer_hash)
            whole = cost([sys.executable, "-c", MGZIP], folder / "mgzip.tar.gz", layer_hash)
        finally:
            found = subprocess.run(["docker", "images", "--quiet", IMAGE], capture_output=True, text=True, check=True)
            subprocess.run(["docker", "rmi", "--force", found.stdout.strip()], check=True, stdout=subprocess.DEVNULL)
    work, mgzip = f"Export of a {IMAGE_BYTES // 10**6} MB image", "mgzip's defaults"
    return [
        Ratio(f"{work}: CPU", mgzip, fast.cpu_seconds, whole.cpu_seconds, "s", 25),
        Ratio(f"{work}: CPU", "pigz -1", fast.cpu_seconds, pigz.cpu_seconds, "s", 2),
        Ratio(f"{work}: size", mgzip, fast.archive_mb, whole.archive_mb, "MB", 1 / 1.15),
        Ratio(f"{work}: size", "pigz -1", fast.archive_mb, pigz.archive_mb, "MB", 1 / 1.15),
        Ratio(f"{work}: memory", "the limit", fast.memory_mb, MEMORY_LIMIT_MB, "MB", 1),
        Ratio(f"{work}, `small`: size", mgzip, small.archive_mb, whole.archive_mb, "MB", 1 / 1.15),
        Ratio(f"{work}, `small`: memory", "the limit", small.memory_mb, MEMORY_LIMIT_MB, "MB", 1),
    ]


if __name__ == "__main__":
    show(measure())
