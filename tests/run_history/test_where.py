"""`history --where`."""

from dataclasses import replace

import pytest

from clusterbench.errors import UsageError
from tests.analysis.runs import unmeasured
from tests.run_history.nights import history_of, night, nights, quiet


def on(branch, runs):
    return [replace(run, labels={**run.labels, "branch": branch}) for run in runs]


def test_a_label_leaves_out_runs_and_their_failures():
    runs = nights(quiet((100, 8), (120, 4)))
    broken = replace(night(12, 1), measurements=[unmeasured("missing", n=0)], deployed=2e9)
    runs = [*runs[:2], *on("main", runs[2:8]), *on("pr/7", [*runs[8:], broken])]
    assert history_of(runs).exit_status == 3
    history = history_of(runs, where=["branch=ma*"])
    assert (history.exit_status, len(history.runs), history.warnings) == (0, 6, [])
    assert len(history_of(runs, where=["branch=main", "branch="]).runs) == 8


@pytest.mark.parametrize(
    ("where", "status"), [(["n=0"], 0), (["n=0", "n=1"], 3), (["n=2"], 1), (["benchmark=b*", "metric=time", "n=0"], 0)]
)
def test_other_names_choose_series_with_their_steps_and_gaps(where, status):
    runs = nights(quiet(([100, 100, 100], 6), ([100, 120, 100], 6)))
    *kept, lost = runs[-1].measurements
    runs[-1] = replace(runs[-1], measurements=[*kept, replace(lost, status="failed", values=[])])
    assert history_of(runs, where=where).exit_status == status


def test_a_label_with_a_parameters_name_is_named_as_its_column():
    runs = [replace(run, labels={"n": str(number % 2)}) for number, run in enumerate(nights(quiet(([1, 2], 4))))]
    assert [len(history_of(runs, where=[each]).runs) for each in ("n=1", "n_label=1")] == [4, 2]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("comit=c1", "did you mean 'commit'"),
        ("commit=x", "matches no run"),
        ("metric=rate", "matches no series"),
        ("main", "is not NAME=VALUE"),
    ],
)
def test_a_choice_of_nothing_is_refused(where, message):
    with pytest.raises(UsageError, match=message):
        history_of(nights([1, 2]), where=[where])
