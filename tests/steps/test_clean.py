"""`clean` frees space, and never a number."""

import os
import shutil
import subprocess
import tarfile
from itertools import count

import pytest

import clusterbench
from clusterbench.errors import ClusterbenchError
from clusterbench.images import tags
from clusterbench.node.format.image import Image
from clusterbench.progress import SILENT
from clusterbench.run_results.metrics import sources
from clusterbench.steps import clean as step
from tests.images.archives import classic, tar_of
from tests.lab import ROOT
from tests.steps.test_bisect import arguments, commits
from tests.workloads.tensile.test_runs import STAND_IN, merged_sizes, tune

CONFIG = r"""
    files: [input]
    build: cp input program; echo built >>@HERE@/builds
    command: |
      test ! -e @HERE@/fail-{{ n }} || { echo broken; exit 1; }
      seq 3000; echo "took 1$RANDOM.5 us"; echo "took 2$RANDOM.5 us"; echo "row a 3"; echo "row b $RANDOM"
      echo "{\"size\": $RANDOM}"; echo "kept $RANDOM" >out; echo PASSED
    params: {n: [1, 2]}
    task_size: 1
    retries: 0
    artifacts: [out]
    expect: PASSED
    reject: FAILED
    metrics:
      took: {regex: 'took (\S+)', better: lower}
      table: 'row (?P<name>\w) (?P<value>\d+)'
      size: {json: size}
      kept: {regex: 'kept (\d+)', file: out}
      other: {regex: 'nowhere (\d+)', otherwise: {regex: 'row b (\d+)'}}
      rare: {regex: 'rare (\d+)', optional: true}
      twice: {formula: 2 * size}
"""


@pytest.fixture(autouse=True)
def nothing_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    monkeypatch.setattr("clusterbench.images.engines.engine.which", lambda name: None)


def nights(project, number, status=0):
    for night in range(number):
        project.write("input", f"night {night}")
        project.deploy(CONFIG, "--fresh", status=status)


def numbers(run):
    """All that a report is made of, for each run in the folder."""
    loaded = [clusterbench.load(each).findings.collected for each in (*sorted(run.glob("Previous/0*")), run)]
    return [(each.measurements, each.warnings, each.logic) for each in loaded]


def files(folder, pattern="**/*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def logs(run):
    return list(run.glob("Results/*/*.log"))


def test_it_frees_all_but_the_last_runs_and_every_number_stays(project):
    nights(project, 3)
    run, before, everything = project.run, numbers(project.run), files(project.run)
    artifacts = files(run, "**/out")
    promised = project.clusterbench("clean", run, "--keep=2", "--dry-run")
    assert promised.startswith("Would free ") and files(run) == everything
    assert project.clusterbench("clean", run, "--keep=2") == promised.replace("Would free", "Freed")
    assert [len(logs(each)) for each in (run / "Previous/0001", run / "Previous/0002", run)] == [0, 2, 2]
    assert len(files(run, "Files/*")) == 2
    assert "add --keep 0" in project.clusterbench("clean", run)
    assert len(files(run, "Files/*")) == 1 and files(run, "Builds/*.json") and len(logs(run)) == 2
    size = sum(map(len, files(run).values()))
    assert sum(clusterbench.clean(run, keep=0).freed.values()) == size - sum(map(len, files(run).values()))
    assert not [*run.glob("Files/*"), *run.glob("Builds/*"), *run.glob("**/task_*/*.log")]
    assert numbers(run) == before and files(run, "**/out") == artifacts
    assert project.clusterbench("clean", run, "--keep=0").startswith("Nothing to free")
    assert "has removed this log" in project.clusterbench("logs", run)


def test_a_rule_that_needs_the_log_says_so_and_the_others_can_still_be_corrected(project):
    nights(project, 1)
    correct = ["--results-only", "bench.yaml", project.run]
    reduced = ["--set=metrics.took.reduce=min", "--set=metrics.took.max=1s", "--set=metrics.kept.regex=t (.+)"]
    project.clusterbench(*correct, *reduced)
    expected = numbers(project.run)
    project.clusterbench(*correct)
    before = numbers(project.run)
    clusterbench.clean(project.run, keep=0)
    project.clusterbench(*correct, *reduced)
    assert numbers(project.run) == expected != before
    for edit in ("metrics.rare.regex=row a (.)", "metrics.took.regex=(1.*) us", "reject=took", "expect=row"):
        output = " ".join(project.clusterbench(*correct, f"--set={edit}", status=1).split())
        assert "`clean` has removed the log" in output and "ok" not in project.statuses()
    project.clusterbench(*correct)
    assert numbers(project.run) == before
    project.deploy(None, "--set=metrics.rare.regex=row a (.)", "--retry-failed")
    assert project.statuses() == {"ok": 2} and project.column("rare") == ["3.0", "3.0"]


def test_a_failure_keeps_its_log_and_a_deploy_brings_back_what_a_retry_needs(project):
    fault = project.write("fail-2", "")
    nights(project, 1, status=1)
    before = numbers(project.run)
    clusterbench.clean(project.run, keep=0)
    assert len(logs(project.run)) == 1 and "broken" in project.clusterbench("logs", project.run)
    fault.unlink()
    for command in (["run", project.run, "--retry-failed"], ["shell", project.run, "-w", "n=1", "--", "true"]):
        assert "clusterbench deploy CONFIG" in project.clusterbench(*command, status=2)
    assert numbers(project.run) == before
    assert "Reusing 2" in project.deploy(None, "--deploy-only")
    project.clusterbench("run", project.run, "--retry-failed")
    assert len(project.lines("builds")) == 2 and numbers(project.run)[0][0][0].values == before[0][0][0].values


@pytest.mark.parametrize(("flags", "status"), [(["--set=params.n=[1]"], 0), (["--set=reject=seen 2"], 1)])
def test_a_log_stays_that_also_holds_a_wrong_answer_or_a_point_outside_the_config(project, flags, status):
    project.deploy("command: echo seen {{ n }}\nparams: {n: [1, 2]}\ntask_size: 2")
    project.deploy(None, *flags, status=status)
    assert clusterbench.clean(project.run, keep=0).freed == {} and len(logs(project.run)) == 1


def test_a_log_stays_whose_numbers_cannot_be_extracted(project, monkeypatch):
    project.deploy("command: seq 11\nmetrics: {all: {regex: '(\\d+)', reduce: sum}}")
    monkeypatch.setattr(sources, "MOST_EXTRACTED", 10)
    assert clusterbench.clean(project.run, keep=0).freed == {} and len(logs(project.run)) == 1


def test_damaged_extracts_are_named(project):
    nights(project, 1)
    clusterbench.clean(project.run, keep=0)
    next(project.run.glob("Results/*/*.extracts.gz")).write_bytes(b"\x1f\x8b")
    project.clusterbench("results", project.run, status=1)
    assert any(".extracts.gz is damaged" in reason for reason in project.column("reason"))


def test_it_may_be_killed_at_each_file_operation(project, monkeypatch):
    class Killed(BaseException):
        pass

    def counting(operation):
        def counted(*arguments, **options):
            if next(steps) >= last:  # nor does anything tidy up afterwards
                raise Killed
            return operation(*arguments, **options)

        return counted

    nights(project, 2)
    before, original = numbers(project.run), shutil.copytree(project.run, project.folder / "original")
    for last in count():  # noqa: B007
        steps = count()
        shutil.rmtree(project.run)
        shutil.copytree(original, project.run)
        with monkeypatch.context() as patch:
            for name in ("fsync", "replace", "unlink", "rmdir", "chmod"):
                patch.setattr(os, name, counting(getattr(os, name)))
            try:
                clusterbench.clean(project.run, keep=0)
                break
            except Killed:
                pass
        assert numbers(project.run) == before
        if files(project.run, "Builds/*.json"):  # a worker would use that build
            assert files(project.run / "Builds") == files(original / "Builds")
        clusterbench.clean(project.run, keep=0)
        assert numbers(project.run) == before
        assert not [*project.run.glob("Files/*"), *project.run.glob("Builds/*"), *project.run.glob("**/task_*/*.log")]
    assert last > 20


def test_live_jobs_are_refused_and_an_unfinished_run_stays_whole(project):
    nights(project, 1)
    project.write("input", "another")
    project.deploy(None, "--fresh", "--detach", f"--set=before=until test -e {project.folder}/go; do sleep 0.1; done")
    project.await_records("started")
    assert "clusterbench cancel" in project.clusterbench("clean", project.run, status=1)
    assert len(logs(project.run / "Previous/0001")) == 2
    project.clusterbench("cancel", project.run)
    assert "since it is not finished" in project.clusterbench("clean", project.run, "--keep=0")
    assert not logs(project.run / "Previous/0001")
    project.write("go", "")
    project.clusterbench("--run-and-results-only", project.run)
    assert project.statuses() == {"ok": 2}


@pytest.mark.parametrize("command", [["deploy", "bench.yaml", "run", "--cluster-backend=local", "--fresh"], ["run"]])
def test_a_deploy_or_a_job_that_starts_meanwhile_stops_it(project, monkeypatch, command):
    def slowly(*runs):
        surplus = find_surplus(*runs)
        project.clusterbench(*command, "--retry-failed", status=1)
        return surplus

    project.write("fail-2", "")
    nights(project, 2, status=1)
    find_surplus = step.find_surplus
    monkeypatch.setattr(step, "find_surplus", slowly)
    with pytest.raises(ClusterbenchError, match="nothing is removed"):
        clusterbench.clean(project.run, keep=0)
    assert len(files(project.run, "Files/*")) == 2 and len(logs(project.run / "Previous/0001")) == 2


def test_it_touches_nothing_but_the_runs_own_files(project):
    nights(project, 3)
    run, outside = project.run, project.write("outside/precious", "mine").parent
    (build,) = (path.parent for path in run.glob("Builds/*/*/program"))
    (build / "link").symlink_to(outside)
    (run / "Builds/link").symlink_to(outside)
    build.chmod(0o555)
    (run / "Previous/0001").rename(outside / "0001")
    (run / "Previous/0001").symlink_to(outside / "0001")
    subprocess.run(["cp", "-al", run / "Files", run / "Previous/0002", outside], check=True)
    being_shipped, untouched = project.write("run/Files/0123456789abcdef.tar", "new"), files(outside)
    output = project.clusterbench("clean", run, "--keep=0")
    assert "since a link leads there" in output and "sources: 0 B" in output
    assert files(outside) == untouched
    assert [*run.glob("Files/*"), *run.glob("Builds/*")] == [being_shipped]


def test_bad_input_is_named(project):
    nights(project, 2)
    for place, remedy in [
        ("input", "not a run"),
        (".", "not a run"),
        ("no", "not a run"),
        ("run/Previous/0001", "--keep"),
    ]:
        assert remedy in project.clusterbench("clean", place, status=2)
    assert "is negative" in project.clusterbench("clean", "run", "--keep=-1", status=2)
    assert (
        project.clusterbench("clean", "run", "--keep=9")
        == f"Nothing to free in {project.run}.\nThe last 2 runs stay whole.\n"
    )


@pytest.mark.parametrize("version", ["1", "2", "2-steered", "3"])
def test_stored_runs_keep_their_numbers(tmp_path, monkeypatch, version):
    with tarfile.open(ROOT / f"tests/stored_runs/version-{version}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    programs = tmp_path / "bin"  # those of a machine without Slurm
    programs.mkdir()
    for name in ("sh", "grep", "tr", "ps", "stat"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    for run in (marker.parent for marker in tmp_path.glob("*/.clusterbench")):
        before, earlier = numbers(run), len(logs(run))
        assert "logs" in clusterbench.clean(run, keep=0).freed
        assert numbers(run) == before and len(logs(run)) < earlier


def test_a_tensile_run_merges_as_before_and_goes_on(project):
    command = f"{STAND_IN}; echo chatter >$CLUSTERBENCH_LOG_DIR/log"
    tune(project, [4, 5], command=command)
    assert files(project.run, "Logs/gemm_*/log")
    clusterbench.clean(project.run, keep=0)
    assert not logs(project.run) and not files(project.run, "Logs/gemm_*/*")
    assert "Reusing" in tune(project, [4, 5, 6], command=command)
    assert merged_sizes(project) == [4, 5, 6]


@pytest.mark.long
def test_a_bisection_keeps_its_answer_and_gets_its_commits_back(project):
    commits(project, slow_from=3, broken=[2], count=6)
    command = arguments(project, span="HEAD~5..HEAD")
    project.clusterbench(*command, status=None)
    before, bundles = numbers(project.run), files(project.run, "Files/*").keys()
    assert clusterbench.clean(project.run).freed == {}
    clusterbench.clean(project.run, keep=0)
    assert numbers(project.run) == before and not files(project.run, "Files/*")
    project.clusterbench(*command, status=None)
    assert files(project.run, "Files/*").keys() == bundles
    assert "has removed" not in project.clusterbench("run", project.run, "--retry-failed", status=None)


class Engine:
    def __init__(self, ids):
        self.ids = ids  # by tag

    def inspect(self, tag):
        return {"id": self.ids[tag]} if tag in self.ids else None

    def remove(self, tag):
        del self.ids[tag]


def test_only_the_images_that_no_kept_run_uses_go(project, monkeypatch):
    config, deployed = project.write("bench.yaml", "image: {archive: image.tar}"), []
    for night in "aab":
        (project.folder / "image.tar").write_bytes(tar_of(classic(Cmd=[night])))
        plan = clusterbench.deploy(clusterbench.load_config(config), project.run, backend="local", fresh=True).plan
        deployed += plan.images.values()
    old, _, new = deployed
    project.write(f"run/Image/{old.digest[:16]}.sif", "converted")
    engine = Engine({old.tag: "sha256:" + "1" * 64, new.tag: "sha256:" + "2" * 64, "mine:1": "sha256:" + "1" * 64})
    monkeypatch.setattr(tags, "connect", lambda *_: engine)
    assert clusterbench.clean(project.run, keep=2).tags == []
    assert clusterbench.clean(project.run, dry_run=True).tags == [old.tag] and old.tag in engine.ids
    assert clusterbench.clean(project.run).tags == [old.tag]
    assert set(engine.ids) == {new.tag, "mine:1"}
    assert sorted(os.listdir(project.run / "Image")) == [new.archive, f"{new.archive}.sha256"]


def test_an_image_that_a_config_names_by_its_id_or_our_tag_stays(monkeypatch):
    by_id, by_tag, pushed = Image("a" * 64, ""), Image("b" * 64, ""), Image("c" * 64, "", pull="registry/mine:c")
    engine = Engine({by_id.tag: "1" * 64, by_tag.tag: "2" * 64, pushed.tag: "3" * 64, pushed.pull: "3" * 64})
    monkeypatch.setattr(tags, "connect", lambda *_: engine)
    tags.remove_tags([by_id, by_tag, pushed], f"ref: {'1' * 12}, ref: {by_tag.tag}", False, SILENT)
    assert set(engine.ids) == {by_id.tag, by_tag.tag}
