import os

import pytest

from clusterbench.config.named_files import named_files


def test_commands_are_compared_in_the_current_folder_and_leave_nothing(project, tmp_path_factory):
    folder = project.write("a {{ b }}/pause", "0.12").parent
    scratch = tmp_path_factory.mktemp("scratch")
    commands = "sleep $(cat pause)", "sleep 0.02; echo '{{ x }}'"
    output = project.clusterbench("time", *commands, cwd=folder, env={"TMPDIR": str(scratch)})
    assert (
        output.splitlines()[-1].startswith(f"{commands[0]} takes ") and f" times as long as {commands[1]} (" in output
    )
    assert os.listdir(folder) == ["pause"] and not os.listdir(scratch)


def test_equal_commands_are_both_measured_until_their_time_is_up(project):
    command = "echo >>count; sleep 0.0$((RANDOM % 5))"
    output = project.clusterbench("time", command, command, "--set=repeats.time=0.1s", "--output=report")
    assert "7 pairs" in output and len((project.folder / "count").read_text()) == 14
    assert (project.folder / "report/comparison.csv").exists()


def test_one_command_gives_its_time_whatever_the_site_file_says(project):
    project.write("settings/clusterbench/site.yaml", "setup: ['false']")
    output = project.clusterbench("time", "sleep 0.2", env={"XDG_CONFIG_HOME": str(project.folder / "settings")})
    assert output.splitlines()[-1].startswith("Median seconds: 0.2")


def test_a_failure_is_shown_and_fails_the_command(project):
    output = project.clusterbench("time", "true", "cat absent | wc", "absent", status=1)
    assert "No such file" in output and "cat absent | wc: 7 runs failed" in output and "+o pipefail" in output
    assert not any(word in output for word in ("`files`", "deploy", "log:"))
    assert "a command is empty" in project.clusterbench("time", " ", status=2)


def test_the_output_is_kept_for_a_metric(project):
    assert "Median n: 5" in project.clusterbench("time", "echo n 5", r"--set=metrics.n=n (\d)")


def test_on_a_run_the_named_files_are_shipped(project):
    project.write("data/in put", "1")
    project.write("other", "")
    command = "test ! -e oth''er && cat <'data/in put'"
    assert "Results: " in project.clusterbench("time", command, "--on=run", "--cluster-backend=local")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("./run --in=data/a <b|wc", ["run", "data/a", "b"]),
        (r"sh -c 'sort b' c\ d", ["c d", "b"]),
        ("cat data/*; ls . .. /etc ../b", ["data/*"]),
    ],
)
def test_which_files_a_command_names(project, text, named):
    for name in ("run", "data/a", "b", "c d"):
        project.write(name, "")
    assert named_files(text, project.folder) == named
