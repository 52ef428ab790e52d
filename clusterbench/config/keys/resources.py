"""What a benchmark needs of each node, whichever backend provides it."""

from typing import NamedTuple


class Resources(NamedTuple):
    gpus: int = 0
    cpus: int | None = None  # None for all that there are
    partition: str | None = None
    nodelist: str | None = None  # the nodes to choose from
    exclude: str | None = None
