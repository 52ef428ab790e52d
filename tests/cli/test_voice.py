"""What a person reads: the answer first, a table that fits, and hints that name the real cause."""

import pytest

from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS
from clusterbench.schedulers.slurm.scheduler import SlurmScheduler
from tests.analysis.runs import RATE, ab_run, pairs


@pytest.mark.parametrize(
    ("metric", "new", "sentence"),
    [
        (SECONDS, 3.7, "new takes 3.7 times as long as old (3.7 to 3.7; 7 pairs)."),
        (SECONDS, 0.25, "old takes 4.0 times as long as new (4.0 to 4.0; 7 pairs)."),
        (SECONDS, 1.07, "new takes 7.0% longer than old (+7.0% to +7.0%; 7 pairs)."),
        (SECONDS, 0.9, "new takes 10.0% less time than old (-10.0% to -10.0%; 7 pairs)."),
        (SECONDS, 1, "No change beyond 2% between old and new (+0.0% to +0.0%; 7 pairs)."),
        (RATE, 0.93, "new is worse than old: rate -7.0% (-7.0% to -7.0%; 7 pairs)."),
        (RATE, 2, "new is better than old: rate 2.0 times as high (2.0 to 2.0; 7 pairs)."),
    ],
)
def test_a_lone_comparison_is_one_sentence(metric, new, sentence):
    assert analyse(ab_run(pairs([1] * 7, [new] * 7, metric))).headline == [sentence]


def test_a_sweep_with_many_metrics_has_a_row_for_each_point_and_the_best_first(project):
    metrics = "".join(f"  metric_{name}: {{regex: 'x (\\d+)', better: higher}}\n" for name in "abcdefg")
    output = project.deploy(f"command: echo x {{{{ n }}}}\nparams: {{n: {{from: 101, to: 125}}}}\nmetrics:\n{metrics}")
    rows = [line for line in output.splitlines() if line[:1] == "1"]
    assert "Best of 25 points: n=125" in output and [row[:3] for row in rows] == [str(n) for n in range(125, 105, -1)]
    assert max(map(len, rows)) <= 80 and not any(word in output for word in ("(s)", "seed", "task"))


def test_an_edit_is_no_cause_for_a_warning(project):
    project.deploy("command: echo 1")
    output = project.deploy("command: echo 2")
    assert "a change in `command`" in output and "warning" not in output


@pytest.mark.parametrize(
    ("config", "status", "hint"),
    [
        ("command: '{{ tool }} f'\nparams: {tool: [gzip -6]}", 2, "write {{ tool | raw }}"),
        ("command: echo rate: {{ n }}\nparams: {n: [1]}", 2, "write `command: |`"),
        ("command: cat input.txt", 1, "input.txt: beside the config"),
        ("command: cat {{ f }}\nparams: {f: [input.txt]}", 1, "input.txt: beside the config"),
    ],
)
def test_a_hint_names_the_real_cause(project, config, status, hint):
    project.write("input.txt", "")
    assert hint in project.deploy(config, status=status)


def test_a_program_with_a_space_in_its_path_needs_no_raw(project):
    project.write("my tools/a", "#!/bin/sh", executable=True)
    project.deploy("files: [my tools]\ncommand: '{{ tool }}'\nparams: {tool: [./my tools/a]}")


def test_nodes_that_this_run_holds_are_not_called_down():
    pending = "cb-t-b-1|2_0|2|PENDING||p|N/A|Nodes required for job are DOWN, DRAINED or reserved"
    scheduler = SlurmScheduler(None, "", ["t"])
    assert "busy with this run" in scheduler.parse(f"{pending}\ncb-t-a-1|1_0|1|RUNNING|n1|p|N/A|None")[0].reason
    assert "down" in scheduler.parse(pending)[0].reason


def test_the_winners_of_a_search_serve_as_cases(project):
    command = (
        "command: echo t {{ n }}${#1}; echo {{ flag }} >/dev/null\nmetrics: {t: {regex: 't (\\d+)', better: lower}}\n"
    )
    project.deploy(command + "params: {n: [1, 2], flag: [-O2]}\ntune: {metric: t, budget: 2}", "--output=tuned")
    project.deploy(command + "cases: tuned/best.csv", "--fresh")
    assert [(row["n"], row["flag"]) for row in project.table()] == [("1", "'-O2")]
