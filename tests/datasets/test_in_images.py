import csv
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.busybox import build_context

pytestmark = pytest.mark.cluster

SITE = Path(sysconfig.get_path("purelib"))
METRICS = r"metrics: {records: '^total: records=(\d+)', rate: {regex: 'total.*bytes_per_second=(\d+)', better: higher}}"
READER = """
from clusterbench.datasets.reader import pipe_dataset

def records(channel):
    print("this is the {build} build")
    return pipe_dataset(channel)
"""


@pytest.fixture(scope="module")
def python_base(lab):
    """This machine's Python, with pip, setuptools and wheel, on busybox."""
    folder = build_context(lab.folder())
    root, python, library = folder / "root", Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns("test", "config-*", "idlelib", "site-packages", "EXTERNALLY-MANAGED")
    shutil.copytree(library, root / library.relative_to("/"), ignore=unused)
    native = [python, *library.glob("lib-dynload/*.so"), *SITE.glob("tensorflow/libtensorflow_cc.so*")]
    linked = map(Path, re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *native], text=True)))
    for path in {python, *(path for path in linked if SITE not in path.parents)}:
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    for pattern in ("pip-*.whl", "setuptools-*.whl"):
        shutil.unpack_archive(next(Path("/usr/share/python-wheels").glob(pattern)), root / "opt/tools", "zip")
    for name in installed_files(["wheel"]):
        (root / "opt/tools" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SITE / name, root / "opt/tools" / name)
    with (folder / "Dockerfile").open("a") as file:
        file.write(f"COPY root /\nRUN ln -sf {python} /bin/python3\nENV PYTHONPATH=/opt/tools PIP_NO_INDEX=1\n")
    lab.run("docker", "build", "--tag=pipemode-python", folder)
    return "pipemode-python"


def installed_files(names):
    """Of these packages and all that they need."""
    names, seen = list(names), set()
    while names:
        if (name := names.pop()) not in seen:
            seen.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            names += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
            yield from (str(path) for path in metadata.files(name) if ".." not in path.parts)


def results(run):
    with (run / "Results/Final/results.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_shipped_image_runs_on_the_cluster(lab, python_base):
    folder = lab.folder()
    (folder / "base").mkdir()
    with tarfile.open(folder / "base/site.tar", "w", dereference=True) as tar:
        for name in set(installed_files([*metadata.packages_distributions()["tensorflow"], "google-crc32c"])):
            if not name.startswith(("tensorflow/include/", "clang/")):
                tar.add(SITE / name, name)
    (folder / "base/Dockerfile").write_text(f"FROM {python_base}\nADD site.tar /opt/tools\n")
    lab.run("docker", "build", "--tag=pipemode-tensorflow", folder / "base")
    shutil.rmtree(folder / "base")
    (folder / "image.yaml").write_text(f"""
image:
  build: {lab.shared}/source
  dockerfile: {lab.shared}/source/docker/pipemode/Dockerfile
  args: {{base_image: pipemode-tensorflow}}
params: {{mode: [pipe, file]}}
dataset: {{dimension: 16, records: 7, copies: 2, format: tfrecord, epochs: 2, mode: '{{{{ mode }}}}'}}
workers: 1
{METRICS}
""")
    lab.clusterbench("deploy", "image.yaml", "run", cwd=folder)
    assert [(row["node"][:4], float(row["records"])) for row in results(folder / "run")] == [("node", 28)] * 2


def test_two_sdists_of_a_reader_are_compared(lab, python_base):
    """TensorFlow is mounted, which saves exporting it twice."""
    folder = lab.folder()
    for build in ("old", "new"):
        source = folder / build / "fastreader-1.0"
        source.mkdir(parents=True)
        (source / "fastreader.py").write_text(READER.format(build=build))
        (source / "setup.py").write_text("import setuptools; setuptools.setup(name='fastreader', version='1.0')")
        shutil.make_archive(str(source), "gztar", source.parent, source.name)
    (folder / "builds.yaml").write_text(f"""
command: python3 -m clusterbench.datasets.benchmarks input-only
params: {{build: [old, new]}}
compare: {{build: old}}
image: {{ref: {python_base}, packages: '{{{{ build }}}}/fastreader-1.0.tar.gz'}}
mounts: ['{SITE}:/site:ro', '{lab.shared}/source:/source:ro']
env: {{PYTHONPATH: '/source:/site'}}
dataset: {{dimension: 16, records: 7, hyperparameters: {{reader: 'fastreader:records'}}}}
expect: 'this is the {{{{ build }}}} build'
workers: 1
{METRICS}
""")
    lab.clusterbench("deploy", "builds.yaml", "run", cwd=folder)
    assert {row["build"]: float(row["records"]) for row in results(folder / "run")} == {"old": 7, "new": 7}
    with (folder / "run/Results/Final/comparison.csv").open() as file:
        assert "rate" in {row["metric"] for row in csv.DictReader(file)}
