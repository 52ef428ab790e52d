"""Labelled Gaussian vectors. The same shape always gives the same bytes, however many threads make them."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from clusterbench.datasets.example import envelope
from clusterbench.datasets.formats import FORMATS
from clusterbench.datasets.shape import Shape

# Each block has its own seed, so changing either of these changes every dataset.
BLOCK_VALUES = 1 << 19
BLOCK_RECORDS = 4096

Values = NDArray[np.float64]


def generate(shape: Shape, distinct: int) -> Iterator[bytes]:
    """Yield the bytes of one distinct file, in blocks of whole records."""
    step = max(1, min(BLOCK_RECORDS, BLOCK_VALUES // shape.dimension))
    threads = min(4, os.cpu_count() or 1) if shape.dimension <= BLOCK_VALUES * 2 else 1
    # The buffers are reused in turn, since allocating a new one for each block would add half to the time.
    buffers = cycle([np.empty((step, shape.dimension)) for _ in range(threads + 1)])
    ahead: deque[Future[tuple[list[int], Values]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, shape.records, step):
            ahead.append(pool.submit(_draw, shape, distinct, first, next(buffers)[: shape.records - first]))
            if len(ahead) > threads:
                yield _framed(shape, *ahead.popleft().result())
        while ahead:
            yield _framed(shape, *ahead.popleft().result())


def _draw(shape: Shape, distinct: int, first: int, values: Values) -> tuple[list[int], Values]:
    """Fill `values` with the records from `first` on, and return their labels too."""
    seed = np.random.SeedSequence(shape.seed, spawn_key=(distinct, first))
    np.random.Generator(np.random.SFC64(seed)).standard_normal(out=values)
    labels = np.arange(first, first + len(values)) % shape.classes
    values += (labels - shape.classes // 2).astype(float)[:, None]
    return labels.tolist(), values


def _framed(shape: Shape, labels: list[int], values: Values) -> bytes:
    frame, size = FORMATS[shape.format].frame, 8 * shape.dimension
    data = values.astype("<f8", copy=False).data.cast("B")
    pieces: list[bytes | memoryview] = []
    for row, label in enumerate(labels):
        before, after = envelope(size, label)
        pieces += frame(before, data[row * size : (row + 1) * size], after)
    return b"".join(pieces)
