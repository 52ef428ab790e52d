"""Runs inside the image, under its Python (3.8 or newer), to install the packages under test."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from importlib import metadata, util
from pathlib import Path

HERE = Path(__file__).parent
WHEELS = HERE / "wheels"
NAMES = HERE / "names.txt"


def pip(*arguments: str | Path) -> bool:
    settings = {"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}
    environment = {**os.environ, **settings, "PIP_ROOT_USER_ACTION": "ignore", "PIP_USER": "0"}
    return subprocess.run([sys.executable, "-m", "pip", *arguments], env=environment, cwd="/").returncode == 0


def build_wheel(sdist: Path) -> None:
    command: list[str | Path] = ["wheel", "--no-deps", "--wheel-dir", WHEELS, sdist]
    # Where no index can be reached, the image's own build tools may do.
    if not (pip(*command) or pip(*command, "--no-build-isolation")):
        sys.exit(f"{sdist.name}: pip cannot build it; install what it needs in the image, or give a wheel")
    if any(WHEELS.glob("UNKNOWN-*")):
        sys.exit(f"{sdist.name}: the image's setuptools is too old to read it; upgrade that, or give a wheel")


def install() -> None:
    if not pip("--version"):
        sys.exit(f"{sys.executable} has no pip; install it in the image")
    os.umask(0o022)
    WHEELS.mkdir()
    given = sorted(HERE.glob("given/*/*"))
    for package in given:
        if package.suffix == ".whl":
            shutil.copy(package, WHEELS)
        else:
            build_wheel(package)
    wheels = sorted(WHEELS.iterdir())
    if len(wheels) < len(given):
        sys.exit("a package is given twice; keep one of each")
    # Unforced, pip keeps an installed copy of the same version; forced, it would replace every dependency too.
    if not (pip("install", "--force-reinstall", "--no-deps", *wheels) and pip("install", *wheels)):
        sys.exit("pip cannot install the packages, or what they depend on; see above")
    NAMES.write_text(" ".join(wheel.name.partition("-")[0] for wheel in wheels))
    shutil.rmtree(WHEELS)
    shutil.rmtree(HERE / "given")


def rival_of(name: str) -> str | None:
    """Where Python finds the package first, unless that copy is ours."""
    found = metadata.distribution(name)
    if WHEELS.as_uri() not in (found.read_text("direct_url.json") or ""):
        return str(found.locate_file(""))
    # A source folder on PYTHONPATH has no metadata.
    if name.isidentifier() and any(file.parts[0] in (name, name + ".py") for file in found.files or ()):
        module = util.find_spec(name)
        if module and module.origin and not module.origin.startswith(str(found.locate_file(name))):
            return module.origin
    return None


def confirm() -> None:
    """As the image's user, whose own site-packages come first."""
    del sys.path[0]  # this folder
    for name in NAMES.read_text().split():
        if place := rival_of(name):
            pip("uninstall", "--yes", name)
            try:
                replaced = rival_of(name) is None
            except metadata.PackageNotFoundError:
                replaced = False
            if not replaced:
                sys.exit(f"{name}: the copy in {place} hides the one under test; remove it from the image")


if __name__ == "__main__":
    {"install": install, "confirm": confirm}[sys.argv[1]]()
