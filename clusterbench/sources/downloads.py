"""Getting the file at a URL into the cache, checked against its checksum."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from clusterbench.config.keys.fetched import UrlSource
from clusterbench.errors import ClusterbenchError, UsageError
from clusterbench.hosts import operations
from clusterbench.progress import Progress
from clusterbench.sources.cache import cache_entry
from clusterbench.sources.tree import Limits

PATIENCE = 60  # seconds for which a server may be silent
BLOCK = 2**20


def file_name(source: UrlSource) -> str:
    name = unquote(urlsplit(source.url).path).rstrip("/").rpartition("/")[2]
    return "download" if name in ("", ".", "..") else name


def download(source: UrlSource, progress: Progress) -> Path:
    """Each URL has a folder of its own, so that a new URL with the old checksum never gets the old file."""
    with cache_entry("downloads", source.url, progress) as folder:
        is_checksum = re.fullmatch(r"[0-9a-f]{64}", source.sha256)
        if is_checksum and operations.checksum(str(folder / source.sha256)) == source.sha256:
            return folder / source.sha256
        found = _save(source, folder / "partial", progress)
        path = (folder / "partial").replace(folder / found)  # even if it is refused: the user may accept it next
        if not source.sha256:
            raise UsageError(
                f"{source.shown} has no checksum; if you trust what it gave just now, add `sha256: {found}`"
            )
        if found != source.sha256:
            with path.open("rb") as file:
                is_page = re.match(rb"(?i)\s*<(!doctype html|html)", file.read(100))
            remedy = "it is a web page, so check the URL" if is_page else "if you trust this file, write its checksum"
            raise UsageError(f"{source.shown} has the sha256 {found}, not {source.sha256}; {remedy}")
        return path


def _save(source: UrlSource, path: Path, progress: Progress) -> str:
    checksum, limits, activity = hashlib.sha256(), Limits(source.shown), f"Downloading {file_name(source)}"
    blocks = _read_file(source) if source.url.lower().startswith("file:") else _read_http(source)
    try:
        with path.open("wb") as file:
            for block, total in blocks:
                limits.count(len(block), members=0)
                checksum.update(block)
                file.write(block)
                progress.update(activity, file.tell(), total, "bytes")
            progress.update(activity, file.tell(), file.tell(), "bytes")
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return checksum.hexdigest()


def _read_file(source: UrlSource) -> Iterator[tuple[bytes, int | None]]:
    try:
        with open(unquote(urlsplit(source.url).path), "rb") as file:
            while block := file.read(BLOCK):
                yield block, os.fstat(file.fileno()).st_size
    except OSError as error:
        raise ClusterbenchError(f"cannot read {source.shown} ({error.strerror}); correct the URL") from None


def _read_http(source: UrlSource) -> Iterator[tuple[bytes, int | None]]:
    import requests
    from urllib3.exceptions import HTTPError

    url = urlsplit(source.url)
    login = (unquote(url.username, "latin-1"), unquote(url.password or "", "latin-1")) if url.username else None
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    try:
        # The checksum is that of the bytes as they are served, even if the server calls a .tar.gz "gzip-encoded".
        headers = {"Accept-Encoding": "identity"}
        with requests.get(address, auth=login, headers=headers, stream=True, timeout=PATIENCE) as response:
            if not response.ok:
                is_refused = response.status_code in (401, 403)
                raise ClusterbenchError(
                    f"cannot download {source.shown} (HTTP status {response.status_code}); "
                    + ("check the login, in the URL or in ~/.netrc" if is_refused else "check the URL, or try later")
                )
            total = response.raw.length_remaining
            for block in response.raw.stream(BLOCK, decode_content=False):
                yield block, total
    except (OSError, ValueError, HTTPError) as error:
        raise ClusterbenchError(
            f"cannot download {source.shown} ({_cause(error)}); check the URL and this machine's network or proxy"
        ) from None


def _cause(error: BaseException) -> str:
    """The innermost error. Those around it repeat the URL, with any token in it."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return re.sub(r"\?\S+", "", getattr(error, "strerror", None) or str(error))
