"""The build that installs `image.packages` on top of an image."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from clusterbench.images.build.context import as_tar

_SUFFIXES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")
_FOLDER = "/opt/clusterbench-packages"
_NO_PYTHON = "image.packages: the image has no python3 on its PATH; install Python and pip in it"


def problems(packages: Sequence[str]) -> list[str]:
    return [
        f"image.packages: {package} is not an sdist or a wheel; make one with `python -m build`"
        for package in packages
        if not (package.endswith(_SUFFIXES) and Path(package).is_file())
    ]


# installer.py is copied into the image, so any edit to it changes the digest of every image that has packages.
def pack(base: str, user: str, packages: Sequence[str]) -> AbstractContextManager[IO[bytes]]:
    """Make the build context. Installing needs root, so `user`, the base image's user, is restored afterwards."""
    install = ["USER 0", _run("install"), f"USER {user}"] if user else [_run("install")]
    lines = [f"FROM {base}", f"COPY packages {_FOLDER}", *install, _run("confirm")]
    return as_tar(
        {
            "Dockerfile": "\n".join(lines).encode(),
            "packages/installer.py": Path(__file__).with_name("installer.py").read_bytes(),
            **{f"packages/given/{number}/{Path(path).name}": Path(path) for number, path in enumerate(packages)},
        }
    )


def _run(step: str) -> str:
    find_python = f"python=$(command -v python3 || command -v python) || {{ echo '{_NO_PYTHON}'; exit 1; }}"
    return "RUN " + json.dumps(["sh", "-c", f'{find_python}; exec "$python" {_FOLDER}/installer.py {step}'])
