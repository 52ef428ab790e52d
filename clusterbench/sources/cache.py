"""The folder in which downloads and remote repositories are kept between deploys."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from clusterbench.config.keys.credentials import shown_url
from clusterbench.errors import ClusterbenchError
from clusterbench.node.format.plan import digest
from clusterbench.progress import Progress


@contextlib.contextmanager
def cache_entry(kind: str, url: str, progress: Progress) -> Iterator[Path]:
    """The folder for one URL, locked against other deploys. The lock ends with its process, however that ends."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "clusterbench").absolute()
    folder = cache / kind / digest(shown_url(url).encode())
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # sources may be private
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress.say(f"Waiting for another deploy that is fetching {shown_url(url)}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    except OSError as error:
        raise ClusterbenchError(
            f"{cache}: cannot keep {shown_url(url)} there ({error.strerror}); make room, or set XDG_CACHE_HOME to "
            "another folder"
        ) from None
