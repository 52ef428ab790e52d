"""The TensorFlow side of InputOnly and GpuLoad: read, batch, prefetch, parse, decode and discard."""

import contextlib
import ctypes
import inspect
import pkgutil
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any

import tensorflow as tf

from clusterbench.datasets.channel import Channel
from clusterbench.datasets.example import envelope
from clusterbench.datasets.hyperparameters import Hyperparameters
from clusterbench.errors import ClusterbenchError, UsageError

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def measure(settings: Hyperparameters, to_devices: bool) -> Iterator[tuple[int, int, float]]:
    """For each epoch, yield the number of records, their bytes and the seconds taken."""
    if not to_devices or settings.device == "cpu":
        tf.config.set_visible_devices([], "GPU")
    devices = _devices(settings.device, settings.parallel_gpu_loads) if to_devices else []
    open_reader, takes_batch_size = _load_reader(settings)
    if settings.allocator == "reuse":
        reuse_freed_memory()
    held = settings.prefetch_batches * settings.batch_size
    print(f"TensorFlow {tf.__version__}, reader {settings.reader}, batches of {settings.batch_size}", flush=True)
    print(f"prefetching up to {held} records, {held * settings.dimension * 8 / 1e6:.0f} MB", flush=True)
    _warm_up(settings, devices)

    # A reader might do its work on being opened, so that is timed too.
    started = time.perf_counter()
    source = open_reader()
    opening = time.perf_counter() - started
    dataset = _pipeline(_batched(source, settings, takes_batch_size), settings)
    for epoch in range(settings.epochs):
        try:
            records, size, seconds = _one_epoch(dataset, devices, settings.records_per_epoch)
        except tf.errors.OpError as error:
            raise ClusterbenchError(f"epoch {epoch}: {_bare_message(error.message)}") from error
        yield records, size, seconds + (0 if epoch else opening)


def reuse_freed_memory() -> None:
    """Have glibc keep large blocks for reuse.

    Importing a recent TensorFlow makes it hand back every block over 128 kB. Each copy of a large record then
    faults its pages in afresh, which takes several times as long as the copying.
    """
    with contextlib.suppress(AttributeError):  # Other C libraries have no mallopt.
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, 32 << 20)
        set_option(_M_TRIM_THRESHOLD, 1 << 30)
        set_option(_M_TOP_PAD, 64 << 20)


def _load_reader(settings: Hyperparameters) -> tuple[Callable[[], Any], bool]:
    """Return a call that opens the reader, and whether the reader makes batches of our size itself.

    The reader gets those arguments of SageMaker's PipeModeDataset that its signature accepts.
    """
    try:
        reader = pkgutil.resolve_name(settings.reader)
        signature = inspect.signature(reader)
    except (ImportError, AttributeError, ValueError, TypeError, tf.errors.OpError) as error:
        raise UsageError(
            f"hyperparameters: cannot load the reader '{settings.reader}': {error}; "
            "give module:function, and install its package"
        ) from error
    channel = Channel(settings.channel)
    offered: dict[str, Any] = {name: str(getattr(channel, name)) for name in ("state_dir", "pipe_dir", "config_dir")}
    offered["record_format"] = settings.record_format
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    arguments = {name: value for name, value in offered.items() if takes_any or name in signature.parameters}
    if "batch_size" in signature.parameters:
        arguments["batch_size"] = settings.batch_size
    try:
        signature.bind(settings.channel, **(arguments | settings.reader_options))
    except TypeError as error:
        raise UsageError(f"hyperparameters: cannot call the reader '{settings.reader}': {error}; correct it") from error
    arguments |= settings.reader_options
    return partial(reader, settings.channel, **arguments), arguments.get("batch_size") == settings.batch_size


def _batched(source: Any, settings: Hyperparameters, has_batch_size: bool) -> Any:
    spec = getattr(source, "element_spec", None)
    if not isinstance(spec, tf.TensorSpec) or spec.dtype != tf.string or spec.shape.rank not in (0, 1):
        raise UsageError(
            f"the reader '{settings.reader}' gave {spec or type(source).__name__}; "
            "it must give a tf.data.Dataset of strings, single or in batches"
        )
    if spec.shape.rank == 0:
        return source.batch(settings.batch_size)
    return source if has_batch_size else source.rebatch(settings.batch_size)


def _pipeline(batches: Any, settings: Hyperparameters) -> Any:
    features = {"data": tf.io.FixedLenFeature([], tf.string), "labels": tf.io.FixedLenFeature([], tf.int64)}

    def parse(records: Any) -> tuple[Any, Any, Any]:
        example = tf.io.parse_example(records, features)
        data = tf.ensure_shape(tf.io.decode_raw(example["data"], tf.float64), [None, settings.dimension])
        return data, example["labels"], tf.reduce_sum(tf.cast(tf.strings.length(records), tf.int64))

    if settings.prefetch_batches:
        batches = batches.prefetch(settings.prefetch_batches)
    options = tf.data.Options()
    options.autotune.enabled = False  # Autotuning would change the very settings that are being measured.
    return batches.map(parse, num_parallel_calls=settings.parallel_transform_calls).with_options(options)


def _one_epoch(dataset: Any, devices: list[str], expected_records: int) -> tuple[int, int, float]:
    """Each step loads one batch onto every device at once. The clock stops at the last batch, before any clean-up."""
    records = size = 0
    loaded = dict.fromkeys(devices, 0)
    with ThreadPoolExecutor(len(devices) or 1) as pool:
        load_all: Any = pool.map if len(devices) > 1 else map
        started = ended = time.perf_counter()
        batches = iter(dataset)
        while step := list(islice(batches, len(devices) or 1)):
            for device, count in zip(devices, load_all(_load, devices, step), strict=False):
                loaded[device] += count
            records += sum(data.shape[0] for data, _, _ in step)
            size += sum(int(batch_bytes) for _, _, batch_bytes in step)
            ended = time.perf_counter()
            if records > expected_records:
                break  # A reader that repeats its records may never end.
    for device, count in loaded.items():
        print(f"{count} records reached {device}", flush=True)
    return records, size, ended - started


def _load(device: str, batch: tuple[Any, Any, Any]) -> int:
    with tf.device(device):
        data, labels = tf.identity(batch[0]), tf.identity(batch[1])
        if not (data.backing_device.endswith(device) and labels.backing_device.endswith(device)):
            raise ClusterbenchError(f"a batch meant for {device} is on {data.backing_device}; check TensorFlow's build")
        data[-1, -1].numpy()  # Copies are asynchronous, and reading a value waits for this one.
    return int(data.shape[0])


def _devices(kind: str, count: int) -> list[str]:
    tf.config.set_soft_device_placement(False)
    if kind == "cpu":
        parts = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    found = [device.name for device in tf.config.list_logical_devices(kind.upper())]
    if len(found) < count:
        raise ClusterbenchError(
            f"gpu-load: TensorFlow sees {len(found)} GPUs and needs {count}; "
            "use a node and an image that have them, or set the hyperparameter `device: cpu`"
        )
    return found[:count]


def _warm_up(settings: Hyperparameters, devices: list[str]) -> None:
    """TensorFlow imports and starts much of itself on first use, and that time must not count against the reader."""
    before, after = envelope(8 * settings.dimension, 0)
    record = before + bytes(8 * settings.dimension) + after
    source = tf.data.Dataset.from_generator(lambda: [[record]], output_signature=tf.TensorSpec([None], tf.string))
    for batch in _pipeline(source, settings):
        for device in devices:
            _load(device, batch)


def _bare_message(message: str) -> str:
    """TensorFlow wraps a reader's error in node names and a traceback."""
    bare = re.sub(r"\{\{.*?\}\}|\[\[.*?\]\]|\[Op:.*|(?<=\s)ClusterbenchError: |^ClusterbenchError: ", "", message)
    return " ".join(bare.partition("Traceback (most recent call last)")[0].split())
