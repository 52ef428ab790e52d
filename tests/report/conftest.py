from functools import cache, partial

import pytest

import clusterbench
from clusterbench.findings.files import write_reports
from clusterbench.findings.run import analyse
from clusterbench.report.files import write_report
from clusterbench.run_history.outline import history_outline
from tests.report.examples import KINDS, STEERED
from tests.run_history.nights import history_of, nights, quiet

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
def example(write, tmp_path_factory):
    """The folder of a report, by its name in KINDS or STEERED, or `months`."""

    @cache
    def example(kind):
        if kind in KINDS:
            return write(KINDS[kind]())
        folder = tmp_path_factory.mktemp(kind)
        if kind == "months":
            history = history_of(nights(quiet((100, 150), (110, 90))))  # January to August
            write_report(folder, partial(history_outline, history), {}, {})
            return folder
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CONFIG_HOME", str(folder))
            clusterbench.deploy(clusterbench.load_config(STEERED[kind]), folder / "run", backend="local")
            clusterbench.run(folder / "run")
            return clusterbench.results(folder / "run").folder

    return example
