import pytest

from clusterbench.node.format.plan import Point
from clusterbench.node.format.program_names import program_names


def words(point, only_run=False):
    return {name.word for name in program_names(point).values() if name.word and (name.is_run or not only_run)}


@pytest.mark.parametrize(
    ("command", "run"),
    [
        ("/opt/solve -n 5 /data/in", {"/opt/solve"}),
        ("'/opt/my tools/solve' # don't /opt/other", {"/opt/my tools/solve"}),
        ("./solve; bin/solve", set()),
        ("cd /opt/x && ./solve && cd .. && y/solve", {"/opt/x/solve", "/opt/y/solve"}),
        ('S=~/x; if true; then A=1 "$S"/solve | $HOME/y; fi', {"~/x/solve", "$HOME/y"}),
        ("x=$(/opt/solve) \\\n && `/opt/other`", {"/opt/solve", "/opt/other"}),
        ("V=3; /opt/v$V/solve -n 3", {"/opt/v3/solve"}),
        ("python -u /opt/a /opt/b", {"python", "/opt/a"}),
        ("torchrun --nproc-per-node 4 /opt/a.py /opt/b.py", {"torchrun", "/opt/a.py"}),
        ("python -c pass /opt/log", {"python"}),
        (". /opt/env; $CLUSTERBENCH_PYTHON /opt/a", {"/opt/env", "$CLUSTERBENCH_PYTHON", "/opt/a"}),
        ("cc -o /tmp/a a.c; /tmp/a; cp b /tmp; /tmp/b; echo >/tmp/c; /tmp/c; /tmp/d", {"cc", "cp", "/tmp/d"}),
    ],
)
def test_commands_and_scripts_are_found_but_not_what_the_text_writes(command, run):
    assert words(Point("", command), only_run=True) == run


def test_a_program_may_be_an_argument_or_stand_in_quoted_shell_text():
    point = Point(
        "", "taskset -c 0 solve --with=/opt/a; sh -c 'nice /opt/b -n 3' >>/opt/log $TOOL", env={"TOOL": "/opt/c"}
    )
    assert words(point) == {"taskset", "solve", "/opt/a", "sh", "nice", "/opt/b", "/opt/c"}


def test_in_an_image_only_what_is_mounted_counts():
    mounts = [("/nfs/tools", "/mnt", True)]
    point = Point("", "/opt/a; /mnt/b; c; /mntx/d", env={"PATH": "/mnt/bin:/bin"}, image="x", mounts=mounts)
    assert {name.word for name in program_names(point).values()} == {"/nfs/tools/b", "/nfs/tools/bin/c"}
