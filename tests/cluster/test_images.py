"""From the config's `image` to the nodes."""

import json
import os

import pytest

from tests.lab import wait_until
from tests.project import UNJUDGED, Project

pytestmark = pytest.mark.cluster


def spy_on_docker(project, edit=""):
    """Has the nodes' docker write its arguments to the file `calls`. Returns the config's line for that."""
    project.write(
        "bin/docker", f'#!/bin/bash\necho "$HOSTNAME $*" >>@HERE@/calls\n{edit}\nexec /usr/bin/docker "$@"', True
    )
    return "setup: ['PATH=@HERE@/bin:$PATH']\n"


def test_an_image_is_exported_once_and_loaded_once_on_each_node(on_cluster, busybox):
    on_cluster.write("Dockerfile", f"FROM {busybox}\nRUN echo building {on_cluster.folder.name} | tee /note")
    config = spy_on_docker(on_cluster) + "image: {build: .}\ncommand: cat /note\neach_node: true\nslots: 2\n"
    on_cluster.deploy(config, UNJUDGED)
    (archive,) = on_cluster.run.glob("Image/*.tar.gz")
    inode = archive.stat().st_ino
    assert "Reusing 8" in on_cluster.deploy(config + "repeats: 2", UNJUDGED)
    assert archive.stat().st_ino == inode
    assert sorted(call.split()[0] for call in on_cluster.lines("calls") if " load " in call) == [
        f"node{n}" for n in "1234"
    ]
    assert "building" in (on_cluster.run / "Logs/dockerBuildLog.log").read_text()


def test_a_container_gets_only_its_slots_gpus_by_uuid(on_cluster, busybox):
    """The engine here has no NVIDIA runtime, so the option is recorded and then dropped."""
    on_cluster.write(
        "bin/nvidia-smi", "#!/bin/sh\necho GPU-aaa, Fake H100, 580.1; echo GPU-bbb, Fake H100, 580.1", True
    )
    config = spy_on_docker(on_cluster, 'for word; do shift; [[ $word == --gpus* ]] || set -- "$@" "$word"; done')
    config += f"image: {busybox}\neach_node: true\nslots: 2\nslurm: {{gpus: 2, nodelist: node1}}\n"
    on_cluster.deploy(config + "command: 'echo seen: $CUDA_VISIBLE_DEVICES'", UNJUDGED)
    options = sorted(word for call in on_cluster.lines("calls") for word in call.split() if word.startswith("--gpus"))
    assert options == ['--gpus="device=GPU-aaa"', '--gpus="device=GPU-bbb"']
    assert on_cluster.printed() == ["0", "0"]
    assert {(record["gpu"], record["gpu_driver"]) for record in on_cluster.records()} == {("Fake H100", "580.1")}
    assert {record["gpus"] for record in on_cluster.records()} == {"GPU-aaa", "GPU-bbb"}


@pytest.mark.parametrize("archive", ["busy.tar", "busy.sif"])
def test_an_archive_runs(on_cluster, lab, busybox, archive):
    on_cluster.write("image/Dockerfile", f"FROM {busybox}\nENV NOTE={on_cluster.folder.name}")
    make = "docker save -o busy.tar $(docker build -q image) && apptainer build busy.sif docker-archive:busy.tar"
    lab.run("sh", "-c", make, cwd=on_cluster.folder)
    on_cluster.deploy(f"image: {{archive: {archive}}}\ncommand: 'echo seen: $NOTE'")
    assert on_cluster.printed() == [on_cluster.folder.name]


def test_an_image_for_another_architecture_is_caught_before_upload(on_cluster, lab):
    other = "arm64" if os.uname().machine == "x86_64" else "amd64"
    on_cluster.write("Dockerfile", "FROM scratch\nCOPY Dockerfile /")
    on_cluster.write("bench.yaml", f"image: {{build: ., platform: linux/{other}}}\ncommand: x")
    address, environment = f"login:{on_cluster.run}", {"DOCKER_HOST": lab.docker_host}
    from_laptop = Project(on_cluster.folder)
    output = from_laptop.clusterbench("bench.yaml", address, "--ssh-config", lab.ssh_config, env=environment, status=2)
    assert "set image.platform" in output
    assert not list(on_cluster.run.glob("Image/*"))


def test_a_point_that_cannot_run_in_its_image_fails_alone(on_cluster, busybox):
    on_cluster.write("bare/Dockerfile", "FROM scratch\nCOPY Dockerfile /bare")
    suite = "{fine: {}, unmounted: {mounts: /no/such}, bare: {image: {build: bare}}}"
    output = on_cluster.deploy(f"command: 'true'\nimage: {busybox}\nretries: 0\nbenchmarks: {suite}", status=1)
    assert on_cluster.column("status") == ["ok", "failed", "failed"]
    assert "/no/such does not exist" in output and "has no `sh`" in output


def test_from_a_laptop_the_image_is_built_here_and_the_report_comes_back(on_cluster, lab, busybox, project):
    project.write("Dockerfile", f"FROM {busybox}\nCOPY . /context")
    project.write("tool", "#!/bin/sh\necho rate 5", executable=True)
    project.write("bench.yaml", "image: {build: .}\nfiles: [tool]\ncommand: ./tool\nmetrics: {rate: rate (.)}")
    arguments = ["bench.yaml", f"login:{on_cluster.run}", "--ssh-config", lab.ssh_config]
    project.clusterbench(*arguments, env={"DOCKER_HOST": lab.docker_host})
    assert "Reusing 1" in project.clusterbench(*arguments, "--deploy-only", env={"DOCKER_HOST": lab.docker_host})
    assert "5.0" in (project.folder / "run/results.csv").read_text()
    assert json.loads(project.clusterbench("status", "--json").partition("\n")[2])["ok"] == 1
    project.clusterbench("compare", f"login:{on_cluster.run}", "run", "--ssh-config", lab.ssh_config)


def test_from_a_laptop_clean_frees_the_earlier_image_here_and_there(on_cluster, lab, busybox, project):
    def here(*arguments):
        return project.clusterbench(*arguments, "--ssh-config", lab.ssh_config, env={"DOCKER_HOST": lab.docker_host})

    def tags():
        return set(lab.run("docker", "images", "--format={{.Repository}}:{{.Tag}}").split())

    def tag_of(run):
        (digest,) = json.loads((run / "manifest.json").read_text())["images"]
        return f"localhost/clusterbench:{digest[:32]}"

    run, others = f"login:{on_cluster.run}", tags()
    project.write("bench.yaml", "image: {build: context}\ncommand: cat /note\nmetrics: {rate: rate (.)}")
    for night in (1, 2):
        project.write("context/Dockerfile", f"FROM {busybox}\nRUN echo rate {night} {on_cluster.folder.name} >/note")
        here("bench.yaml", run, "--fresh")
    first, second = tag_of(on_cluster.run / "Previous/0001"), tag_of(on_cluster.run)
    assert "Removed 1 image tag" in here("clean", run)
    assert first not in tags() and tags() >= {second, *others}
    assert len(list(on_cluster.run.glob("Image/*.tar.gz"))) == 1
    assert not list(on_cluster.run.glob("Previous/0001/Results/*/*.log"))
    here("results", f"{run}/Previous/0001", "--output", "first")
    assert "One sample of rate: 1." in (project.folder / "first/report.md").read_text()
    here("clean", run, "--keep", "0")
    assert second not in tags() and tags() >= others
    here("bench.yaml", run, "--set=repeats=2")
    assert on_cluster.statuses() == {"ok": 2}


def test_nodes_pull_a_pushed_image_with_the_users_own_login(on_cluster, lab, busybox):
    secret, registry = "s3cret-of-the-test", f"{lab.network}.10:5055"
    on_cluster.write(
        "registry.yml",
        f"""
        version: 0.1
        storage: {{filesystem: {{rootdirectory: @HERE@/registry}}}}
        http: {{addr: '{registry}'}}
        auth: {{htpasswd: {{realm: test, path: @HERE@/htpasswd}}}}
        """,
    )
    on_cluster.write("image/Dockerfile", f"FROM {busybox}\nENV NOTE={on_cluster.folder.name}")
    options = {"cwd": on_cluster.folder, "env": {"DOCKER_CONFIG": on_cluster.folder / "docker"}}
    serve = f"htpasswd -Bbc htpasswd user {secret}; docker-registry serve registry.yml >/dev/null 2>&1 & echo $! >pid"
    lab.run("sh", "-c", serve, **options)
    config = f"image: {{build: image, push: '{registry}/bench'}}\ncommand: 'echo seen: $NOTE'"
    try:
        wait_until(
            lambda: "Succeeded" in lab.run("docker", "login", "-uuser", f"-p{secret}", registry, status=None, **options)
        )
        assert "docker login" in on_cluster.deploy(config, status=1)
        on_cluster.deploy(config, env=options["env"])
    finally:
        lab.run("kill", *on_cluster.lines("pid"))
    assert on_cluster.printed() == [on_cluster.folder.name]
    assert not list(on_cluster.run.glob("Image/*"))
    assert not any(secret.encode() in path.read_bytes() for path in on_cluster.run.rglob("*") if path.is_file())


def test_a_misspelt_build_argument_is_named(on_cluster, busybox):
    on_cluster.write("image/Dockerfile", f"FROM {busybox}\nARG DELAY=1\nENV DELAY=$DELAY")
    config = "image: {build: image, args: {DELYA: '{{ d }}'}}\ncommand: x\nparams: {d: [1, 2]}\ncompare: {d: 1}"
    output = on_cluster.deploy(config, "--deploy-only")
    assert "no `ARG DELYA`" in output and "cannot differ" in output
    on_cluster.write("image/Dockerfile", "FROM localhost:1/absent")
    assert "base image cannot be had" in on_cluster.deploy(config, "--deploy-only", status=1)
