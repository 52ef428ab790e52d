import csv
import shutil

import pytest

from tests.busybox import build_context
from tests.project import TOO_FEW_PAIRS
from tests.python_image import SITE, python_context

pytestmark = pytest.mark.cluster

METRICS = r"metrics: {records: '^total: records=(\d+)', rate: {regex: 'total.*bytes_per_second=(\d+)', better: higher}}"
TRAIN = """
cd /opt/ml/input
grep '"dimension": "16"' config/hyperparameters.json
mkdir /opt/ml/model/saved /opt/ml/pipe_state/mine
if [ -d data/elizabeth ]; then cat data/elizabeth/*; else : < data/elizabeth_0; cat data/elizabeth_1; fi | wc -c
"""
READER = """
from clusterbench.datasets.reader import pipe_dataset

def records(channel):
    print("this is the {build} build")
    return pipe_dataset(channel)
"""


@pytest.fixture(scope="module")
def python_base(lab):
    """This machine's Python, with pip, setuptools and wheel, on busybox."""
    folder = python_context(lab.folder(), libraries=SITE.glob("tensorflow/libtensorflow_cc.so*"))
    for path in (*SITE.glob("wheel"), *SITE.glob("wheel-*"), SITE / "packaging"):
        shutil.copytree(path, folder / "root/opt/tools" / path.name)
    with (folder / "Dockerfile").open("a") as file:
        file.write("ENV PYTHONPATH=/opt/tools:/site\nRUN mkdir -p /site/tensorflow /site/google_crc32c\n")
    lab.run("docker", "build", "--tag=pipemode-python", folder)
    return "pipemode-python"


def results(run):
    with (run / "Results/Final/results.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_script_with_sagemakers_own_paths_runs_unchanged(lab):
    folder = lab.folder()
    with (build_context(folder / "image") / "Dockerfile").open("a") as file:
        file.write('COPY train /\nUSER 7\nENTRYPOINT ["sh", "-e", "/train"]\n')
    (folder / "image/train").write_text(TRAIN)
    (folder / "script.yaml").write_text("""
image: {build: image}
params: {mode: [pipe, file]}
repeats: 2
dataset: {dimension: 16, records: 7, copies: 2, epochs: 3, mode: '{{ mode }}'}
metrics: {size: '^(\\d+)$'}
workers: 1
""")
    lab.clusterbench("deploy", "script.yaml", "run", cwd=folder)
    assert [float(row["size"]) for row in results(folder / "run")] == [14 * 176] * 4


def test_two_sdists_of_a_reader_are_compared_in_the_shipped_image(lab, python_base):
    """TensorFlow is mounted over the base's /site, which saves exporting and loading a gigabyte for each."""
    folder = lab.folder()
    for build in ("old", "new"):
        source = folder / build / "fastreader-1.0"
        source.mkdir(parents=True)
        (source / "fastreader.py").write_text(READER.format(build=build))
        (source / "setup.py").write_text("import setuptools; setuptools.setup(name='fastreader', version='1.0')")
        shutil.make_archive(str(source), "gztar", source.parent, source.name)
    (folder / "builds.yaml").write_text(f"""
params: {{build: [old, new]}}
compare: {{build: old}}
repeats: 1
image:
  build: {lab.shared}/source
  dockerfile: {lab.shared}/source/docker/pipemode/Dockerfile
  args: {{base_image: {python_base}}}
  packages: '{{{{ build }}}}/fastreader-1.0.tar.gz'
mounts: ['{SITE}:/site:ro']
dataset: {{dimension: 16, records: 7, hyperparameters: {{reader: 'fastreader:records'}}}}
expect: 'this is the {{{{ build }}}} build'
workers: 1
{METRICS}
""")
    lab.clusterbench("deploy", "builds.yaml", "run", cwd=folder, status=TOO_FEW_PAIRS)
    assert {row["build"]: float(row["records"]) for row in results(folder / "run")} == {"old": 7, "new": 7}
    with (folder / "run/Results/Final/comparison.csv").open() as file:
        assert "rate" in {row["metric"] for row in csv.DictReader(file)}
