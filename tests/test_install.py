"""From each kind of package into a fresh venv outside the checkout, and from there through an example."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.lab import ROOT
from tests.project import Project

pytestmark = pytest.mark.cluster  # for git, Python 3.9 and a package index

GEMM_AND_READERS = """
include: [gemm.yaml]
params: {n: [64], dtype: [float32]}
repeats: 1
benchmarks:
  gemm: {}
  fio: {command: fio --name=w --rw=write --size=1m --output-format=json, reader: fio, metrics: {}}
  hyperfine: {command: hyperfine --runs 2 'sleep 0.01', reader: hyperfine, metrics: {}}
"""


def call(*argv, cwd):
    environment = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout, as a repository of its own."""
    source = tmp_path_factory.mktemp("packages") / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "runs", "dist"))
    shutil.rmtree(source / "build", ignore_errors=True)  # as a pattern, it would drop images/build too
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
        call("git", *arguments, cwd=source)
    return source


@pytest.fixture(scope="module")
def packages(source):
    call(sys.executable, "-m", "build", "--outdir", source.parent, cwd=source)
    return {
        "wheel": next(source.parent.glob("*.whl")),
        "sdist": next(source.parent.glob("*.tar.gz")),
        "git": f"git+file://{source}",
    }


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def venv(request, packages, tmp_path_factory):
    """The wheel gets its dependencies from the index, which shows that they are all declared. The others borrow."""
    folder, borrows = tmp_path_factory.mktemp("venv"), request.param != "wheel"
    call(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", folder, "install", "--no-compile"]
    call(*pip, *(["--no-deps"] if borrows else []), packages[request.param], cwd=folder)
    if borrows:
        (site_packages(folder) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def site_packages(venv):
    return next(venv.glob("lib/*/site-packages"))


def test_every_file_is_installed(venv, source):
    """The readers, the report's page, the job scripts and the examples are no Python modules, and so easily lost."""
    tracked = call("git", "ls-files", "clusterbench", "configs", "docker", cwd=source).splitlines()
    package = site_packages(venv) / "clusterbench"
    assert "clusterbench/report/page/charts.js" in tracked
    assert [name for name in tracked if not (package / name.removeprefix("clusterbench/")).is_file()] == []
    assert "docker/__init__.py" in call(venv / "bin/python", "-c", "import docker; print(docker.__file__)", cwd=venv)


def test_an_example_and_the_readers_run_to_a_report(venv, tmp_path):
    def clusterbench(*arguments):
        return call(venv / "bin/clusterbench", *arguments, cwd=tmp_path)

    clusterbench("init", "gemm", ".")
    (tmp_path / "all.yaml").write_text(GEMM_AND_READERS)
    assert "All 3 measurements" in clusterbench("deploy", "all.yaml", "run", "--cluster-backend=local")
    read = {(row["benchmark"], row["metric"]) for row in Project(tmp_path).table("summary") if float(row["median"]) > 0}
    assert {("gemm", "gflops"), ("fio", "iops"), ("hyperfine", "time")} <= read
    page = (tmp_path / "run/Results/Final/report.html").read_text()
    assert "plotly.js" in page and (ROOT / "clusterbench/report/page/tables.js").read_text().strip() in page


@pytest.mark.parametrize("venv", ["wheel"], indirect=True)
def test_the_demo_ends_in_a_settled_answer(venv, source, tmp_path):
    (source / ".venv").symlink_to(venv)  # or it would install everything once more
    output = call(source / "scripts/demo", "run", "--where=n=256", cwd=tmp_path)
    assert "until the answer is settled" in output and "unsettled" not in output
    assert [row["verdict"] for row in Project(tmp_path).table("comparison") if row["metric"] == "gflops"] == ["better"]
    assert list(tmp_path.glob("run/Batches/*.json"))


def test_every_node_module_imports_under_python_3_9_with_nothing_installed():
    modules = [
        ".".join(path.relative_to(ROOT / "clusterbench").with_suffix("").parts)
        for path in ROOT.glob("clusterbench/node/**/*.py")
    ]
    script = f"import sys, {', '.join(modules)}; print(sys.version)"
    assert call("python3.9", "-E", "-S", "-B", "-c", script, cwd=ROOT / "clusterbench").startswith("3.9")
