"""A base image with Python and pip, put together from this machine's own files, since no registry is at hand."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.busybox import build_context

SITE = Path(sysconfig.get_path("purelib"))


def python_context(folder, folders=(), libraries=()):
    """`folders` are copied to the same place. So is all that they and `libraries` link to."""
    root, python = build_context(folder) / "root", Path(sys.executable).resolve()
    unused = shutil.ignore_patterns(
        "test", "config-*", "idlelib", "site-packages", "EXTERNALLY-MANAGED", "*.a", "include"
    )
    native = [python, *libraries]
    for source in map(Path, [sysconfig.get_path("stdlib"), *folders]):
        shutil.copytree(source, root / source.relative_to("/"), ignore=unused, ignore_dangling_symlinks=True)
        native += source.glob("**/*.so")
    linked = map(
        Path, re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", *native], capture_output=True, text=True).stdout)
    )
    certificates = Path("/etc/ssl/certs/ca-certificates.crt")  # Debian 13's pip does not start without them
    for path in {python, certificates, *(path for path in linked if SITE not in path.parents)}:
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    for pattern in ("pip-*.whl", "setuptools-*.whl"):
        shutil.unpack_archive(next(Path("/usr/share/python-wheels").glob(pattern)), root / "opt/tools", "zip")
    with (folder / "Dockerfile").open("a") as file:
        file.write(f"COPY root /\nRUN ln -sf {python} /bin/python3\nENV PYTHONPATH=/opt/tools PIP_NO_INDEX=1\n")
    return folder
