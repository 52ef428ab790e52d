"""Results as tables in Python."""

import shutil

import pytest

import clusterbench


def test_a_frame_keeps_text_as_typed_from_a_run_and_from_its_report(project):
    keys = {"command": "echo {{ n }} ms", "params": {"python": ["3.10"], "flag": ["-O2", ""], "n": range(1, 3)}}
    config = clusterbench.load_config(keys | {"metrics": {"t": {"regex": r"(\d)", "unit": "us"}}})
    clusterbench.deploy(config, project.run, backend="local")
    clusterbench.run(project.run)
    frame = clusterbench.load(project.run).frame("metrics")
    assert not (project.run / "Results/Final").exists()
    times = frame[frame.metric == "t"]
    assert (set(times.python), list(times.flag), times.value.sum()) == ({"3.10"}, ["-O2", "-O2", "", ""], 6000)
    report = clusterbench.results(project.run, output=project.folder / "report").folder
    shutil.rmtree(project.run)
    assert clusterbench.load(report).frame("metrics").equals(frame)
    with pytest.raises(clusterbench.UsageError, match="no table 'nodes'"):
        clusterbench.load(report).frame("nodes")


def test_a_mappings_problems_are_named():
    with pytest.raises(clusterbench.UsageError, match="config: unknown key 'repeat'"):
        clusterbench.load_config({"command": "true", "repeat": 2})


def test_dir_lists_the_api():
    assert {"load", "load_config", "deploy", "UsageError"} <= set(dir(clusterbench))
    assert all(getattr(clusterbench, name) for name in dir(clusterbench))
