import pytest

from tests.busybox import build_context


@pytest.fixture(scope="session")
def busybox(lab):
    """The name of an image on the login host."""
    lab.run("docker", "build", "--tag=busy:base", build_context(lab.folder()))
    return "busy:base"
