"""A `tf.data` source over a Pipe Mode channel. It is plain Python, so it is tied to no build of TensorFlow."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from clusterbench.datasets.channel import WAIT_SECONDS, Channel
from clusterbench.datasets.formats import format_named

_GROUP_BYTES = 1 << 20
_GROUP_RECORDS = 4096


def pipe_dataset(
    channel: str,
    record_format: str = "RecordIO",
    state_dir: str | Path | None = None,
    pipe_dir: str | Path | None = None,
    config_dir: str | Path | None = None,
    *,
    batch_size: int | None = None,
    wait_seconds: float = WAIT_SECONDS,
    **format_options: Any,
) -> "tf.data.Dataset":
    """Return the channel's records as strings. Each pass over the dataset reads the next epoch.

    With `batch_size` they come in batches, which saves `.batch()` and a copy of every record.
    `format_options` go to the format's reader: `dialect`, `max_skipped` or `max_record_bytes`.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size cannot be {batch_size}; give 1 or more, or None")
    source = Channel(channel, state_dir, pipe_dir, config_dir, wait_seconds)
    read = partial(format_named(record_format).read, **format_options)

    # A call from TensorFlow into Python costs about as much as reading 500 kB, so each call returns many records.
    def groups() -> Iterator[Any]:
        records = source.records(read)
        # Unlike a loop, `map` and `iter` keep no reference to a group, so the next one can reuse its memory.
        # The type is `object` because numpy's own string type would drop trailing zero bytes.
        return map(partial(np.array, dtype=object), iter(partial(_group, records, batch_size or 1), []))

    dataset = tf.data.Dataset.from_generator(groups, output_signature=tf.TensorSpec([None], tf.string))
    return dataset.rebatch(batch_size) if batch_size else dataset.unbatch()


def _group(records: Iterator[bytes], batch_size: int) -> list[bytes]:
    """Take whole batches: many small ones, or a single large one, which `rebatch` then passes on without copying."""
    group: list[bytes] = []
    size = 0
    while size < _GROUP_BYTES and len(group) < _GROUP_RECORDS and (batch := list(islice(records, batch_size))):
        group += batch
        size += sum(map(len, batch))
    return group
