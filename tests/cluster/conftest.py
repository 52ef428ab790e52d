import pytest

from tests.busybox import build_context
from tests.lab import IN_GUEST

collect_ignore = [] if IN_GUEST else ["test_nfs.py"]  # scripts/test runs it in the guest


@pytest.fixture(scope="session")
def busybox(lab):
    """The name of an image on the login host."""
    lab.run("docker", "build", "--tag=busy:base", build_context(lab.folder()))
    return "busy:base"
