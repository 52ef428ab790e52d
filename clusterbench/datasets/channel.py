"""One channel of SageMaker's /opt/ml tree, as a reader sees it. It needs no TensorFlow."""

import json
import os
import select
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

from clusterbench.datasets.formats import CorruptRecord
from clusterbench.errors import ClusterbenchError

WAIT_SECONDS = 120
_BUFFER_BYTES = 1 << 14  # A smaller buffer means more reads of small records; a larger, more copying of big ones.


def input_folder() -> Path:
    return Path(os.environ.get("SM_INPUT_DIR", "/opt/ml/input"))


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except OSError as error:
        raise ClusterbenchError(f"{path}: {error.strerror}; run this from a config that has a `dataset` key") from None
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise ClusterbenchError(f"{path}: this is not a JSON object; correct it")
    return config


class Channel:
    """A folder that is not given is found through $SM_INPUT_DIR, or else under /opt/ml."""

    def __init__(
        self,
        name: str,
        state_dir: str | Path | None = None,
        pipe_dir: str | Path | None = None,
        config_dir: str | Path | None = None,
        wait_seconds: float = WAIT_SECONDS,
    ) -> None:
        self.name, self.wait_seconds = name, wait_seconds
        self.state_dir = Path(state_dir or input_folder().parent / "pipe_state")
        self.pipe_dir = Path(pipe_dir or input_folder() / "data")
        self.config_dir = Path(config_dir or input_folder() / "config")
        channels = read_config(self.config_dir / "inputdataconfig.json")
        if name not in channels:
            raise ClusterbenchError(f"there is no channel '{name}'; choose from {', '.join(channels)}")
        mode = channels[name].get("TrainingInputMode", "")
        if mode.lower() not in ("pipe", "file"):
            raise ClusterbenchError(f"channel '{name}' has the input mode '{mode}'; use Pipe or File")
        self.is_pipe: bool = mode.lower() == "pipe"
        self.epochs: int | None = channels[name].get("Epochs")  # The key is ours: SageMaker itself sets no limit.

    def next_epoch(self) -> Iterator[IO[bytes]]:
        """Yield the streams of one pass over the data: the next FIFO in pipe mode, and each file in file mode."""
        if self.is_pipe:
            with self._open_fifo(self.pipe_dir / f"{self.name}_{self._claim_epoch()}") as stream:
                yield stream
            return
        for path in sorted((self.pipe_dir / self.name).rglob("*")):
            if not path.is_dir():
                with path.open("rb", _BUFFER_BYTES) as stream:
                    yield stream

    def records(self, read: Callable[[IO[bytes]], Iterator[bytes]]) -> Iterator[bytes]:
        """Yield the records of the next epoch. `read` is one of the readers in `formats`."""
        for stream in self.next_epoch():
            try:
                yield from read(stream)
            except CorruptRecord as error:
                raise ClusterbenchError(f"{stream.name}: {error}") from error

    def _claim_epoch(self) -> int:
        """Take the first epoch that no reader has taken. A file marks it, since readers may be separate processes."""
        self.state_dir.mkdir(parents=True, exist_ok=True)
        for epoch in count() if self.epochs is None else range(self.epochs):
            try:
                (self.state_dir / f"{self.name}_{epoch}").touch(exist_ok=False)
            except FileExistsError:
                continue
            return epoch
        raise ClusterbenchError(
            f"channel '{self.name}' has run out of epochs after {self.epochs}, and each pass over it takes one; "
            "raise `epochs` under `dataset`"
        )

    def _open_fifo(self, path: Path) -> IO[bytes]:
        deadline = time.monotonic() + self.wait_seconds
        while not path.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        if path.exists():
            stream = open(path, "rb", _BUFFER_BYTES, opener=_without_waiting)  # noqa: SIM115
            has_data = select.poll()
            has_data.register(stream, select.POLLIN)
            if has_data.poll(max(1, deadline - time.monotonic()) * 1000):
                os.set_blocking(stream.fileno(), True)
                return stream
            stream.close()
        raise ClusterbenchError(f"{path}: no data came within {self.wait_seconds:g} s; check the feed and its epochs")


def _without_waiting(path: str, flags: int) -> int:
    """A plain open of a FIFO would wait for a writer for ever."""
    return os.open(path, flags | os.O_NONBLOCK)
