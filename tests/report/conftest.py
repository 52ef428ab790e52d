from functools import cache

import pytest

from clusterbench.analysis.findings import analyse
from clusterbench.report.files import write_reports
from tests.report.examples import KINDS

pytest.register_assert_rewrite("tests.report.browser")


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """From what a run collected to the folder of its report."""

    def write(collected):
        folder = tmp_path_factory.mktemp("report")
        names = write_reports(analyse(collected), folder)
        assert sorted(names) == sorted(path.name for path in folder.iterdir())
        return folder

    return write


@pytest.fixture(scope="session")
def example(write):
    return cache(lambda kind: write(KINDS[kind]()))
