import gzip
import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from clusterbench.errors import ClusterbenchError
from tests.busybox import build_context
from tests.images.archives import classic, obtained, tar_of, write

pytestmark = pytest.mark.cluster

BASE = """
COPY root /
RUN for wheel in /wheels/pip*; do unzip -qd /usr/lib/python3/dist-packages $wheel; done
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels HOME=/tmp/home
RUN python3 -m pip install --break-system-packages solver builder
"""
BACKEND = b"""
import builder, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy("solver-1.0-py3-none-any.whl", wheel_directory)
    return "solver-1.0-py3-none-any.whl"
"""


def wheel(name, says="", requires=None):
    files = {
        f"{name}.py": f"print({says!r})",
        f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        + (f"Requires-Dist: {requires}\n" if requires else ""),
        f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{name}-1.0.dist-info/RECORD"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in {**files, record: "".join(f"{path},,\n" for path in (*files, record))}.items():
            archive.writestr(path, text)
    return buffer.getvalue()


def write_wheel(folder, name, *details):
    path = folder / f"{name}-1.0-py3-none-any.whl"
    path.write_bytes(wheel(name, *details))
    return path


@pytest.fixture(scope="module")
def python_image(lab):
    """Debian's Python and pip, copied from this machine, with solver 1.0 installed."""
    folder = build_context(lab.folder())
    root, python = folder / "root", Path("/usr/bin/python3")
    library = Path("/usr/lib", python.resolve().name)
    unused = shutil.ignore_patterns("test", "config-*", "idlelib", "lib2to3", "pydoc_data", "tkinter")
    shutil.copytree(library, root / library.relative_to("/"), ignore=unused)
    linked = subprocess.check_output(["ldd", python, *library.glob("lib-dynload/*.so")], text=True)
    for path in {python, *map(Path, re.findall(r"(/\S+) \(0x", linked))}:
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    (root / "wheels").mkdir()
    (root / "usr/lib/python3/dist-packages").mkdir(parents=True)
    shutil.copy(next(Path("/usr/share/python-wheels").glob("pip-*.whl")), root / "wheels")
    for name, says in {"solver": "old", "extra": "extra", "builder": ""}.items():
        write_wheel(root / "wheels", name, says)
    with (folder / "Dockerfile").open("a") as file:
        file.write(BASE + "RUN rm /wheels/builder*\n")
    lab.run("docker", "build", "--tag=python-base", folder)
    return "python-base"


def test_a_wheel_replaces_the_same_version_and_the_image_keeps_its_user_and_entry_point(docker, python_image, tmp_path):
    folder = tmp_path / "context"
    folder.mkdir()
    (folder / "Dockerfile").write_text(f"""FROM {python_image}
USER 7:8
RUN python3 -m pip install --break-system-packages --user --ignore-installed solver
ENTRYPOINT ["python3", "-c"]
CMD ["import solver, extra, os; print(os.getuid(), os.getgid())"]
""")
    packages = [write_wheel(tmp_path, "solver", "new", "extra")]
    image = obtained(build=folder, packages=packages).image
    assert docker("run", "--rm", image.tag).split() == ["new", "extra", "7", "8"]
    assert docker("run", "--rm", "--user=99", "--env=HOME=/", image.tag).split()[0] == "new"
    assert image.entry_point == obtained(build=folder).image.entry_point
    assert obtained(build=folder, packages=packages).image == image


def test_an_sdist_is_built_offline_on_top_of_an_archive_with_podman(python_image, user):
    files = {
        "solver-1.0/pyproject.toml": b'[build-system]\nrequires=["builder"]\nbuild-backend="b"\nbackend-path=["."]',
        "solver-1.0/b.py": BACKEND,
        "solver-1.0/solver-1.0-py3-none-any.whl": wheel("solver", "from source"),
    }
    sdist = user.folder / "solver-1.0.tar.gz"
    sdist.write_bytes(gzip.compress(tar_of(files)))
    user.run("docker", "save", "--output=base.tar", python_image)
    image = user.prepare("podman", archive=user.folder / "base.tar", packages=[sdist])
    assert user.run("podman", "run", "--rm", image.tag, "python3", "-m", "solver").endswith("from source")


def test_a_missing_dependency_fails_the_build(docker, python_image, tmp_path):
    with pytest.raises(ClusterbenchError, match=r"(?s)image\.packages: .*No matching distribution found for absent"):
        obtained(ref=python_image, packages=[write_wheel(tmp_path, "solver", "new", "absent")])


def test_a_copy_that_would_hide_the_package_fails_the_build(docker, python_image, tmp_path):
    (tmp_path / "Dockerfile").write_text(f"FROM {python_image}\nRUN touch /tmp/solver.py\nENV PYTHONPATH=/tmp")
    with pytest.raises(ClusterbenchError, match=r"solver: the copy in /tmp/solver\.py hides the one under test"):
        obtained(build=tmp_path, packages=[write_wheel(tmp_path, "solver", "new")])


def test_an_image_without_python_is_told_so(docker, context, tmp_path):
    with pytest.raises(ClusterbenchError, match=r"\n  image\.packages: the image has no python3"):
        obtained(build=context(), packages=[write_wheel(tmp_path, "solver")])


def test_a_damaged_layer_is_not_built_upon(docker, tmp_path):
    archive = write(tmp_path / "a.tar", {**classic(tar_of({"a": b"sound"})), "one/layer.tar": tar_of({"a": b"s0und"})})
    with pytest.raises(ClusterbenchError, match=r"a\.tar: the engine cannot load it"):
        obtained(archive=archive, packages=[write_wheel(tmp_path, "solver")])
