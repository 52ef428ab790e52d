import gzip
import json
import random
import struct

import pytest

from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.images.prepare import export
from clusterbench.progress import SILENT
from tests.images.archives import LAYER, classic, config_of, files_of, obtained, oci, sha256, tar_of, write


def test_every_form_of_an_archive_is_the_same_image_and_needs_no_engine(tmp_path):
    forms = {
        "classic.tar": classic(),
        "classic.tar.gz": classic(),
        "dotted.tar": {f"./{name}": data for name, data in classic().items()},
        "labelled.tar": classic(Labels={"built": "today"}, User="", Volumes=None, Hostname="a1"),
        "oci.tar": oci(),
        "oci.tar.gz": oci(),
    }
    digests = set()
    for name, files in forms.items():
        found = obtained(archive=write(tmp_path / name, files))
        image = found.image
        assert (image.architecture, image.entry_point, image.workdir) == ("x86_64", ["/bin/echo", "hello"], "/bin")
        assert (image.source, image.archive, image.checksum) == (name, "", "")
        exported = tmp_path / "Image" / export(found, tmp_path / "Image", SILENT).archive
        [entry] = json.loads(files_of(exported)["manifest.json"])
        assert entry["RepoTags"][0].endswith("mine:1")
        assert set(files_of(exported)) >= {entry["Config"], *entry["Layers"]}
        digests |= {image.digest, obtained(archive=exported).image.digest}
    assert len(digests) == 1


def test_whatever_changes_a_run_changes_the_digest(tmp_path):
    changes = [{}, {"layer": tar_of({"other": b""})}, {"architecture": "arm64"}, {"Env": ["A=1"]}, {"User": "1"}]
    changes += [{"Cmd": ["bye"]}, {"Entrypoint": ["/bin/echo", "hello"], "Cmd": None}, {"WorkingDir": "/"}]
    digests = {obtained(archive=write(tmp_path / "a.tar", classic(**change))).image.digest for change in changes}
    assert len(digests) == len(changes)


def test_a_layer_that_is_used_twice_may_be_a_link(tmp_path):
    manifest = [{"Config": "c.json", "Layers": ["one/layer.tar", "two/layer.tar"]}]
    files = {"one/layer.tar": LAYER, "two/layer.tar": "../one/layer.tar", "c.json": config_of([LAYER, LAYER])}
    found = obtained(archive=write(tmp_path / "a.tar", {**files, "manifest.json": json.dumps(manifest).encode()}))
    assert obtained(archive=tmp_path / export(found, tmp_path, SILENT).archive).image.digest == found.image.digest


def two_images():
    first, second = classic(), classic(User="1")
    entries = json.loads(first["manifest.json"]) + json.loads(second["manifest.json"])
    return {**first, **second, "manifest.json": json.dumps(entries).encode()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a tar"),
        (b"some text" * 100, "not a tar"),
        (gzip.compress(b"some text" * 100), "not a tar"),
        (b"\x1f\x8b" + b"\xff" * 100, "damaged"),
        (LAYER, "not an image"),
        (tar_of(two_images()), "holds 2 images"),
        (tar_of(oci(architectures=("amd64", "arm64"))), "holds 2 images"),
        (tar_of({**classic(), "manifest.json": b"[]"}), "holds 0 images"),
        (tar_of({**classic(), "manifest.json": b'{"a": 1}'}), "makes no sense"),
        (tar_of({name: data for name, data in classic().items() if "layer" not in name}), "layer.tar is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_one_image_is_refused(tmp_path, content, message):
    (tmp_path / "a.tar").write_bytes(content)
    with pytest.raises(UsageError, match=f"a.tar: .*{message}.*; "):
        obtained(archive=tmp_path / "a.tar")


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ClusterbenchError, match="Is a directory"):
        obtained(archive=tmp_path)


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
@pytest.mark.parametrize("layout", [classic, oci])
def test_damage_is_reported_or_leaves_the_image_as_it_was(tmp_path, name, layout):
    chance = random.Random(1)
    layer = tar_of({"noise": chance.randbytes(30_000)})
    path = write(tmp_path / name, layout(layer))
    whole, digest, refused = path.read_bytes(), obtained(archive=path).image.digest, 0
    for attempt in range(60):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] if attempt % 2 else whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        folder = tmp_path / str(attempt)
        try:
            image = export(obtained(archive=path), folder, SILENT)
        except ClusterbenchError:
            refused += 1
            assert not list(folder.glob("*"))
        else:
            assert image.digest == digest
            assert {layer, gzip.compress(layer, 1, mtime=0)} & set(files_of(folder / image.archive).values())
    assert refused > 30


def test_an_image_for_another_platform_is_refused(tmp_path):
    path = write(tmp_path / "a.tar", classic(architecture="arm64"))
    assert obtained(archive=path, platform="linux/arm64/v8").image.architecture == "aarch64"
    with pytest.raises(UsageError, match=r"is for aarch64, but image\.platform is linux/amd64"):
        obtained(archive=path, platform="linux/amd64")


def sif(architecture=b"04", data=b"squashfs"):
    start = b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0" + b"01\0" + architecture + b"\0" + bytes(64)
    return start + struct.pack("<qq", 128, len(data)) + data


def test_a_sif_file_is_copied_as_it_is(tmp_path):
    (tmp_path / "my: image.simg").write_bytes(sif())
    image = export(obtained(archive=tmp_path / "my: image.simg"), tmp_path / "Image", SILENT)
    assert (image.architecture, image.digest, image.checksum) == ("aarch64", sha256(sif()), sha256(sif()))
    assert image.archive == f"my-image.simg-{image.digest[:12]}.sif"
    assert (tmp_path / "Image" / image.archive).read_bytes() == sif()


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [(sif()[:-1], {}, "cut short"), (b"text", {}, "not a SIF"), (sif(), {"push": "a/b"}, "used as it is")],
    ids=["short", "text", "push"],
)
def test_a_sif_file_that_cannot_serve_is_refused(tmp_path, content, keys, message):
    (tmp_path / "a.sif").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        obtained(archive=tmp_path / "a.sif", **keys)
