"""Answers that would mislead if they were taken at their first face, through the real command."""

import os

import pytest

import clusterbench

RATE = "metrics: {rate: {regex: 'rate (\\S+)', better: higher}}\n"
MS = "metrics: {ms: {regex: 'ms (\\S+)', better: lower}}\n"


def report(project):
    return (project.run / "Results/Final/report.md").read_text()


def winner(project, name="x"):
    (row,) = project.table("best")
    return row[name]


def test_a_comparison_repeats_until_it_has_a_verdict_and_too_few_pairs_are_no_pass(project):
    config = RATE + "command: echo rate {{ v }}\nparams: {v: [100, 50]}\ncompare: {v: 100}"
    assert "v=50 is worse" in project.deploy(config, status=3)
    assert project.column("new_samples", "comparison")[-1] == "7"
    assert "has 3 pairs of the 6 needed" in project.deploy(None, "--set=repeats=3", status=1)
    assert "v=50 is worse" in project.deploy(None, "--set=each_node=true", status=3)


def test_a_variant_that_is_always_invalid_is_no_pass_but_a_point_without_any_valid_one_is_skipped(project):
    config = RATE + "params: {n: [1, 2], v: [a, b]}\ncompare: {v: a}\ninvalid: unsupported\n"
    command = "command: case {{ n }}{{ v }} in %s) echo unsupported; exit 1;; esac; echo rate 5"
    assert "No change" in project.deploy(config + command % "2?")
    assert "v=b has 0 pairs" in project.deploy(config + command % "2b", status=1)


def test_an_interval_that_rules_a_regression_out_passes_the_strict_gate(project):
    config = RATE + "params: {v: [0, 1]}\ncompare: {v: 0}\nrepeats: 12\nmin_effect: 5%\n"
    command = "command: 'echo rate $(( {{ v }} == 0 ? 100 : %d + CLUSTERBENCH_REPEAT %% 6 ))'"
    assert "Inconclusive" in project.deploy(config + command % 102, "--fail-on=inconclusive")
    assert "Inconclusive" in project.deploy(config + command % 93, "--fail-on=inconclusive", status=3)


def test_the_report_says_when_it_is_of_part_of_a_suite(project):
    project.deploy("benchmarks: {a: {command: 'true'}, b: {command: 'false'}}", "--where=benchmark=a")
    assert "only part of the config, chosen with --where benchmark=a" in report(project).replace("\\", "")


def test_the_report_repeats_the_warnings_about_its_values(project):
    project.write("cases.csv", "n;m\n1,5;1\n2,25;2")
    slots = len(os.sched_getaffinity(0)) + 1
    output = project.deploy(f"command: echo {{{{ n }}}}\ncases: cases.csv\nslots: {slots}")
    assert f"{slots} slots share" in report(project) and "decimal comma" in report(project)
    assert output.count("decimal comma") == 2  # before the run, and with its verdict


def test_best_goes_by_the_first_metric_that_the_config_names(project):
    config = "command: echo rate {{ w }}; sleep 0.{{ w }}\nparams: {w: [0, 2]}\n"
    metrics = "metrics: {rate: {regex: 'rate (\\S+)', better: higher}, seconds: {}, peak_memory: {}}"
    assert "Best of 2 points: w=2, where rate is 2" in project.deploy(config + metrics)


def test_the_rows_of_a_table_are_not_ranked_against_each_other(project):
    output = project.deploy(
        """
        command: echo Copy {{ n }}0; echo Add $((100 - {{ n }}))
        params: {n: [1, 2]}
        metrics: {rate: {regex: '(?P<kernel>\\w+) (?P<value>\\d+)', better: higher}}
        """
    )
    assert "Best of 2 points: n=2, where rate kernel=Copy is 20" in output
    assert "In 1 of the table's 2 rows, another point is best" in output


def test_each_benchmark_of_a_suite_has_its_answer_in_the_headline(project):
    members = "a: {compare: {v: 1}}, b: {}, c: {tune: {metric: rate, budget: 2}}, d: {params: {v: [7]}}"
    output = project.deploy(RATE + f"command: echo rate {{{{ v }}}}\nparams: {{v: [1, 2]}}\nbenchmarks: {{{members}}}")
    answers = "v=2 is better than v=1", "Best of 2 points of b: v=2", "The best of 2 tried", "rate of d: 7"
    assert [answer for answer in answers if answer not in output] == []


def test_a_search_falls_back_to_the_next_best_and_names_those_that_it_drops(project):
    output = project.deploy(
        """
        command: 'echo rate {{ x }} p99 $(( {{ x }} * 10 + (CLUSTERBENCH_REPEAT > 0 ? 35 : 0) ))'
        params: {x: {from: 1, to: 12}}
        metrics: {rate: {regex: 'rate (\\S+)', better: higher}, p99: {regex: 'p99 (\\S+)', max: 100}}
        tune: {metric: rate, budget: 12}
        """
    )
    assert winner(project) == "6" and "Left out: x=10 (missed a limit when measured again), x=9" in output


def test_a_search_whose_points_all_fail_when_measured_again_has_no_winner(project):
    config = MS + "params: {x: [1, 2, 3]}\ninvalid: oom\ntune: {metric: ms, budget: 3}\n"
    output = project.deploy(config + "command: echo ms {{ x }} oom; [ $CLUSTERBENCH_REPEAT = 0 ]", status=1)
    assert "none of 3 tried has passed every time" in output and "x=3 (was invalid when measured again)" in output


@pytest.mark.parametrize(
    ("late", "status", "told"),
    [("echo error 99", 3, "1 limit missed: error"), ("echo oom; exit 1", 1, "only 1 of its 9 fresh runs")],
)
def test_a_winner_is_held_to_all_of_its_reported_runs(project, late, status, told):
    config = f"""
        command: echo ms {{{{ x }}}} error 0; [ $CLUSTERBENCH_REPEAT -le 15 ] || {{ {late}; }}
        params: {{x: [1, 2, 3, 4]}}
        invalid: oom
        metrics: {{ms: {{regex: 'ms (\\S+)', better: lower}}, error: {{regex: 'error (\\S+)', max: 1}}}}
        tune: {{metric: ms, budget: 4}}
    """
    assert told in project.deploy(config, status=status)


def test_a_time_of_zero_wins_nothing_but_a_count_of_zero_may(project):
    config = "command: echo ms {{ x }}\nparams: {x: [0, 1, 2]}\n"
    assert "Best of 3 points: x=1" in project.deploy(config + MS)
    assert "Left out: x=0 (took no time)" in project.deploy(config + MS + "tune: {metric: ms, budget: 3}")
    assert winner(project) == "1"
    project.deploy(config + MS.replace("ms:", "errors:") + "tune: {metric: errors, budget: 3}")
    assert winner(project) == "0"


def test_the_default_is_kept_unless_it_is_beaten_by_min_effect_as_corrected(project):
    config = MS + "command: echo ms {{ x }}\nparams: {x: [96, 100, 120]}\n"
    config += "tune: {metric: ms, budget: 3, default: {x: 100}}"
    assert "better than the default (-4.0%)" in project.deploy(config)
    output = project.clusterbench("--results-only", "bench.yaml", project.run, "--set=min_effect=10%")
    assert "None of 3 tried has beaten the default, so keep x=100" in output and "tied with x=96" in output
    assert winner(project) == "100"


def test_a_leader_that_then_measures_worse_than_the_default_does_not_win(project):
    command = "command: 'echo ms $(( {{ x }} == 2 ? 100 : CLUSTERBENCH_REPEAT < 3 ? 50 : 130 ))'\n"
    project.deploy(MS + command + "params: {x: [1, 2]}\ntune: {metric: ms, budget: 2, default: {x: 2}}")
    assert (winner(project), winner(project, "median")) == ("2", "100.0")


def test_two_searches_are_compared_by_their_winners(project):
    config = MS + "command: echo ms {{ x }}\ntune: {metric: ms, budget: 2}\n"
    project.deploy(config + "params: {x: [10, 20]}")
    project.deploy(config + "params: {x: [30, 40]}", "--fresh")
    found = clusterbench.compare(project.run / "Previous/0001", project.run)
    assert found.exit_status == 3 and "ms 3.0 times as high" in found.verdict


def test_a_row_that_is_no_longer_printed_is_a_gap_unless_the_config_has_changed(project):
    config = "command: cat @HERE@/table\nrepeats: 4\n"
    config += "metrics: {rate: {regex: '^(?P<size>\\d+) (?P<value>\\S+)', better: higher}}"
    for table in "8 100\n4096 100", "8 100":
        project.write("table", table)
        project.deploy(config, "--fresh")
    assert "no value for rate in bench (size=4096)" in project.clusterbench("history", project.run, status=1)
    assert "no value for rate" in project.clusterbench("compare", project.run / "Previous/0001", project.run, status=1)
    project.deploy(config.replace("cat", "head -1"), "--fresh")
    assert "No longer measured: rate in bench (size=4096)" in project.clusterbench("history", project.run)


def test_a_last_run_that_has_measured_nothing_is_a_gap_but_an_earlier_one_is_not(project):
    project.deploy(RATE + "command: echo rate 5")
    project.deploy(None, "--fresh", "--deploy-only")
    assert "has measured nothing" in project.clusterbench("history", project.run, status=1)
    project.deploy(None, "--fresh")
    project.clusterbench("history", project.run)


def test_a_series_that_has_left_the_config_fails_nothing(project):
    for night in range(7):
        metrics = "{ms: {regex: 'ms (\\S+)', better: lower}" + ", p90: {regex: 'p90 (\\S+)', better: lower}" * (
            night < 6
        )
        command = f"echo ms 100.{night % 3} p90 {200 if night < 3 else 260}.{night % 3}"
        project.deploy(f"command: {command}\nmetrics: {metrics}}}", "--fresh")
        if night == 5:
            assert "p90 +3" in project.clusterbench("history", project.run, status=3)
    assert "No longer measured: p90 in bench" in project.clusterbench("history", project.run)


def test_where_chooses_logs_as_it_chooses_points(project):
    project.deploy("command: echo ran {{ n }}\nparams: {n: [16, 128, 256]}\nvars: {half: '{{ n // 2 }}'}")
    for where, chosen in (["n=1*"], ["128", "16"]), (["n=16", "n=256"], ["16", "256"]), (["half=64"], ["128"]):
        flags = [f"--where={each}" for each in where]
        output = project.clusterbench("logs", project.run, *flags)
        planned = project.deploy(None, "--dry-run", *flags)
        assert sorted(line[4:] for line in output.splitlines() if line.startswith("ran ")) == chosen
        assert sorted(line.split()[-1] for line in planned.splitlines() if "echo ran" in line) == chosen
