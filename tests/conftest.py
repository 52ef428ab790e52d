import os
import signal
from pathlib import Path

import pytest

from tests.lab import Lab
from tests.project import Project, slots_of


@pytest.fixture(scope="session")
def lab():
    with Lab() as cluster:
        yield cluster


@pytest.fixture
def project(tmp_path):
    """For the local backend."""
    yield (project := Project(tmp_path))
    for pid in slots_of(project):
        os.kill(pid, signal.SIGTERM)


@pytest.fixture
def on_cluster(lab):
    yield Project(lab.folder(), lab)
    lab.drain_queue()


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("CLUSTERBENCH_TEST_DATA")
    if not folder:
        pytest.skip("set CLUSTERBENCH_TEST_DATA to a folder of real Tensile and record files")
    return Path(folder)


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """Keep tests away from the user's site file and remembered runs, and boto3 away from the cloud."""
    home = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("cluster") and "test_data" not in item.fixturenames:
        report.outcome, report.longrepr = "failed", f"a cluster test may not skip: {report.longrepr}"
    return report
