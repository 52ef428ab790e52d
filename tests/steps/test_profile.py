"""`--profile`, on the local backend. The tests that are marked `cluster` need only perf and a compiler."""

import os
import shutil
import signal

import pytest

import clusterbench
from clusterbench.config.own_output import is_own_output
from clusterbench.findings import kept_files
from clusterbench.findings.run import analyse
from clusterbench.run_results.model import SECONDS, Attempt, Measurement, Profile, RunResults, Value
from clusterbench.run_results.profiles import with_report
from clusterbench.rundir.benchmark import Benchmark, Comparison
from tests.lab import wait_until
from tests.planted import CONFIG, PLANTED, PROGRAM, functions
from tests.project import processes
from tests.sources.origins import Repo
from tests.steps.test_bisect import arguments

WORK = {"work": {"regex": r"work (\d+)", "better": "lower"}}
KEYS = {"command": "echo work {{ n }}", "params": {"n": [1, 2]}, "compare": {"n": 1}, "repeats": 6, "metrics": WORK}


def profiled(project, output=None, progress=clusterbench.Progress(), **keys):  # noqa: B008
    clusterbench.deploy(clusterbench.load_config(KEYS | keys), project.run, backend="local", profile=True)
    clusterbench.run(project.run)
    return clusterbench.results(project.run, output=output, progress=progress)


def kept(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.glob("*/*/**/*") if path.is_file()}


@pytest.mark.cluster
def test_the_planted_function_comes_first_and_no_result_changes(project):
    project.write("program.cc", PROGRAM)
    config = clusterbench.load_config(project.write("bench.yaml", CONFIG))
    clusterbench.deploy(config, project.run, backend="local")
    clusterbench.run(project.run)
    final, records = clusterbench.results(project.run).folder, project.records()
    before = {name: (final / name).read_text() for name in ("results.csv", "comparison.csv")}
    assert f"In bench n=50, the CPU time changed most in {PLANTED} (" in project.deploy(None, "--profile", status=3)
    assert project.records() == records and before == {name: (final / name).read_text() for name in before}
    first, *others = rows = functions(final)
    assert (first["n"], first["function"]) == ("50", PLANTED) and "steady" in [row["function"] for row in others]
    assert float(first["new_seconds"]) > float(first["base_seconds"])
    assert "grid::Cell&lt;int&gt;::relax" in (final / "report.html").read_text()

    assert list(kept(final)) and not (final / "artifacts").exists()
    shutil.rmtree(final)
    clusterbench.run(project.run)
    assert functions(clusterbench.results(project.run).folder) == rows
    assert PLANTED in clusterbench.load(final).findings.verdict
    clusterbench.deploy(config, project.run, backend="local", fresh=True)
    assert not (project.run / "Profiles").exists() and (project.run / "Previous/0001/Profiles").exists()


@pytest.mark.cluster
def test_a_culprit_is_set_against_its_parent_also_without_symbols(project):
    repo = Repo(project.folder / "repository")
    hashes = [repo.commit(f"Change {number}", {"n": n}) for number, n in enumerate(["1", "1", "50"])]
    project.write("program.cc", PROGRAM)
    config = CONFIG.replace("program.cc]", "program.cc, {git: repository}]", 1).replace("{{ n }}", "$(cat n)")
    project.write("bench.yaml", config.replace("[1, 50]", "[1, 2]").replace("g++", "g++ -s"))
    output = project.clusterbench(*arguments(project, "--profile", span="HEAD~2..HEAD"))
    assert f"commit={hashes[2][:12]} against bench n=2 commit={hashes[1][:12]}" in output
    first = functions(project.run / "Results/Final")[0]
    assert (first["commit"], first["function"]) == (hashes[2], "program (no symbols)") and "without `strip`" in output


@pytest.mark.cluster
def test_no_function_is_blamed_for_a_wait(project):
    results = profiled(project, command="test {{ n }} = 1 || sleep 0.1; echo work {{ n }}")
    assert "the difference is in waiting" in results.findings.verdict


@pytest.mark.parametrize("reason", ["perf is not installed on", "perf may not record on"])
def test_without_perf_the_verdict_stays(project, reason):
    (folder := project.folder / "bin").mkdir()
    if "record" in reason:  # a real one would need another setting of the kernel
        project.write("bin/perf", "#!/bin/sh\necho Access is limited; exit 255", executable=True)
    results = profiled(project, env={"PATH": str(folder)})
    assert f"Not profiled: {reason} {os.uname().nodename}" in results.findings.verdict
    assert results.exit_status == 3 and "profile.csv" not in results.files


def test_only_the_worst_changes_run_again_and_their_files_come_back_without_secrets(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hf_s3cr3t")
    launcher = project.write("launch", '#!/bin/sh\necho >>@HERE@/runs; mkdir out; "$@" >out/trace', executable=True)
    keys = {"params": {"n": [10, 9, 11, 40, 30, 20]}, "compare": {"n": 10}, "repeats": 9, "secrets": ["TOKEN"]}
    keys |= {"command": "echo work {{ n }} $TOKEN", "profile": str(launcher), "build": "touch built"}
    results = profiled(project, **keys)
    assert kept(results.folder) == {
        f"profile/{place}-config-n={n}/out/trace": f"work {n} *********\n"
        for place, n in enumerate([10, 40, 30, 20], 1)
    }
    assert len(project.lines("runs")) == 4 and len(project.records("ok")) == 54
    clusterbench.deploy(clusterbench.load_config(KEYS), project.run, backend="local")
    assert not kept(clusterbench.results(project.run).folder)


def test_artifacts_come_back_as_far_as_they_fit_and_give_no_password_away(project, monkeypatch):
    monkeypatch.setattr(kept_files, "MOST_BYTES", 1000)
    progress, warnings, report = clusterbench.Progress(), [], project.folder / "report"
    progress.warn = warnings.append
    command = "echo work 1 | tee small; echo $PASSWORD >login; head -c 1001 /dev/zero >large"
    keys = {"command": command, "artifacts": ["*"], "env": {"PASSWORD": "hunter2hunter2"}, "repeats": 1}
    results = profiled(project, report, progress, **keys)
    assert kept(report) == {f"artifacts/{id}/small": "work 1\n" for id in project.column("measurement_id")}
    assert [("/large" in each, "/login" in each) for each in warnings] == [(True, False), (False, True)]
    assert "No change was found to profile." in results.findings.verdict and is_own_output(report)
    project.write("report/artifacts/mine/notes", "the user's")
    clusterbench.deploy(clusterbench.load_config(KEYS), project.run, backend="local")
    clusterbench.results(project.run, output=report)
    assert list(kept(report)) == ["artifacts/mine/notes"]


def test_what_cannot_be_profiled_is_named(project):
    with pytest.raises(clusterbench.UsageError, match="nothing is compared"):
        profiled(project, compare={})
    service = {"command": "touch up; sleep 99", "ready": "test -e up", "restart": "never"}
    assert "only the client of a `service`" in profiled(project, service=service).findings.verdict
    results = profiled(project, profile="echo no licence; false")
    assert "Not profiled: the command, under the profiler, exited with status 1." in results.findings.verdict
    assert results.exit_status == 3 and "no licence" in (results.folder / "report.md").read_text()


def test_a_detached_run_is_profiled_by_the_next_command_and_no_profile_outlives_that(project):
    nap = f"{os.getpid()}.7"
    clusterbench.deploy(clusterbench.load_config(KEYS | {"profile": f"sleep {nap};"}), project.run, backend="local")
    clusterbench.run(project.run, detach=True)
    project.await_records("ok", 12)
    assert "Not profiled yet" in clusterbench.results(project.run).findings.verdict
    process = project.start("run", project.run)
    wait_until(lambda: processes("sleep", nap))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not processes("sleep", nap))


def test_a_compilers_clones_count_as_their_function():
    times = "0m0.001s 0m0.002s\n1m0,500s 0m0,250s\n"
    rows = "3000 \t 3 \tapp \t[.] mix.isra.0.cold\n1000\t1\tlib\t[.] mix\n2000\t2\tapp\t[.] a::b::h0123456789abcdef"
    profile = with_report(Profile("bench", {}, "perf"), times + rows)
    assert (profile.functions, profile.samples, profile.cpu_seconds) == ({"mix": 4e-6, "a::b": 2e-6}, 6, 60.75)


def test_a_slow_run_under_perf_does_not_blame_the_largest_function():
    measured = [
        Measurement(f"{n}.{repeat}", "bench", {"n": n}, repeat, "", str(repeat), "ok", values=[Value(SECONDS, time)],
                    counted=Attempt("ok", "", "node", 0, "", 1, time, 0, "", (0, 0), usage=(time, None, None, None)))
        for repeat in range(8)
        for n, time in [("base", 10 + repeat / 100), ("new", 11 + repeat / 99)]
    ]  # fmt: skip
    profiles = [
        Profile("bench", {"n": "base"}, "perf", functions={"large": 9, "small": 1}, samples=10**4, cpu_seconds=10),
        Profile("bench", {"n": "new"}, "perf", functions={"large": 13.5, "small": 3}, samples=10**4, cpu_seconds=16.5),
    ]
    benchmark = Benchmark("bench", ("n",), Comparison("n", "base"), question="ab")
    verdict = analyse(RunResults("bench", [benchmark], measured, profiles=profiles)).verdict
    assert "changed most in small (" in verdict and "large" not in verdict


def test_two_commands_are_profiled_without_a_config(project):
    loop = "awk 'BEGIN { for (i = 0; i < 3000000; i++) sum += i }'"
    assert "\nProfile\n" in project.clusterbench("time", "true", loop, "--profile")
