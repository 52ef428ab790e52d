import gzip
import io
import json
import os
import shutil
from pathlib import Path

import pytest

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.images.prepare import export
from clusterbench.progress import SILENT, Progress
from tests.images.archives import files_of, obtained, oci, tar_of, write

cluster = pytest.mark.cluster


def test_without_an_engine_the_error_says_what_to_do():
    with pytest.raises(ClusterbenchError, match=r"no\.sock: no container engine answers; start Docker, install Podman"):
        obtained(ref="a:1")


def test_every_bad_key_is_reported_before_anything_is_built(tmp_path):
    with pytest.raises(UsageError) as raised:
        obtained(ref="a:1", name="Upper", push="r.example:5000/a:tag", platform="amd64", packages=[tmp_path])
    keys = {problem.partition(":")[0] for problem in raised.value.problems}
    assert keys == {"image.name", "image.push", "image.platform", "image.packages"}


@cluster
def test_a_build_is_logged_as_it_goes_and_named(docker, context):
    folder = context("ARG WORD", 'RUN echo "said $WORD"', "WORKDIR /tmp", 'ENTRYPOINT ["echo"]', 'CMD ["a b"]')
    log, steps, progress = io.BytesIO(), {}, Progress()
    progress.update = lambda activity, done, total, unit="": steps.update({(done, total): log.getvalue()})
    word = "it's $(touch x)"
    image = obtained(build=folder, args={"WORD": word}, name="team/gemm:1", log=log, progress=progress).image
    assert (image.entry_point, image.workdir, image.architecture) == (["echo", "a b"], "/tmp", os.uname().machine)
    assert f"said {word}".encode() in steps[5, 8] and b"Successfully" not in steps[5, 8] and (8, 8) in steps
    assert docker("run", "--rm", "team/gemm:1") == docker("run", "--rm", image.tag) == "a b"
    assert "draft" not in docker("images")


@cluster
def test_runs_inside_the_context_do_not_change_the_image(docker, context):
    folder = context("COPY . /src")
    (folder / ".dockerignore").write_text("*.log\nDockerfile")
    first = obtained(build=folder, exclude=folder / "runs/1").image
    for name, text in {"runs/1/manifest.json": '{"clusterbench": 1}', "runs/2/x": "", "a.log": ""}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    assert obtained(build=folder, exclude=folder / "runs/2").image == first
    assert docker("run", "--rm", first.tag, "ls", "-A", "/src") == "busybox"
    (folder / "main.c").touch()
    assert obtained(build=folder, exclude=folder / "runs/2").image.digest != first.digest


@cluster
@pytest.mark.parametrize("builder", ["classic", "buildkit", "podman"])
def test_each_builder_builds_caches_and_quotes_a_failure(user, builder):
    engine = "podman" if builder == "podman" else "docker"
    run = "RUN" if builder == "classic" else "RUN --mount=type=tmpfs,target=/scratch"
    folder = user.context("ARG WORD", "COPY . /src", f'{run} echo "$WORD" > /word')
    keys = {"build": folder, "args": {"WORD": "a b=c"}, "dockerfile": (folder / "Dockerfile").rename(user.folder / "D")}
    image = user.prepare(engine, **keys)
    assert user.run(engine, "run", "--rm", image.tag, "cat", "/word").endswith("a b=c")
    assert user.prepare(engine, **keys).digest == image.digest
    assert user.prepare(archive=user.folder / "Image" / image.archive).digest == image.digest

    error = user.prepare(engine, build=user.context(f"{run} echo missing-$((6 * 7)); exit 3"), status=1)
    assert error.startswith(f"{folder}/Dockerfile: the build failed; ")
    assert "missing-42" in error and "missing-42" in user.log()


@cluster
def test_a_dockerfile_that_cannot_be_parsed_is_quoted(docker, context):
    with pytest.raises(ClusterbenchError, match=r"(?s)the build failed.*unknown instruction: RNU"):
        obtained(build=context("RNU true"))


@cluster
def test_buildkit_without_the_docker_command_says_so(docker, context, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(ClusterbenchError, match="needs BuildKit"):
        patch.setenv("PATH", str(tmp_path))
        obtained(build=context("COPY --chmod=700 busybox /b"))


@cluster
def test_someone_outside_the_docker_group_is_told_so(user):
    user.run("sh", "-c", "umask 077; python3 -c 'import socket as s; s.socket(s.AF_UNIX).bind(\"d.sock\")'", root=True)
    env = {"DOCKER_HOST": f"unix://{user.folder}/d.sock", "PATH": user.folder}
    assert "no permission to use the engine's socket; join the docker group" in user.prepare(ref="a", env=env, status=1)


@cluster
def test_a_ref_is_saved_under_its_content_tag_alone_even_if_its_name_moves(docker, context, tmp_path):
    built = obtained(build=context("ENV V=1"), name="moving:1").image
    found = obtained(ref="moving:1")
    obtained(build=context("ENV V=2"), name="moving:1")
    image = export(found, tmp_path, SILENT)
    assert (image.digest, image.archive) == (built.digest, f"moving-1-{built.digest[:12]}.tar.gz")
    assert [entry["RepoTags"] for entry in json.loads(files_of(tmp_path / image.archive)["manifest.json"])] == [
        [image.tag]
    ]


@cluster
def test_an_image_that_is_removed_before_its_export_is_an_error(docker, context, tmp_path):
    found = obtained(build=context("ENV V=gone"))
    docker("rmi", found.image.tag)
    with pytest.raises(ClusterbenchError, match="Docker failed"):
        export(found, tmp_path / "Image", SILENT)
    assert not os.listdir(tmp_path / "Image")


@cluster
def test_a_full_disk_is_a_clear_error_and_leaves_nothing(user):
    user.run("sh", "-c", "mkdir Image && mount -t tmpfs -o size=100k tmpfs Image", root=True)
    assert "Image: No space left on device; free some space" in user.prepare(build=user.context(), status=1)
    assert user.run("ls", "-A", "Image") == ""
    user.run("umount", "Image", root=True)


@cluster
@pytest.mark.parametrize("form", ["docker", "podman", "oci"])
def test_what_is_exported_runs_under_docker_podman_and_apptainer(user, form):
    if form == "oci":
        layer = tar_of({"bin/echo": Path("/bin/busybox").read_bytes(), "bin/sh": "echo"})
        files = {f"./{name}": data for name, data in oci(layer).items()}
        image = user.prepare(archive=write(user.folder / "mine.tar", files), compression="small")
    else:
        image = user.prepare(form, build=user.context('CMD ["/bin/echo", "hello"]'))
    if form == "podman":
        user.run("podman", "save", "--format=oci-archive", "--output=mine.tar", image.tag)
        assert obtained(archive=user.folder / "mine.tar").image.digest == image.digest
    archive = user.folder / "Image" / image.archive
    (user.folder / "plain.tar").write_bytes(gzip.decompress(archive.read_bytes()))
    for engine, file in ("docker", archive), ("podman", "plain.tar"):
        name = user.run(engine, "load", "--input", file, host="node1").split()[-1]
        assert user.run(engine, "run", "--rm", name, host="node1").endswith("hello")
        assert user.prepare(engine, ref=name, host="node1").digest == image.digest

    env = {"PATH": f"/usr/bin:/bin:{Path(shutil.which('apptainer')).parent}"}
    user.run("apptainer", "build", "x.sif", "docker-archive:plain.tar", env=env)
    sif = export(obtained(archive=user.folder / "x.sif"), user.folder, SILENT)
    assert sif.architecture == os.uname().machine
    assert user.run("apptainer", "exec", sif.archive, *sif.entry_point, env=env).endswith("hello")
