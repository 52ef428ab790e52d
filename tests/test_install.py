"""From each kind of package into a fresh venv outside the checkout, and from there through an example."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.lab import ROOT

pytestmark = pytest.mark.cluster  # for git, Python 3.9 and a package index


def call(*argv, cwd):
    environment = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    source = tmp_path_factory.mktemp("packages") / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "runs", "dist"))
    shutil.rmtree(source / "build", ignore_errors=True)  # as a pattern, it would drop images/build too
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
        call("git", *arguments, cwd=source)
    call(sys.executable, "-m", "build", "--outdir", source.parent, cwd=source)
    return {
        "wheel": next(source.parent.glob("*.whl")),
        "sdist": next(source.parent.glob("*.tar.gz")),
        "git": f"git+file://{source}",
    }


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_installed_package_runs_its_example(packages, kind, tmp_path):
    """The wheel gets its dependencies from the index, which shows that they are all declared. The others borrow."""
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    call("venv/bin/pip", "install", "--no-compile", *["--no-deps"] * (kind != "wheel"), packages[kind], cwd=tmp_path)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    if kind != "wheel":
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    listing = call("venv/bin/clusterbench", "init", cwd=tmp_path)
    assert {"gemm", "stream", "hpcc", "pingpong", "fio", "tensile-cpu"} <= set(listing.split())
    call("venv/bin/clusterbench", "init", "gemm", "example", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path / "example")) == ["gemm.py", "gemm.yaml"]
    flags = ["--cluster-backend=local", "--set=repeats=1"]
    assert "All 6 measurements" in call(
        "venv/bin/clusterbench", "deploy", "example/gemm.yaml", "run", *flags, cwd=tmp_path
    )
    assert (site / "clusterbench/docker/tensile/Dockerfile").is_file()
    assert "docker/__init__.py" in call("venv/bin/python", "-c", "import docker; print(docker.__file__)", cwd=tmp_path)


def test_every_node_module_imports_under_python_3_9_with_nothing_installed():
    modules = [
        ".".join(path.relative_to(ROOT / "clusterbench").with_suffix("").parts)
        for path in ROOT.glob("clusterbench/node/**/*.py")
    ]
    script = f"import sys, {', '.join(modules)}; print(sys.version)"
    assert call("python3.9", "-E", "-S", "-B", "-c", script, cwd=ROOT / "clusterbench").startswith("3.9")
