"""Labelled Gaussian vectors. The same shape always gives the same bytes, however many threads make them."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from clusterbench.datasets.example import envelope
from clusterbench.datasets.formats import FORMATS
from clusterbench.datasets.shape import Shape

# Each block has its own seed, so changing either of these changes every dataset.
BLOCK_VALUES = 1 << 17
BLOCK_RECORDS = 4096


def generate(shape: Shape, distinct: int) -> Iterator[bytes]:
    """The bytes of one distinct file, in blocks of whole records."""
    step = max(1, min(BLOCK_RECORDS, BLOCK_VALUES // shape.dimension))
    threads = min(4, os.cpu_count() or 1) if shape.dimension <= BLOCK_VALUES * 8 else 1
    ahead: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, shape.records, step):
            ahead.append(pool.submit(_block, shape, distinct, range(first, min(first + step, shape.records))))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _block(shape: Shape, distinct: int, records: range) -> bytes:
    random = np.random.Generator(np.random.SFC64(np.random.SeedSequence(shape.seed, spawn_key=(distinct, records[0]))))
    labels = np.arange(records.start, records.stop) % shape.classes
    values = random.standard_normal((len(records), shape.dimension))
    values += (labels - shape.classes // 2).astype(float)[:, None]
    frame = FORMATS[shape.format].frame
    pieces: list[bytes] = []
    for label, row in zip(labels.tolist(), values.astype("<f8", copy=False), strict=True):
        before, after = envelope(row.nbytes, label)
        pieces += frame(b"".join((before, row.data, after)))
    return b"".join(pieces)
