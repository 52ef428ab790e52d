"""Starting the RPC server, whatever the account's shell does first."""

import os
import shutil

import pytest

from clusterbench.errors import ClusterbenchError
from clusterbench.hosts import operations
from clusterbench.hosts.ssh import rpc
from tests.hosts.sshd import hostname
from tests.lab import wait_until

pytestmark = pytest.mark.cluster

CHATTER = "echo Welcome; printf no-newline; head -c 3000000 /dev/zero; sh -c 'head -c 9000000 /dev/zero >&2'\n"


@pytest.mark.parametrize(
    ("shell", "rc_file", "asking"),
    [("/bin/bash", ".bashrc", "set -x; read answer"), ("/usr/bin/tcsh", ".cshrc", "set echo; set answer = $<")],
    ids=["bash", "csh"],
)
def test_banners_and_nosy_rc_files_do_no_harm(site, connect, client, shell, rc_file, asking):
    banner = site.lab.folder() / "banner"
    banner.write_text("Authorised users only. Permission denied (to others).\n")
    profile = f"{CHATTER}cat; export PATH=/opt/slurm/bin:$PATH\n"
    files = {rc_file: f"{CHATTER}{asking}\n", ".bash_profile": profile, "json.py": "raise SystemExit"}
    host = connect(site.config(Port=site.sshd(Banner=banner), User=site.account(shell, files)), client)
    assert host.call(operations.run, ["printenv", "SHELL"]) == (0, f"{shell}\n", "")
    assert host.call(operations.run, ["printenv", "PATH"])[1].startswith("/opt/slurm/bin:")


def test_nothing_is_left_running_or_written(site, connect, client):
    host = connect(site.config(Port=site.sshd(), User=site.account()), client)
    home = host.call(operations.resolve, "~")
    pid = host.call(operations.run, ["sh", "-c", "echo $PPID"])[1].strip()
    assert "python" in site.lab.run("ps", "-o", "comm=", pid)
    host.close()
    wait_until(lambda: not site.lab.run("ps", "-o", "comm=", pid, status=None))
    assert os.listdir(home) == []


def test_python_is_found_by_another_name_or_its_absence_is_explained(site, connect, client):
    programs = site.lab.folder()
    (programs / "python3").symlink_to("/bin/false")  # as one that is too old answers
    user = site.account(files={".bash_profile": f"PATH={programs}\n"})
    host = connect(site.config(Port=site.sshd(), User=user), client)
    with pytest.raises(ClusterbenchError, match=r"no Python 3\.7 or newer.*module load"):
        host.call(operations.which, "python3.9")
    (programs / "python3.9").symlink_to(shutil.which("python3", path=os.defpath))
    assert host.call(operations.which, "python3.9") == f"{programs}/python3.9"


def test_a_profile_that_exits_is_quoted(site, connect, client):
    user = site.account(files={".bash_profile": "echo Down for maintenance; exit 255\n"})
    with pytest.raises(ClusterbenchError, match=r"ended before Python could start \(Down for maintenance\)"):
        hostname(connect(site.config(Port=site.sshd(), User=user), client))


def test_an_rc_file_that_never_ends_is_given_up_on(site, connect, client, monkeypatch):
    monkeypatch.setattr(rpc, "START_SECONDS", 2)
    user = site.account(files={".bashrc": "cat >/dev/null\n"})
    with pytest.raises(ClusterbenchError, match="took over 2 s before Python could start"):
        hostname(connect(site.config(Port=site.sshd(), User=user), client))


def test_any_other_failure_there_is_one_line_and_the_host_goes_on(site, connect):
    host = connect(site.config())
    with pytest.raises(ClusterbenchError, match=r"^login: ValueError: embedded null byte$"):
        host.call(operations.names, "a\0b")
    assert hostname(host) == "login"
