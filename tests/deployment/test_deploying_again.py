"""No old number is given as new, and two versions of a program are never pooled."""

import json
import os
import re
import subprocess

import pytest

from tests.lab import wait_until

RATE = "\nmetrics: {rate: 'rate (\\d+)'}\nrepeats: 2"
MORE = "--set", "repeats=3"


def solver(project, rate, name="bin/solver"):
    return project.write(name, f"#!/bin/sh\necho >>@HERE@/ran\necho rate {rate}\n", executable=True)


def rates(project):
    return [int(float(rate)) for rate in project.column("rate")]


@pytest.mark.parametrize(
    "keys",
    [
        "command: '@HERE@/bin/solver'",
        "command: nice solver",
        "command: cd @HERE@/bin && ./solver",
        "command: sh -c '$TOOLS/solver'",
        "command: '{{ tool }}'\nparams: {tool: ['@HERE@/bin/solver']}",
        "command: bash @HERE@/script",
        "command: tool\nenv: {PATH: '@HERE@/own:/usr/bin:/bin'}",
        "command: tool\nactivate: export PATH=@HERE@/own:$PATH",
        "command: tool\nsetup: export PATH=@HERE@/own:$PATH",
        "command: cat made\nbuild: solver >made",
        "command: sh wrapper\nfiles: [wrapper]\nwatch: [bin]",
    ],
)
def test_a_rebuilt_program_is_measured_anew_and_an_unchanged_one_is_reused(project, keys):
    def build(rate):
        for name in ("bin/solver", "own/tool"):
            solver(project, rate, name)
        project.write("script", f"echo rate {rate}")

    env = {"PATH": f"{project.folder}/bin:{os.environ['PATH']}", "TOOLS": f"{project.folder}/bin"}
    project.write("wrapper", "solver")
    build(100)
    project.deploy(keys + RATE, env=env)
    build(100)
    assert "Reusing 2 " in project.deploy(None, *MORE, env=env)
    build(50)
    planned = project.deploy(None, "--set", "repeats=4", "--dry-run", env=env)
    assert f"Measuring anew because of a change in {project.folder}/" in planned and "Reusing" not in planned
    project.deploy(None, "--set", "repeats=4", env=env)
    assert rates(project) == [50] * 4
    assert "Reusing 4 " in project.deploy(None, "--set", "repeats=5", env=env)


def test_a_rebuilt_shared_library_measures_only_the_points_that_load_it(project):
    def compile_c(text, *flags):
        subprocess.run(["cc", "-x", "c", "-", *flags], input=text, text=True, cwd=project.folder, check=True)

    compile_c("int rate() { return 100; }", "-shared", "-o", "librate.so")
    program = '#include <stdio.h>\nint rate(); int main() { printf("rate %d\\n", rate()); }'
    compile_c(program, "-o", "linked", "-L.", "-lrate", f"-Wl,-rpath,{project.folder}")
    solver(project, 7, "script")
    project.deploy("command: '@HERE@/{{ tool }}'\nparams: {tool: [linked, script]}" + RATE)
    compile_c("int rate() { return 50; }", "-shared", "-o", "librate.so")
    assert "Reusing 2 " in project.deploy()
    assert rates(project) == [50, 50, 7, 7] and len(project.lines("ran")) == 2


def test_a_point_that_was_not_chosen_when_its_program_changed_is_not_reused_later(project):
    solver(project, 100)
    project.deploy("command: '@HERE@/bin/solver'\nparams: {n: [1, 2]}" + RATE)
    solver(project, 50)
    project.deploy(None, "--where", "n=1")
    assert "Reusing 2 " in project.deploy()
    assert rates(project) == [50] * 4


@pytest.mark.parametrize("variable", ["LOADEDMODULES", "VIRTUAL_ENV", "CONDA_PREFIX"])
def test_other_modules_or_another_venv_measure_anew(project, variable):
    project.deploy(f"command: echo rate ${variable}" + RATE, env={variable: "1"})
    assert "a change in the loaded modules or venv" in project.deploy(None, *MORE, env={variable: "2"})
    project.deploy(None, "--set", "repeats=4", "--deploy-only", env={variable: "2"})
    assert rates(project) == [2] * 3
    project.clusterbench("--run-and-results-only", project.run, env={variable: "3"})
    assert rates(project) == [3] * 4


def test_a_package_that_is_upgraded_in_a_venv_measures_its_python_anew(project):
    solver(project, 1, "venv/bin/python")
    package = project.write("venv/lib/python3.11/site-packages/numpy-1.0.dist-info/METADATA", "").parent
    project.deploy("command: python x.py\nactivate: export PATH=@HERE@/venv/bin:$PATH" + RATE)
    package.rename(package.with_name("numpy-2.0.dist-info"))
    assert "Reusing" not in project.deploy(None, *MORE)


@pytest.mark.parametrize(
    "keys",
    [
        "command: echo rate 1 | tee -a @HERE@/log; sh -c 'echo >>$0' @HERE@/other",
        "before: printf '#!/bin/sh\\necho rate 1 $RANDOM' >@HERE@/made; chmod +x @HERE@/made\ncommand: '@HERE@/made'",
        "files: [install]\nprepare: sh install\ncommand: '@HERE@/made'\nslots: 2",
        "files: [install]\nbefore: PREFIX=@HERE@ sh install\ncommand: '@HERE@/made'",
    ],
)
def test_what_the_run_itself_writes_outside_is_no_change(project, keys):
    project.write("install", "echo echo rate 1 $$ >@HERE@/new$$; chmod +x @HERE@/new$$; mv @HERE@/new$$ @HERE@/made")
    project.write("other", "", executable=True)
    if "PREFIX" in keys:
        project.write("made", "an earlier one")
    assert "again" not in project.deploy(keys + RATE)
    assert "Reusing 2 " in project.deploy(None, *MORE)
    assert "Reusing 3 " in project.deploy(None, "--set", "repeats=4")


SELF_REPLACING = """
    #!/bin/sh
    echo >>@HERE@/ran; echo rate 100
    [ $(wc -l <@HERE@/ran) != 4 ] || mv @HERE@/bin/next @HERE@/bin/solver
"""


@pytest.mark.parametrize(
    "keys",
    [
        "params: {n: [1, 2, 3]}\nrepeats: 2",
        "params: {n: [1, 2]}\nrepeats: 2",
        "params: {n: [1, 2]}\ncompare: {n: 1}\nrepeats: auto",
        "params: {n: [1, 2, 3, 4, 5]}\ntune: {metric: rate, budget: 5}",
    ],
)
def test_a_program_that_is_replaced_during_a_run_has_its_earlier_values_measured_again(project, keys):
    project.write("bin/solver", SELF_REPLACING, executable=True)
    solver(project, 50, "bin/next")
    config = f"command: '@HERE@/bin/solver'\nmetrics: {{rate: {{regex: 'rate (.+)', better: higher}}}}\n{keys}"
    assert f"Measuring 4 again, since {project.folder}/bin/solver changed during the run" in project.deploy(config)
    assert set(rates(project)) == {50}
    assert "Nothing to run" in project.deploy(None, "--set", "retries=2")


def test_a_detached_run_reports_no_value_of_a_replaced_program_and_a_service_of_it_is_restarted(project):
    server = "#!/bin/sh\necho %d >@HERE@/served; touch up; exec sleep 600"
    project.write("server", server % 100, executable=True)
    project.write("next", server % 50, executable=True)
    project.write("client", "echo rate $(cat @HERE@/served); echo >>@HERE@/ran")
    project.write("swap", "[ $(wc -l <@HERE@/ran) != 2 ] || mv @HERE@/next @HERE@/server")
    config = (
        "service: {command: '@HERE@/server', ready: test -e up}\nfiles: [client, swap]\ncommand: sh client; sh swap"
    )
    project.deploy(config + RATE, "--set", "repeats=4", "--detach")
    wait_until(lambda: project.status()["state"] == "stopped")
    project.clusterbench("results", project.run, status=1)
    assert sorted(project.column("rate")) == ["", "", "50.0", "50.0"]
    project.clusterbench("--run-and-results-only", project.run)
    assert rates(project) == [50] * 4


def test_a_watched_path_must_exist_and_a_change_in_it_builds_again(project):
    config = "watch: [model]\nbuild: cp @HERE@/model/rate .\ncommand: cat rate" + RATE
    assert f"watch: cannot read {project.folder}/model" in project.deploy(config, status=2)
    project.write("model/rate", "rate 100")
    project.deploy()
    project.write("model/rate", "rate 50")
    project.deploy(None, *MORE)
    assert rates(project) == [50] * 3


def test_a_delivered_run_is_measured_anew_unless_something_asks_for_its_numbers(project):
    project.deploy("command: echo >>@HERE@/ran; cat @HERE@/data" + RATE, "--deploy-only", "--label", "commit=a")
    project.write("data", "rate 100")
    project.clusterbench("--run-and-results-only", project.run)
    assert "Reusing 2 " in project.deploy(None, "--label", "commit=a")
    project.write("data", "rate 50")
    assert "Reusing 2 " in project.deploy(None, "--deploy-only", "--label", "commit=a")
    assert "Nothing is reused: the run was delivered" in project.deploy(None, "--dry-run", "--label", "commit=b")
    assert not (project.run / "Previous").exists()
    assert "kept in" in project.deploy(None, "--label", "commit=b")
    assert rates(project) == [50, 50] and "Reused" not in (project.run / "Results/Final/report.md").read_text()
    project.deploy(None, "--label", "commit=b")
    assert len(project.lines("ran")) == 6 and len(list(project.run.glob("Previous/*"))) == 2


def test_a_run_with_a_failure_is_not_delivered(project):
    project.deploy("command: test $CLUSTERBENCH_REPEAT = 0\nrepeats: 2", status=1)
    assert "Reusing 2 earlier measurements, 1 of them failed (--retry-failed)" in project.deploy(None, status=1)


def test_a_costly_delivered_run_is_not_repeated_unasked(project):
    project.deploy("command: echo >>@HERE@/ran", "--detach")
    (record,) = project.await_records("ok")
    (path,) = project.run.glob("Results/*/*.jsonl")
    path.write_text(json.dumps(record | {"job_started": record["started"] - 7200}) + "\n")
    project.deploy()
    refusal = project.deploy(None, status=2)
    assert "another 2.0 node-hours" in refusal and "--fresh" in refusal and "clusterbench results" in refusal
    assert "A deploy would stop" in project.deploy(None, "--dry-run") and len(project.lines("ran")) == 1
    project.deploy(None, "--fresh")
    assert len(project.lines("ran")) == 2


def test_every_report_says_what_is_reused_from_when_and_under_which_labels(project):
    project.deploy("command: 'true'\nrepeats: 2", "--label", "commit=a")
    project.deploy(None, *MORE, "--label", "commit=b")
    shown = project.deploy(None, "--set", "repeats=7", "--label", "commit=c")
    files = [project.run / "Results/Final" / name for name in ("report.md", "report.html", "junit.xml", "results.json")]
    for text in [shown, *(path.read_text() for path in files)]:
        assert re.search(r"Reused: 3 of 7 measurements, 2 from 20\d\d-.* under commit=a.* 1 from .* commit=b", text)


@pytest.mark.parametrize("flag", ["--run-and-results-only", "--run-only"])
def test_an_edit_that_only_a_deploy_can_apply_is_refused_without_one(project, flag):
    project.write("bench", "echo rate $1")
    project.deploy("files: [bench]\ncommand: sh bench {{ a }}\nvars: {a: '{{ b }}', b: 1, limit: 5}" + RATE)
    for change, key in [
        ("command=true", "command"),
        ("vars.b=2", "vars"),
        ("env.A=1", "env"),
        ("repeats=9", "repeats"),
    ]:
        refusal = project.clusterbench(flag, "bench.yaml", project.run, "--set", change, status=2)
        assert f"differs from what was deployed in {key}," in refusal
    project.clusterbench(flag, "bench.yaml", project.run, "--set", "vars.limit=6", "--set", "reject=wrong")
    project.write("bench", "echo rate 0")
    assert "the content of `files`" in project.clusterbench(flag, "bench.yaml", project.run, status=2)
    (project.folder / "bench").unlink()
    project.clusterbench(flag, "bench.yaml", project.run)


def test_a_built_in_metric_that_an_earlier_release_did_not_record_is_measured_anew(project):
    project.deploy("command: echo >>@HERE@/ran")
    (record,) = project.records("ok")
    (path,) = project.run.glob("Results/*/*.jsonl")
    path.write_text(json.dumps({key: record[key] for key in record.keys() - {"programs", "peak_memory"}}) + "\n")
    assert "Reusing 1 " in project.deploy(None, "--set", "metrics.cpu_seconds={}")
    assert "since peak_memory was not recorded" in project.deploy(None, "--set", "metrics.peak_memory={}")
    assert len(project.lines("ran")) == 2 and float(project.column("peak_memory")[0]) > 0
