"""`--profile` on a node, as a user without privileges."""

import pytest

from tests.planted import CONFIG, PLANTED, PROGRAM, functions
from tests.project import Project

pytestmark = pytest.mark.cluster


def test_a_profile_and_artifacts_come_home_over_ssh(lab, tmp_path):
    laptop = Project(tmp_path)
    laptop.write("program.cc", PROGRAM)
    laptop.write("bench.yaml", CONFIG)
    remote = f"login:{lab.folder()}/run", "--ssh-config", lab.ssh_config
    assert PLANTED in laptop.clusterbench("deploy", "bench.yaml", *remote, "--profile", status=3)
    assert functions(laptop.run)[0]["function"].partition("(")[0] == PLANTED  # newer perfs add the signature
    assert len(list(laptop.run.glob("artifacts/*/program.cc"))) == 12
    lab.drain_queue()
