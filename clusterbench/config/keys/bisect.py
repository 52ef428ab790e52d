"""What the command `bisect` asks of a benchmark. A config has no key for it."""

from collections.abc import Sequence
from typing import NamedTuple


class BisectKeys(NamedTuple):
    parameter: str  # whose values are the commits of the benchmark's git source
    commits: Sequence[str]  # full hashes, from the good end to the bad one
    subjects: Sequence[str]
    metric: str  # empty for whichever that can gate has changed most
