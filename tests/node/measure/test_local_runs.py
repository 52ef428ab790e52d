"""What a measurement sees and leaves, through the real command and the local backend."""

import os
import time

import clusterbench
from tests.project import UNJUDGED, Project, processes


def test_the_api_takes_a_config_to_its_results(project):
    config = clusterbench.load_config(project.write("c.yaml", "command: echo rate {{ n }}\nparams: {n: [3, 4]}"))
    assert clusterbench.deploy(config, project.run, backend="local").measurements == 2
    assert clusterbench.run(project.run).ok == 2
    results = clusterbench.results(project.run)
    assert (results.exit_status, project.column("n")) == (0, ["3", "4"])
    assert {"results.csv", "metrics.csv", "results.json", "summary.csv", "report.html"} <= set(results.files)


def test_text_stays_text(tmp_path):
    project = Project(tmp_path, run="a run, it's $(mine)")
    project.deploy("""
        command: 'printf "seen: %s|%s\\n" {{ v }} "$V"'
        env: {V: '{{ v }}'}
        params: {v: [a b, it's, $(touch @HERE@/x), =1+1, -5]}
    """)
    values = ["a b", "it's", f"$(touch {tmp_path}/x)", "=1+1", "-5"]
    assert sorted(project.printed()) == sorted(f"{value}|{value}" for value in values)
    assert not (tmp_path / "x").exists()
    assert project.column("v")[3:] == ["'=1+1", "-5"]


def test_each_kind_of_failure_is_a_row_with_its_cause(project):
    output = project.deploy(
        """
        command: '{{ line | raw }}'
        cases:
          - {kind: ok, line: echo rate 1}
          - {kind: failed, line: echo last words; exit 7}
          - {kind: piped, line: false | cat; echo rate 1}
          - {kind: timeout, line: sleep 60}
          - {kind: no_metric, line: echo nothing}
          - {kind: wrong, line: echo rate 1 residual too large}
        timeout: 1.5s
        retries: 0
        reject: residual
        metrics: {rate: 'rate (\\S+)'}
        """,
        status=1,
    )
    assert project.column("status") == ["ok", "failed", "failed", "timeout", "no_metric", "failed"]
    assert project.column("rate") == ["1.0", "", "", "", "", ""]
    for cause in ("status 7", "last words", "timed out", "matches nothing", "wrong answer"):
        assert cause in output
    assert (project.status()["ok"], project.status()["failed"]) == (1, 5)
    assert "last words" in project.clusterbench("logs", project.run)
    assert "last words" not in project.clusterbench("logs", project.run, "--where", "kind=ok")


def test_a_corrected_regex_needs_no_new_run(project):
    config = "command: echo x >>@HERE@/count; echo rate 5\nmetrics: {rate: '%s (\\d)'}"
    project.deploy(config % "speed", status=1)
    project.deploy(project.write("copy.yaml", config % "rate").name, "--results-only")
    project.clusterbench("results", project.run)
    assert (project.column("rate"), project.lines("count")) == (["5.0"], ["x"])


def test_each_measurement_starts_in_a_clean_folder_with_its_files(project):
    project.write("tools/list", "#!/bin/sh\necho seen: $(find . -type f | sort)", executable=True)
    project.write("data.txt", "data")
    project.deploy("""
        command: tools/list; mkdir locked; echo 1 >locked/a.prof; chmod 500 locked; rm data.txt
        files: [tools, '*.txt']
        artifacts: ['**/*.prof']
        repeats: 2
    """)
    assert project.printed() == ["./data.txt ./tools/list"] * 2
    assert len(list(project.run.glob("Results/*/*/*/locked/a.prof"))) == 2


def test_nothing_that_a_command_starts_outlives_it(project):
    nap = f"{os.getpid()}.5"
    spawn = f"(setsid env -i sh -c 'trap \"\" TERM; sleep {nap}' &); sleep {nap} &"
    config = f"command: |\n  {spawn}\n  sleep {{{{ t }}}}\nparams: {{t: [0.2, 60]}}\ntimeout: 2s\nretries: 0"
    project.deploy(config, status=1)
    assert project.column("status") == ["ok", "timeout"]
    assert not processes("sleep", nap)


def test_short_measurements_are_saved_within_a_second_and_one_that_kills_its_worker_is_found(project):
    saved = "$(cat @HERE@/run/Results/*/*.jsonl | grep -c '\"ok\"')"
    project.write(
        "step", f"case $(cat @HERE@/count | wc -l) in 3) sleep 2; echo seen: {saved};; esac; echo >>@HERE@/count"
    )
    project.deploy("command: . @HERE@/step\nbefore: touch @HERE@/count\nrepeats: 5\ntask_size: 5")
    assert project.printed() == ["3"]
    project.deploy(
        "command: (( {{ n }} != 4 )) || kill -KILL $PPID\nparams: {n: {from: 1, to: 8}}\ntask_size: 8", status=1
    )
    assert project.statuses() == {"ok": 7, "failed": 1}


def test_a_longer_ones_record_is_on_disk_before_the_next_measurement_starts(project):
    began = time.time()
    project.deploy("""
        command: 'sleep 0.1; echo seen: $(cat @HERE@/run/Results/*/*.jsonl | grep -c ''"ok"'')'
        repeats: 3
        task_size: 3
    """)
    assert project.printed() == ["0", "1", "2"]
    record = project.records("ok")[0]
    assert (record["node"], record["kernel"], record["exit_status"]) == (os.uname().nodename, os.uname().release, 0)
    assert record["cpu"] and record["job"] and began < record["started"] < time.time()


def test_only_the_command_is_timed(project):
    project.write("input.txt", "size {{ n }}, ${kept}\n")
    project.deploy("""
        prepare: echo {{ flags }} >>@HERE@/builds; sleep 0.4; echo {{ flags }} >built
        before: sleep 0.4; echo ready >state
        command: 'echo seen: $(cat built state input.txt)'
        templates: [input.txt]
        env: {OMP_NUM_THREADS: '{{ n }}'}
        params: {flags: [-O1, -O2], n: [1, a b]}
        slots: 2
    """)
    assert sorted(project.lines("builds")) == ["-O1", "-O1", "-O2", "-O2"]
    assert sorted(project.printed()) == [
        f"{flags} ready size {n}, ${{kept}}" for flags in ("-O1", "-O2") for n in ("1", "a b")
    ]
    assert min(map(float, project.column("seconds"))) < 0.4


def test_a_failed_build_fails_its_own_points_with_the_compilers_output(project):
    output = project.deploy(
        """
        prepare: echo {{ cc }} >>@HERE@/builds; test {{ cc }} = good || { echo syntax error here; exit 2; }
        command: 'true'
        params: {cc: [good, bad]}
        repeats: 3
        """,
        status=1,
    )
    assert project.column("status") == ["ok"] * 3 + ["failed"] * 3
    assert sorted(project.lines("builds")) == ["bad", "good"]
    assert "prepare exited with status 2" in output
    assert "syntax error here" in output


def test_a_build_is_repeated_for_the_variables_that_it_reads(project):
    project.write("build.sh", "echo $OPT >built")
    project.deploy("""
        files: [build.sh]
        prepare: sh build.sh
        command: 'echo seen: $(cat built) {{ opt }}'
        env: {OPT: '{{ opt }}'}
        params: {opt: [a, b]}
    """)
    assert sorted(project.printed()) == ["a a", "b b"]


def test_a_build_that_cannot_be_copied_fails_its_points_and_not_the_node(project):
    config = "prepare: '{{ tool }} x'\nparams: {tool: [mkfifo, touch]}\ncommand: ls x\ntimeout: 999999999999999d"
    assert "x is unreadable or no plain file" in project.deploy(config, status=1)
    assert project.column("status") == ["failed", "ok"]


def test_a_measurement_that_kills_its_neighbour_too_fails_alone(project):
    """Each slot notes its process id, and the killer ends all that are in the middle of a measurement."""
    config = """
        slots: 2
        benchmarks:
          killer: {command: 'sleep 1; kill -9 $(cat @HERE@/victim) $PPID'}
          victim: {command: 'echo $PPID >@HERE@/victim; sleep 2; : >@HERE@/victim'}
    """
    assert "died under it 3 times" in project.deploy(config, status=1)
    assert project.column("status") == ["failed", "ok"]


def test_warm_up_is_not_counted(project):
    project.deploy(
        "command: echo x >>@HERE@/count; echo n $(wc -l <@HERE@/count)\nmetrics: {n: n (.)}\nwarmup: 2\nrepeats: 2"
    )
    assert sorted(project.column("n")) == ["3.0", "4.0"]


def test_workdir_chooses_the_file_system_and_is_left_clean(project):
    project.deploy("command: 'echo seen: $PWD; touch file'\nworkdir: $PLACE/fast", env={"PLACE": str(project.folder)})
    assert project.printed()[0].startswith(f"{project.folder}/fast/")
    assert not list((project.folder / "fast").iterdir())


def test_a_file_is_kept_for_its_metrics_and_checks(project):
    config = """
        command: 'echo ''{"a": {"iops": 5, "n": {{ n }}}}'' >out.json'
        params: {n: [1, 2]}
        metrics: {iops: {json: a.%s, file: out.json}}
        expect: [{regex: '"n": {{ n }}', file: out.json}, {regex: '"n": 1', file: out.json}]
    """
    project.deploy(config % "iops", status=1)
    assert (project.column("status"), project.column("iops")) == (["ok", "failed"], ["5.0", ""])
    project.deploy(config % "n", status=1)
    assert project.column("iops") == ["1.0", ""]
    assert len(project.records("ok")) == 2


def test_a_table_row_that_one_repeat_lacks_is_reported(project):
    output = project.deploy(
        """
        command: echo 1 10; test $CLUSTERBENCH_REPEAT = 1 || echo 2 20
        repeats: 2
        metrics: {latency: '^(?P<size>\\d+) (?P<value>\\d+)$'}
        """,
        status=1,
    )
    assert project.column("status") == ["ok", "no_metric"]
    assert "latency size=2 is missing" in output
    assert [row["size"] for row in project.table("metrics") if row["metric"] == "latency"] == ["1", "2", "1"]


def test_output_past_the_cap_keeps_its_head_and_tail(project):
    project.deploy("""
        command: echo first 1; head -c 300000000 /dev/zero | tr '\\0' '\\n'; echo last 2
        metrics: {first: {regex: first (.), reduce: first}, last: last (.)}
    """)
    assert (project.column("first"), project.column("last")) == (["1.0"], ["2.0"])
    assert next(project.run.glob("Results/*/*.log")).stat().st_size < 17 << 20
    assert "256 MiB" in project.deploy(None, "--set", "reject=FAILED", status=1)


def test_slots_have_their_own_cpus_and_gpus(project):
    command = "command: 'echo seen: $CLUSTERBENCH_SLOT $CUDA_VISIBLE_DEVICES'"
    project.deploy(f"{command}\neach_node: true\nslots: 2\nslurm: {{gpus: 4}}", UNJUDGED)
    assert sorted(project.printed()) == ["0 0,1", "1 2,3"]
    assert len({record["cpus"] for record in project.records("ok")}) == min(2, len(os.sched_getaffinity(0)))


def test_a_local_workers_share_does_not_depend_on_the_amount_of_work(project):
    project.deploy("command: 'echo seen: $(nproc)'\nworkers: 2")
    assert project.printed() == [str(max(1, len(os.sched_getaffinity(0)) // 2))]


def test_setup_reaches_the_commands_and_its_failure_stops_the_run(project):
    project.write("vendor.sh", "grep -q absent /dev/null\nexport A=1")
    project.deploy("setup: ['module() { echo seen: module $1 $A; }', . @HERE@/vendor.sh, cd /]\ncommand: module load")
    assert project.printed() == ["module load 1"]
    output = project.deploy("setup: [ls /no/such/module]\ncommand: 'true'", status=1)
    assert "setup failed" in output
    assert project.statuses() == {"missing": 1}


def test_variants_run_back_to_back_in_random_order_and_are_retried_together(project):
    project.deploy("""
        command: |
          echo {{ cc }} $CLUSTERBENCH_REPEAT >>@HERE@/order
          test {{ cc }}$CLUSTERBENCH_REPEAT != b3 || ! mkdir @HERE@/once
        cases: [{cc: a, flags: x}, {cc: b, flags: y}]
        compare: {cc: a}
        min_effect: 90%
        repeats: 10
        seed: 1
    """)
    pairs = list(zip(*[iter(map(str.split, project.lines("order")))] * 2, strict=True))
    assert all(first[1] == second[1] and first[0] != second[0] for first, second in pairs)
    assert sorted(int(first[1]) for first, _ in pairs) == sorted([*range(10), 3])
    assert {first[0] for first, _ in pairs} == {"a", "b"}
    assert "exited with status 1" in (project.run / "Results/Final/results.json").read_text()


def test_a_regression_and_a_missed_limit_give_exit_status_3(project):
    config = """
        command: echo rate $(({{ v }} + CLUSTERBENCH_REPEAT))
        params: {v: [1000, 900]}
        repeats: 6
        metrics: {rate: {regex: 'rate (\\d+)', %s}}
    """
    project.deploy(config % "better: higher" + "    compare: {v: 1000}", status=3)
    assert [row["verdict"] for row in project.table("comparison") if row["metric"] == "rate"] == ["worse"]
    assert "950" in project.deploy(config % "min: 950", status=3)


def test_variants_that_cannot_differ_are_pointed_out_in_the_report(project):
    config = "command: true %s\nparams: {v: [a, b]}\ncompare: {v: a}"
    assert "cannot differ" not in project.deploy(config % "{{ v }}", "--dry-run")
    project.deploy(config % "v")
    assert "cannot differ" in (project.run / "Results/Final/report.md").read_text()


def test_a_comparison_in_which_nothing_can_gate_is_inconclusive(project):
    project.deploy("command: echo {{ v }}\nparams: {v: [1, 2]}\ncompare: {v: 1}\nrepeats: 6\nmetrics: {m: (.)}")
    assert "No verdict" in project.clusterbench("results", project.run, "--fail-on", "inconclusive", status=3)


def test_the_plan_warns_of_a_comparison_that_cannot_give_a_verdict(project):
    output = project.deploy(
        "command: x\nparams: {v: [a, b]}\ncompare: {v: a}\nrepeats: 3\nmetrics: {m: (.)}", "--dry-run"
    )
    assert "`repeats: 6`" in output
    assert "cannot gate" in output


def test_lost_pairs_are_counted_among_the_comparisons_of_the_verdict(project):
    config = """
        command: test {{ v }}$CLUSTERBENCH_REPEAT != b0; echo rate 1
        params: {v: [a, b]}
        compare: {v: a}
        repeats: 3
        metrics: {rate: {regex: rate (.), better: higher}}
    """
    output = project.deploy(config, status=1)
    assert "1 comparison lost pairs" in output and "1 of 1 comparison" in output


def test_a_working_folder_keeps_the_setgid_bit_of_its_place(project):
    project.write("tools/input", "")
    (project.folder / "shared").mkdir()
    (project.folder / "shared").chmod(0o2775)
    project.deploy("command: test -g . -a -g tools\nfiles: [tools]\nworkdir: '@HERE@/shared'")
    assert project.statuses() == {"ok": 1}
