import base64
import hashlib
import sys
import threading
from collections import Counter
from dataclasses import replace

import pytest

from clusterbench.config.keys.sources import DatasetSource
from clusterbench.datasets.build import build
from clusterbench.datasets.s3 import S3Store
from clusterbench.datasets.shape import Shape
from clusterbench.datasets.staging import stage
from clusterbench.datasets.stores import FolderStore
from clusterbench.datasets.synthetic import generate
from clusterbench.datasets.verify import verify
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts.local import LocalHost
from clusterbench.progress import SILENT

SHAPE = Shape(dimension=4, records=2, files=3, copies=2)


def calls_of(store):
    calls = []
    store.client.meta.events.register("before-call.s3", lambda model, **_: calls.append(model.name))
    return calls


def test_without_boto3_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[s3\]"'):
        S3Store("s3://bucket/prefix")


@pytest.mark.cluster
def test_uploads_run_at_once_and_copies_stay_on_the_server(bucket):
    together = threading.Barrier(SHAPE.files, timeout=30)

    def when_all_have_begun(shape, distinct):
        together.wait()
        yield from generate(shape, distinct)

    store = S3Store(f"{bucket}/data")
    calls = calls_of(store)
    build(SHAPE, store, content=when_all_have_begun)
    assert (Counter(calls)["PutObject"], Counter(calls)["CopyObject"]) == (3 + 2, 3)  # with the note and the manifest
    assert calls[-2:] == ["PutObject", "DeleteObjects"] and verify(store)


@pytest.mark.cluster
def test_a_large_file_goes_in_parts_and_equals_one_on_disk(bucket, tmp_path):
    shape, store = Shape(records=40, copies=2), S3Store(f"{bucket}/data")
    calls = calls_of(store)
    assert build(shape, store) == build(shape, FolderStore(tmp_path))
    assert Counter(calls)["UploadPart"] == 3
    assert b"".join(store.read("file_000001.recordio")) == (tmp_path / "file_000001.recordio").read_bytes()


@pytest.mark.cluster
def test_listings_and_deletions_go_past_a_thousand_objects(bucket):
    shape, store = replace(SHAPE, files=1, copies=1005), S3Store(f"{bucket}/data")
    build(shape, store)
    assert len(store.sizes()) == 1006 and not build(shape, store)[1]
    build(SHAPE, store, overwrite=True)
    assert len(store.sizes()) == 7


@pytest.mark.cluster
def test_a_failed_upload_is_reported_and_finished_later(bucket):
    def breaks_off(shape, distinct):
        yield from generate(shape, distinct)
        raise OSError(5, "Input/output error")

    shape, store = Shape(records=40), S3Store(f"{bucket}/data")
    calls = calls_of(store)
    with pytest.raises(ClusterbenchError, match="Input/output error"):
        build(shape, store, content=breaks_off)
    assert list(store.sizes()) == ["unfinished.json"] and "AbortMultipartUpload" in calls
    assert build(shape, store)[1] and verify(store)


@pytest.mark.cluster
def test_the_commands_tell_datasets_apart_whatever_the_slashes(bucket, clusterbench):
    assert "built" in clusterbench("dataset", "build", "mine2", f"{bucket}/a/b/", "--dimension=4")
    assert f"{bucket}/a/b/mine: built" in clusterbench("dataset", "build", "mine", f"{bucket}/a/b", "--dimension=5")
    rows = clusterbench("dataset", "list", f"{bucket}/a//b/").splitlines()[1:]
    assert sorted(row.split()[:2] for row in rows) == [["mine", "5"], ["mine2", "4"]]
    assert ": ok:" in clusterbench("dataset", "verify", "mine", f"{bucket}/a/b/")
    refused = clusterbench("dataset", "verify", f"{bucket}/a/b/mine", status=1, AWS_SECRET_ACCESS_KEY="wrong")
    assert "SignatureDoesNotMatch" in refused and "credentials" in refused


@pytest.mark.cluster
def test_a_bucket_is_staged_once_and_checked(bucket, tmp_path):
    store, source = S3Store(f"{bucket}/mine"), DatasetSource(name="mine", source=bucket)
    manifest, _ = build(SHAPE, store)
    dataset = stage(source, LocalHost(), str(tmp_path), SILENT)
    assert verify(FolderStore(tmp_path / dataset.folder)) == manifest
    store.write("file_000002.recordio", [bytes(SHAPE.file_bytes)])
    assert stage(source, LocalHost(), str(tmp_path), SILENT) == dataset
    with pytest.raises(ClusterbenchError, match=r"file_000002\.recordio: fails its checksum"):
        stage(source, LocalHost(), str(tmp_path / "other"), SILENT)
    assert not list(tmp_path.glob("other/**/manifest.json"))


@pytest.mark.cluster
def test_a_store_other_than_amazons_is_sent_no_optional_checksum(bucket):
    store, headers = S3Store(f"{bucket}/data"), []
    store.client.meta.events.register("before-send.s3.PutObject", lambda request, **_: headers.extend(request.headers))
    build(SHAPE, store)
    assert headers and not [name for name in headers if "checksum" in name.lower() or "trailer" in name.lower()]


@pytest.mark.cluster
def test_a_deletion_has_the_md5_that_older_stores_demand(bucket):
    store, sent = S3Store(f"{bucket}/data"), []
    store.client.meta.events.register("before-send.s3.DeleteObjects", lambda request, **_: sent.append(request))
    build(SHAPE, store)
    assert base64.b64decode(sent[-1].headers["Content-MD5"]) == hashlib.md5(sent[-1].body).digest()
    assert "unfinished.json" not in store.sizes()
