"""SageMaker's /opt/ml tree for one measurement, and the threads that feed its FIFOs."""

import contextlib
import errno
import fcntl
import json
import os
import re
import select
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ..format.dataset import Dataset, file_name
from ..format.plan import Mount
from .conventions import Convention
from .workspace import empty

PIPE_BYTES = 1 << 20  # the most that Linux allows by default; sendfile gains little with less
F_SETPIPE_SZ = 1031  # Python 3.9 has no name for it
OPEN_EPOCHS = 16  # of a channel at once, so that a reader may skip an epoch or leave one half read
STOP_SECONDS = 10
HOST = "algo-1"


class SageMakerFolders(Convention):
    def mounts(self) -> list[Mount]:
        mounts = [Mount(str(empty(self._folder / "ml")), "/opt/ml")]
        if self._point.dataset["mode"] == "file":
            data = str(self._run.file(self._point.dataset["folder"]))
            mounts.append(Mount(data, data, read_only=True))
        return mounts

    def provided(self, working_folder: Path) -> contextlib.AbstractContextManager[dict[str, str]]:
        point = self._point
        self._run.file(point.dataset["folder"])
        # MPI ranks on other nodes can see only the working folder.
        root = empty(working_folder / ".ml" if point.mpi else self._folder / "ml")
        seen_as = "/opt/ml" if point.image and not point.mpi else str(root)
        return sagemaker_tree(Dataset(**point.dataset), self._run.root, root, seen_as)


@contextlib.contextmanager
def sagemaker_tree(dataset: Dataset, run: Path, root: Path, seen_as: str) -> Iterator[dict[str, str]]:
    """Fill the empty folder `root`, which the command sees at `seen_as`, and yield the command's variables.

    Raises OSError on leaving if the command may have been given less than the dataset.
    """
    folder = str(run / dataset.folder)
    files = [f"{folder}/{file_name(number, dataset.format)}" for number in range(dataset.files)]
    variables = _lay_out(dataset, root, seen_as)
    if dataset.mode == "file":
        for channel in dataset.channels:
            # A link to the folder would show the manifest too, and scripts take every file for data.
            _make_folder(root / "input/data" / channel, 0o755)
            for file in files:
                os.symlink(file, root / "input/data" / channel / os.path.basename(file))
        yield variables
        for file in files:
            _check_size(file, os.stat(file).st_size, dataset.file_bytes)
        return
    feeder = _Feeder(root, files, dataset.file_bytes)
    try:
        for channel in dataset.channels:
            feeder.start([f"{channel}_{epoch}" for epoch in range(dataset.epochs)])
        yield variables
    finally:
        feeder.stop()
    if feeder.errors:
        raise feeder.errors[0]


def _lay_out(dataset: Dataset, root: Path, seen_as: str) -> dict[str, str]:
    # An image may run as any user.
    for name in ("input", "input/config", "input/data"):
        _make_folder(root / name, 0o755)
    for name in ("model", "output", "output/data", "pipe_state"):
        _make_folder(root / name, 0o777)
    channel_config = {
        "TrainingInputMode": dataset.mode.title(),
        "S3DistributionType": "FullyReplicated",
        "RecordWrapperType": "None",
        "Epochs": dataset.epochs,  # ours: it lets a reader fail at once when they run out
    }
    channels = json.dumps(dict.fromkeys(dataset.channels, channel_config))
    resources = json.dumps({"current_host": HOST, "hosts": [HOST], "network_interface_name": "lo"})
    hyperparameters = json.dumps(dataset.hyperparameters)
    configs = {"inputdataconfig": channels, "resourceconfig": resources, "hyperparameters": hyperparameters}
    for name, text in configs.items():
        path = root / f"input/config/{name}.json"
        path.write_text(text)
        path.chmod(0o644)
    return {
        "SM_INPUT_DIR": f"{seen_as}/input",
        "SM_INPUT_CONFIG_DIR": f"{seen_as}/input/config",
        "SM_MODEL_DIR": f"{seen_as}/model",
        "SM_OUTPUT_DIR": f"{seen_as}/output",
        "SM_OUTPUT_DATA_DIR": f"{seen_as}/output/data",
        "SM_INPUT_DATA_CONFIG": channels,
        "SM_RESOURCE_CONFIG": resources,
        "SM_CURRENT_HOST": HOST,
        "SM_HOSTS": json.dumps([HOST]),
        "SM_NETWORK_INTERFACE_NAME": "lo",
        "SM_CHANNELS": json.dumps(dataset.channels),
        "SM_HPS": hyperparameters,
        **{_variable("CHANNEL", name): f"{seen_as}/input/data/{name}" for name in dataset.channels},
        **{_variable("HP", name): value for name, value in dataset.hyperparameters.items()},
    }


def _variable(kind: str, name: str) -> str:
    return f"SM_{kind}_{re.sub('[^A-Z0-9]', '_', name.upper())}"


def _make_folder(path: Path, mode: int) -> None:
    path.mkdir()
    path.chmod(mode)


def _check_size(file: str, found: int, expected: int) -> None:
    if found != expected:
        raise OSError(errno.EIO, f"the dataset file has {found} bytes, not {expected}", file)


class _Feeder:
    def __init__(self, root: Path, files: list[str], file_bytes: int) -> None:
        self.files, self.file_bytes = files, file_bytes
        self.shown = root / "input/data"
        self.hidden = root / ".fifos"  # second names, which still reach a FIFO that the reader has deleted
        self.hidden.mkdir(0o700)
        self.errors: list[OSError] = []
        self.threads: list[threading.Thread] = []
        self.feeding: set[str] = set()
        self.stopping = False

    def start(self, fifos: list[str]) -> None:
        for name in fifos:
            os.mkfifo(self.hidden / name)
            os.chmod(self.hidden / name, 0o644)
            os.link(self.hidden / name, self.shown / name)
        waiting = iter(fifos)  # shared by the threads, so each name goes to one of them
        for _ in fifos[:OPEN_EPOCHS]:
            thread = threading.Thread(target=self._feed_in_turn, args=(waiting,), daemon=True)
            thread.start()
            self.threads.append(thread)

    def stop(self) -> None:
        self.stopping = True
        deadline = time.monotonic() + STOP_SECONDS  # for a thread that is stuck in a dead file system
        for thread in self.threads:
            while thread.is_alive() and time.monotonic() < deadline:
                for name in list(self.feeding):
                    with contextlib.suppress(OSError):  # a reader, however brief, wakes a thread that waits for one
                        os.close(os.open(self.hidden / name, os.O_RDONLY | os.O_NONBLOCK))
                thread.join(0.01)

    def _feed_in_turn(self, waiting: Iterator[str]) -> None:
        while not self.stopping and (name := next(waiting, None)):
            self.feeding.add(name)
            try:
                pipe = os.open(self.hidden / name, os.O_WRONLY | os.O_NOFOLLOW)
            except OSError as error:
                self.errors.append(error)
            else:
                self._feed(pipe)
                with contextlib.suppress(OSError):  # a second reader would wait for ever
                    os.unlink(self.shown / name)
                os.close(pipe)
            self.feeding.discard(name)

    def _feed(self, pipe: int) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "linux":
                fcntl.fcntl(pipe, F_SETPIPE_SZ, PIPE_BYTES)
        os.set_blocking(pipe, False)
        try:
            for file in self.files:
                if self.stopping:
                    return
                self._send(file, pipe)
        except BrokenPipeError:
            pass  # the reader has closed the FIFO early
        except OSError as error:
            self.errors.append(error)

    def _send(self, file: str, pipe: int) -> None:
        has_room = select.poll()
        has_room.register(pipe, select.POLLOUT)
        with open(file, "rb", buffering=0) as source:
            _check_size(file, os.fstat(source.fileno()).st_size, self.file_bytes)
            offset = 0
            while offset < self.file_bytes and not self.stopping:
                if has_room.poll(50):
                    try:
                        sent = _send_some(pipe, source.fileno(), offset, min(PIPE_BYTES, self.file_bytes - offset))
                    except BlockingIOError:
                        continue
                    if not sent:
                        _check_size(file, offset, self.file_bytes)
                    offset += sent


def _send_some(pipe: int, source: int, offset: int, count: int) -> int:
    try:
        return os.sendfile(pipe, source, offset, count)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSOCK):  # from macOS and a few file systems
            raise
    return os.write(pipe, os.pread(source, min(count, 1 << 16), offset))
