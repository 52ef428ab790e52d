"""Only a measurement's own output counts, and all of it."""

import tracemalloc
from dataclasses import replace

import pytest

from clusterbench.config.keys.metrics import MetricRule
from clusterbench.garbage import without_cycle_collection
from clusterbench.run_results import saved_output
from clusterbench.run_results.metrics.rules import Rules
from clusterbench.run_results.saved_output import SavedOutput
from tests.analysis.runs import attempt

STEP = r"^step (\S+)"
CUT = "setup 7\nstep 1\nstep 2\nstep 3[... 300000000 bytes of output dropped ...]\nstep 4\nstep 5\nPASSED\n"


@pytest.fixture
def judge(tmp_path):
    def judged(rules, output="", files=None, **record):
        (tmp_path / "log").write_text(f"step 9\n{output}step 9\n")  # between the output of two other measurements
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        counted = replace(attempt(seconds=1.0), log="log", log_span=(7, 7 + len(output)), artifacts=".")
        if "regex" in rules or "json" in rules:
            rules = {"metrics": {"m": MetricRule(**rules).stored("m")}}
        saved = SavedOutput(tmp_path)
        status, reason, values = Rules(rules, {}).judge(counted, saved.texts(counted, record), {})
        saved.close()
        return [value.value for value in values[1:]] if status == "ok" else reason

    return judged


@pytest.mark.parametrize(
    "rules",
    [
        {"reject": [{"regex": "FAILED"}]},
        {"expect": [{"regex": "converged"}]},
        {"expect": [{"regex": r"\Astep 4"}]},
        {"expect": [{"regex": r"setup(?![\s\S]*FAILED)"}]},
        {"expect": [{"regex": "step 3$"}]},
        {"regex": STEP, "reduce": "max"},
        {"regex": STEP, "reduce": "median"},
        {"regex": r"^step (?P<n>\d)(?P<value>)"},
        {"regex": r"^setup (\S+)"},
        {"regex": r"^other (\S+)", "optional": "true"},
        {"regex": r"^setup (\S+)", "otherwise": {"regex": STEP}},
        {"json": "rate", "optional": "true"},
    ],
)
def test_what_needs_the_dropped_middle_fails_with_the_limit_and_a_remedy(judge, rules):
    assert "the output is over the limit of 256 MiB, and this needs all of it; print less" in judge(
        rules, CUT, dropped=300_000_000
    )


@pytest.mark.parametrize(
    ("rules", "values"),
    [
        ({"expect": [{"regex": "PASSED"}, {"regex": "setup"}]}, []),
        ({"regex": STEP}, [5]),
        ({"regex": STEP, "reduce": "first", "skip": "1"}, [2]),
    ],
)
def test_what_either_end_proves_is_read(judge, rules, values):
    assert judge(rules, CUT, dropped=300_000_000) == values


def test_skip_does_not_count_across_the_gap(judge):
    assert "over the limit" in judge({"regex": STEP, "reduce": "first", "skip": "2"}, CUT, dropped=300_000_000)


def test_kept_files_have_the_same_limit(judge, monkeypatch):
    monkeypatch.setattr(saved_output, "WHOLE_BYTES", 30)
    monkeypatch.setattr(saved_output, "KEPT_BYTES", 10)
    files = {"a.txt": "step 1\nstep 8\nstep 2\n", "b.txt": "step 3\nstep 4\n"}
    assert judge({"regex": STEP, "file": "a.txt", "reduce": "max"}, files=files) == [8]
    assert "*.txt is over the limit" in judge({"regex": STEP, "file": "*.txt", "reduce": "max"})
    assert judge({"regex": STEP, "file": "*.txt"}) == [4]


def test_a_file_that_the_command_did_not_write_is_no_result(judge):
    files, total = {"a.txt": "step 1", "b.txt": "step 2"}, {"regex": STEP, "file": "*.txt", "reduce": "sum"}
    assert judge(total, files=files) == [3]
    assert judge(total, unwritten=["a.txt"]) == [2]
    assert judge(total | {"optional": "true"}, unwritten=list(files)) == []
    for rules in (
        total,
        {"regex": STEP, "otherwise": {"regex": STEP, "file": "./a.txt"}},
        {"expect": [{"regex": "step", "file": "a.txt"}]},
    ):
        assert "a.txt was shipped or built, and the command did not write it" in judge(rules, unwritten=list(files))
    assert "remove it in `before`" in judge(total | {"optional": "true"}, appended=["b.txt"])


@pytest.mark.parametrize(
    ("rule", "line"),
    [({"regex": STEP}, "step %d\n"), ({"json": "[?ok].step"}, '{"ok": true, "step": %d}\n')],
)
def test_many_matches_take_little_more_memory_than_their_text(judge, rule, line):
    output = "".join(f"{line % number}{'.' * 40}\n" for number in range(50_000))
    judge(rule | {"reduce": "max"}, line % 1)  # so that all is imported
    tracemalloc.start()
    try:
        with without_cycle_collection():  # as `results` reads
            assert judge(rule | {"reduce": "max"}, output) == [49_999]
        assert tracemalloc.get_traced_memory()[1] < 3 * len(output)
    finally:
        tracemalloc.stop()
