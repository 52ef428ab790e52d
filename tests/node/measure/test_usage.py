"""`cpu_seconds` and `peak_memory` are the command's own."""

import sys

import pytest

from tests.busybox import build_context

HOG = "import time; x = bytes([1]) * 200_000_000; all(iter(lambda: time.process_time() < 0.5, False))"


def test_children_count_and_neither_the_worker_nor_the_last_command_does(project):
    project.write("hog.sh", f"{sys.executable} -c '{HOG}' | cat; true")
    project.deploy(
        """
        files: [hog.sh]
        command: '{{ line | raw }}'
        params: {line: [sh hog.sh, sleep 0.5]}
        repeats: 2
        metrics:
          cpu_seconds:
          peak_memory: {unit: MB, max: 100MiB}
        """,
        status=3,
    )
    cpu, memory = ([float(cell) for cell in project.column(name)] for name in ("cpu_seconds", "peak_memory"))
    assert all(0.5 <= each < 5 for each in cpu[:2]) and max(cpu[2:]) < 0.2
    assert all(200 < each < 240 for each in memory[:2]) and max(memory[2:]) < 6


def test_a_large_peak_is_recorded_unasked_a_small_one_once_named_and_a_configs_own_metric_wins(project):
    config = "command: $CLUSTERBENCH_PYTHON -S -c 'print(7, len(b\"x\" * {{ size }}))'\n"
    config += "params: {size: [1, 100000000]}\n"
    project.deploy(config)
    assert "peak_memory" not in project.table()[0]
    config += "metrics: {peak_memory: {}, cpu_seconds: ^(7)}"
    assert "did not name it" in " ".join(project.deploy(config, "--results-only").split())
    small, large = project.column("peak_memory")
    assert not small and float(large) > 100e6 and project.column("cpu_seconds") == ["7.0"] * 2
    assert "Nothing to run" in project.clusterbench("run", project.run)
    assert "Measuring 1 again, since peak_memory was not recorded" in project.deploy()
    assert 100_000 < float(project.column("peak_memory")[0]) < 15e6 and project.column("peak_memory")[1] == large


def test_a_command_starts_with_ctrl_c_in_force_and_no_input(project):
    project.deploy(
        "command: 'echo seen: $(grep SigIgn /proc/self/status) $(readlink /proc/self/fd/0) $(ls /proc/self/fd)'"
    )
    _, ignored, *rest = project.printed()[0].split()
    assert (int(ignored, 16) & 0b10, rest) == (0, ["/dev/null", "0", "1", "2", "3"])


@pytest.mark.cluster
def test_a_launchers_or_runtimes_own_usage_is_never_reported(on_cluster, lab):
    lab.run("docker", "build", "--tag=busy:usage", build_context(lab.folder()))
    config = """
        command: i=0; while test $i -lt 200000; do i=$((i + 1)); done
        metrics: {cpu_seconds: {}, peak_memory: {%s}}
        benchmarks: {boxed: {image: 'busy:usage'}, ranks: {mpi: {nodes: 2}}}
    """
    output = on_cluster.deploy(config % "")
    assert "not recorded in this container" in output and "not recorded under `mpi`" in output
    assert float(on_cluster.column("cpu_seconds")[0]) > 0.05
    assert [on_cluster.column("cpu_seconds")[1], *on_cluster.column("peak_memory")] == ["", "", ""]
    assert "limit cannot be checked" in on_cluster.deploy(config % "max: 1GB", status=1)


def test_each_of_many_quick_commands_has_its_own_variables_folder_and_memory(project):
    project.deploy(
        """
        command: echo seen:" $CLUSTERBENCH_REPEAT $ODD $OLDPWD $(ls /proc/self/fd | wc -l) $(ls | wc -l)"; touch left
        env: {ODD: 'it''s $HOME', OLDPWD: /usr}
        repeats: 60
        metrics: {peak_memory: {max: 6MB}}
        """
    )
    assert sorted(project.printed()) == sorted(f"{repeat} it's $HOME /usr 4 0" for repeat in range(60))


def test_exported_shell_options_reach_the_command_as_they_are(project):
    project.write("start.sh", "STARTED=yes")
    project.deploy(
        """
        command: 'echo seen: $- $(shopt -q extglob && echo extglob) $STARTED'
        env: {SHELLOPTS: noglob, BASHOPTS: extglob, BASH_ENV: "@HERE@/start.sh"}
        """
    )
    assert project.printed() == ["efhBc extglob yes"]


def test_a_command_that_kills_the_waiting_shells_spoils_no_later_one(project):
    project.deploy("command: 'kill -9 $(pgrep -P $PPID -f /pro[c]/) 2>&1 && echo seen: hit; sleep 0.02'\nrepeats: 20")
    assert project.statuses() == {"ok": 20} and len(project.records("started")) == 20 and project.printed()
