"""Every config and command in the manual runs, and prints what the manual shows."""

import os

import pytest

from tests.busybox import build_context
from tests.datasets.conftest import bucket, minio  # noqa: F401
from tests.docs.needs import LEFT_OUT, NEEDS, nothing
from tests.docs.sections import SECTIONS, Block
from tests.docs.stand_ins import FILES, MODULE, PROGRAMS
from tests.docs.user import User
from tests.lab import PATH, Lab
from tests.sources.origins import Server


@pytest.fixture(scope="module")
def cluster():
    """With the partitions, GPUs and base image that the manual names. Slurm starts a job without its usual delay."""
    hardware = {"nodes": 2, "cpus": 8, "gpus": 8, "binding": "none", "cgroups": 1, "memory_per_cpu": 400}
    at_once = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0"
    with Lab(1, **hardware, partitions="cpu; gpu; new; mi300", slurm_conf=at_once) as lab:
        lab.run("docker", "build", "--tag=busybox:1.37", build_context(lab.folder()))
        profile = f"export PATH={lab.shared}/bin:{PATH} OMPI_MCA_mpi_yield_when_idle=1"
        (lab.shared / "home/.bash_profile").write_text(profile)
        (lab.shared / "settings/clusterbench").mkdir(parents=True)
        (lab.shared / "settings/clusterbench/site.yaml").write_text("workers: 1")  # so that one node loads an image
        yield lab


@pytest.fixture
def web_server(tmp_path_factory):
    yield (server := Server(tmp_path_factory.mktemp("served")))
    server.stop()


@pytest.fixture
def new_user(request, tmp_path, monkeypatch):
    def new_user(lab=None):
        user = User(lab.folder() if lab else tmp_path / "work", lab, request.getfixturevalue)
        programs = user.folder.parent / "bin"
        for name, text in {**FILES, **{programs / name: text for name, text in PROGRAMS.items()}}.items():
            user.write(name, text)
        variables = {"PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "127.0.0.1,localhost", **MODULE}
        if lab:
            variables |= {"DOCKER_HOST": lab.docker_host, "DOCKER_CONFIG": str(tmp_path / "docker")}
            variables["XDG_CONFIG_HOME"] = str(lab.shared / "settings")
            request.addfinalizer(lab.drain_queue)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return user

    return new_user


def case(name):
    needs, prepare = NEEDS.get(name, ("python", nothing))
    return pytest.param(name, needs, prepare, id=name, marks=[] if needs == "python" else [pytest.mark.cluster])


@pytest.mark.parametrize(("name", "needs", "prepare"), [case(name) for name in SECTIONS])
def test_a_section_can_be_followed(name, needs, prepare, new_user, request):
    user = new_user(request.getfixturevalue("cluster") if needs == "slurm" else None)
    prepare(user)
    user.follow(SECTIONS[name], left_out=tuple(LEFT_OUT))


def test_no_exception_outlives_what_it_was_made_for():
    assert NEEDS.keys() - SECTIONS.keys() == set()
    lines = [line for blocks in SECTIONS.values() for block in blocks for line in block.text.splitlines()]
    assert [start for start in LEFT_OUT if not any(line.startswith(start) for line in lines)] == []


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("yaml", "command: ./bench", "exit status 1"),  # it is not in `files`
        ("yaml", "# unused.yaml\ncommand: 'true'", "no command uses"),
        ("sh", "clusterbench readers --none", "exit status 2"),
        ("console", "$ clusterbench --version\nclusterbench, version 1\n", "the manual shows"),
        ("bash", "true", "nothing runs"),
    ],
)
def test_a_wrong_block_is_noticed(language, text, complaint, new_user):
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        new_user().follow([Block(language, text)], left_out=())
