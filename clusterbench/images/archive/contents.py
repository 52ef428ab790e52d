"""Find the image in a tar of Docker's classic layout or of OCI's. It takes one pass, so the tar may be a stream."""

import hashlib
import json
import posixpath
import tarfile
from collections.abc import Iterator
from typing import Any

from clusterbench.images.identity import ImageConfig
from clusterbench.images.streams import read_chunks

# The manifest may come last, so every file that looks like JSON is held in memory, up to these limits.
_MAX_JSON_BYTES, _MAX_TOTAL_JSON_BYTES = 4 << 20, 32 << 20
_COMPRESSION_MAGIC = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ")


class BadArchive(Exception):
    """The message lacks the archive's name, which the caller puts in front."""


def damaged(detail: object) -> BadArchive:
    return BadArchive(f"the archive is damaged or cut short ({detail}); save or copy it again")


class ArchiveContents:
    """Reading raises BadArchive unless the tar holds exactly one image, and all of it."""

    def __init__(self, tar: tarfile.TarFile, *, hash_layers: bool = False) -> None:
        self._files: set[str] = set()
        self._links: dict[str, str] = {}
        self._documents: dict[str, bytes] = {}
        self._hashes: dict[str, str] = {}
        self._compressed: set[str] = set()
        for member in tar:
            self._read_member(tar, member, hash_layers)
        self.is_classic = "manifest.json" in self._files
        try:
            self.manifest = self._only_image()  # For either layout, this is an entry of a classic manifest.json.
            self.config: ImageConfig = self._document(self.manifest["Config"])
            self._check_layers(self.manifest["Layers"] or [], self.config["rootfs"].get("diff_ids") or [])
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise damaged("its manifest or configuration makes no sense") from error

    def _read_member(self, tar: tarfile.TarFile, member: tarfile.TarInfo, hash_layers: bool) -> None:
        name = posixpath.normpath(member.name)
        if member.issym() or member.islnk():  # `docker save` stores a repeated layer as a link.
            start = posixpath.dirname(name) if member.issym() else ""
            self._links[name] = posixpath.normpath(posixpath.join(start, member.linkname))
        elif member.isfile() and (file := tar.extractfile(member)):
            self._files.add(name)
            head = file.read(_MAX_JSON_BYTES if member.size <= _MAX_JSON_BYTES else 8)
            is_json = head.lstrip().startswith((b"{", b"["))
            if is_json and sum(map(len, self._documents.values())) < _MAX_TOTAL_JSON_BYTES:
                self._documents[name] = head
            if hash_layers:
                digest = hashlib.sha256(head)
                for chunk in read_chunks(file):
                    digest.update(chunk)
                self._hashes[name] = digest.hexdigest()
                if head.startswith(_COMPRESSION_MAGIC):
                    self._compressed.add(name)

    def _find(self, name: str) -> str:
        name = posixpath.normpath(name)
        name = self._links.get(name, name)
        if name not in self._files:
            raise damaged(f"{name} is missing")
        return name

    def _document(self, name: str) -> Any:
        text = self._documents[self._find(name)]
        named_hash = posixpath.basename(name).removesuffix(".json").removeprefix("sha256:")
        if len(named_hash) == 64 and hashlib.sha256(text).hexdigest() != named_hash:
            raise damaged(f"{name} does not match its checksum")
        return json.loads(text)

    def _only_image(self) -> dict[str, Any]:
        if self.is_classic:
            entries = self._document("manifest.json")
        elif "index.json" in self._files:
            entries = list(self._oci_images(self._document("index.json"), []))
        else:
            raise BadArchive(
                "it has no manifest.json or index.json, so it is cut short or not an image; "
                "make it with `docker save`, not `docker export`"
            )
        count = len({entry["Config"] for entry in entries})
        if count != 1:
            raise BadArchive(f"it holds {count} images; save exactly one, for one platform")
        return {**entries[0], "RepoTags": sorted({tag for entry in entries for tag in entry.get("RepoTags") or ()})}

    def _oci_images(self, index: dict[str, Any], tags: list[str]) -> Iterator[dict[str, Any]]:
        for entry in index["manifests"]:
            # An index also lists attestations, and platforms that were not saved.
            if (entry.get("platform") or {}).get("os") == "unknown" or _blob(entry) not in self._files:
                continue
            notes = entry.get("annotations") or {}
            name = notes.get("io.containerd.image.name") or notes.get("org.opencontainers.image.ref.name") or ""
            names = [name] if ":" in name.rpartition("/")[2] and "@" not in name else tags
            document = self._document(_blob(entry))
            if "manifests" in document:
                yield from self._oci_images(document, names)
            else:
                layers = [_blob(layer) for layer in document["layers"]]
                yield {"Config": _blob(document["config"]), "RepoTags": names, "Layers": layers}

    def _check_layers(self, layers: list[str], diff_ids: list[str]) -> None:
        for layer, diff_id in zip(layers, diff_ids, strict=True):
            name = self._find(layer)
            found = self._hashes.get(name)
            # A diff id is the hash of the uncompressed layer, so a compressed one can be checked only by its blob name.
            checkable = found and (name not in self._compressed or name.startswith("blobs/sha256/"))
            if checkable and found not in (diff_id.removeprefix("sha256:"), posixpath.basename(name)):
                raise damaged(f"{name} does not match its checksum")


def _blob(descriptor: dict[str, Any]) -> str:
    return f"blobs/{descriptor['digest'].replace(':', '/')}"
