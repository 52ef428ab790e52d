"""Run directories written by the product on the test cluster, one archive for each format version. Never edit one.

They leave out image archives, and from version 3 on the pages and the workers' code.
"""

import shutil
import tarfile

import pytest

import clusterbench
from clusterbench.node.format.plan import FORMAT_VERSION
from tests.lab import ROOT
from tests.project import Project


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    with tarfile.open(ROOT / f"tests/stored_runs/version-{request.param}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["sweep", "sweep/Previous/0001", "nodes", "tensile"])
def test_a_stored_run_merges_to_the_results_that_it_had(stored, name):
    project = Project(stored, run=name)
    final = project.run / "Results/Final"
    tables = {path.stem: project.table(path.stem) for path in final.glob("*.csv")}
    logic = {path.name: path.read_text() for path in final.glob("*.yaml")}
    shutil.rmtree(final)
    clusterbench.results(project.run)
    assert {"results", "metrics", "summary"} <= tables.keys()
    for table, rows in tables.items():
        for old, new in zip(rows, project.table(table), strict=True):
            old.pop("relative_ranks", None)  # `relative_cores` has taken its place
            assert {column: cell(new[column]) for column in old} == pytest.approx(
                {column: cell(old[column]) for column in old}
            )
    assert logic == {path.name: path.read_text() for path in final.glob("*.yaml")}


def cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def test_a_stored_report_and_dataset_open(stored):
    project = Project(stored)
    (dataset,) = stored.glob("sweep/Datasets/*")
    assert ": ok" in project.clusterbench("dataset", "verify", dataset)
    found = clusterbench.compare(stored / "nodes/Results/Final/results.json", stored / "nodes")
    assert {change.change for change in found.comparisons} == {0}
    assert not (found.only_base or found.only_new)
    assert [each.values for each in found.base.measurements] == [list(each.values) for each in found.new.measurements]


def test_a_stored_run_can_be_corrected(stored):
    project = Project(stored, run="sweep")
    correct = ["--results-only", "sweep.yaml", "sweep", "--set", "references={metric: iops, value: 1}"]
    project.clusterbench(*correct, status=1)
    assert set(project.column("reference", "references")) == {"1.0"}


def test_a_corrected_run_is_not_handed_to_workers_that_cannot_read_its_plan(tmp_path):
    with tarfile.open(ROOT / "tests/stored_runs/version-2-steered.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    project = Project(tmp_path)
    project.clusterbench("--results-only", "steered.yaml", "run")
    assert "deploy again" in project.clusterbench("run", "run", "--retry-failed", status=2)
    assert "Reusing" in project.deploy("steered.yaml")


def test_deploying_the_same_config_into_a_stored_run_reuses_it_all(stored, monkeypatch):
    """Ids must not drift, or an upgrade would measure everything again."""
    monkeypatch.setenv("SLURM_CONF", "/dev/null")  # no cluster to ask,
    shutil.rmtree(stored / "sweep/Rounds")  # and no earlier jobs to ask about
    config = clusterbench.load_config(stored / "sweep.yaml")
    deployment = clusterbench.deploy(config, stored / "sweep", backend="slurm")
    assert deployment.reused == deployment.measurements > 0


def test_a_stored_steered_run_opens_whole_and_a_larger_budget_reuses_it(tmp_path):
    with tarfile.open(ROOT / "tests/stored_runs/version-2-steered.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    project = Project(tmp_path)
    tables = {name: project.table(name) for name in ("results", "best", "comparison")}
    clusterbench.results(project.run)
    for name, rows in tables.items():
        assert [{column: new[column] for column in rows[0]} for new in project.table(name)] == rows
    output = project.deploy("steered.yaml", "--set", "benchmarks.search.tune.budget=8")
    assert f"Reusing {len(tables['results'])} " in output and project.column("points_tried", "best") == ["8"]


def test_a_stored_run_with_a_capacity_a_budget_and_a_cleaned_shelf_opens_whole_and_is_reused(tmp_path):
    with tarfile.open(ROOT / "tests/stored_runs/version-3-steered.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    for project in (Project(tmp_path, run="run/Previous/0001"), Project(tmp_path)):
        tables = {name: project.table(name) for name in ("results", "capacity", "front")}
        assert clusterbench.results(project.run).exit_status == 0
        for name, rows in tables.items():
            assert [{column: new[column] for column in rows[0]} for new in project.table(name)] == rows
    assert project.status()["node_hours"] > 0
    assert f"Reusing {len(tables['results'])} " in project.deploy("questions.yaml", "--set=max_node_hours=2")
