"""Labels are recorded with a run, change no id, and stay with the measurements that were made under them."""

import json

import pytest

import clusterbench

CONFIG = "command: 'true'\nrepeats: 1\nparams: {n: [1, 2]}"


def report(project):
    return json.loads((project.run / "Results/Final/results.json").read_text())


def test_labels_reach_the_report_as_they_were_typed(project):
    project.deploy(CONFIG, "--label", "commit=0012e4", "--label", "note=a=b, é", "--label", "tag=")
    labels = {"commit": "0012e4", "note": "a=b, é"}
    assert report(project)["labels"] == labels
    assert clusterbench.load(project.run / "Results/Final").findings.collected.labels == labels


def test_a_reused_measurement_keeps_the_labels_that_it_was_made_under(project):
    project.deploy(CONFIG, "--label", "commit=a", "--where", "n=1")
    project.deploy(None, "--label", "commit=b", "--where", "n=2")
    output = project.deploy(None, "--label", "commit=c", "--set", "repeats=2")
    assert "Reusing 2 earlier" in output and "reused measurements keep theirs" in output
    assert report(project)["labels"] == {"commit": "c"}
    earlier = [each["earlier_labels"] for each in report(project)["measurements"]]
    assert earlier == [{"commit": "a"}, None, {"commit": "b"}, None]
    project.deploy(None, "--label", "commit=d", "--fresh")
    assert [each["earlier_labels"] for each in report(project)["measurements"]] == [None, None]
    assert clusterbench.load(project.run / "Previous/0001").findings.collected.labels == {"commit": "c"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "abc"], "is not NAME=VALUE"),
        (["--label", "=abc"], "cannot name a label"),
        (["--label", "a=b", "--results-only"], "belong to the deploy step"),
    ],
)
def test_a_label_that_cannot_be_recorded_is_refused(project, flags, message):
    assert message in project.deploy(CONFIG, *flags, status=2)
    assert not project.run.exists()
