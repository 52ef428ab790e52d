"""Small image archives, in each layout, made without an engine."""

import gzip
import hashlib
import io
import json
import tarfile

from clusterbench.config.keys.sources import ImageSource
from clusterbench.images.prepare import obtain
from clusterbench.progress import SILENT


def obtained(*, exclude=None, log=None, progress=SILENT, **keys):
    source = ImageSource(**json.loads(json.dumps(keys, default=str)))
    return obtain(source, log or io.BytesIO(), progress, exclude=exclude)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tar_of(files):
    """A value is a file's bytes, or a symbolic link's target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def files_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


LAYER = tar_of({"hello": b"hello"})


def config_of(layers, architecture="amd64", **settings):
    config = {
        "architecture": architecture,
        "os": "linux",
        "config": {"Entrypoint": ["/bin/echo"], "Cmd": ["hello"], "WorkingDir": "/bin", **settings},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}" for layer in layers]},
    }
    return json.dumps(config).encode()


def classic(layer=LAYER, **settings):
    config = config_of([layer], **settings)
    manifest = [{"Config": f"{sha256(config)}.json", "RepoTags": ["mine:1"], "Layers": ["one/layer.tar"]}]
    return {"one/layer.tar": layer, f"{sha256(config)}.json": config, "manifest.json": json.dumps(manifest).encode()}


def oci(layer=LAYER, architectures=("amd64",)):
    """As the containerd store has it: gzipped layers, and an index with an attestation and an absent platform."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind, data, **more):
        data = data if isinstance(data, bytes) else json.dumps({"schemaVersion": 2, **data}).encode()
        files[f"blobs/sha256/{sha256(data)}"] = data
        digest = f"sha256:{sha256(data)}"
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(data), **more}

    def image(architecture, system="linux"):
        config = blob("config.v1+json", config_of([layer], architecture))
        manifest = {"config": config, "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, 1, mtime=0))]}
        return blob("manifest.v1+json", manifest, platform={"os": system, "architecture": architecture})

    absent = {"digest": f"sha256:{'0' * 64}", "platform": {"os": "linux", "architecture": "s390x"}}
    index = {"manifests": [*map(image, architectures), image("unknown", "unknown"), absent]}
    entry = blob("index.v1+json", index, annotations={"io.containerd.image.name": "docker.io/library/mine:1"})
    return {**files, "index.json": json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode()}


def write(path, files):
    tar = tar_of(files)
    path.write_bytes(gzip.compress(tar, 1) if path.suffix == ".gz" else tar)
    return path
