"""`repeats: auto`: measure up to the next checkpoint, until the answer is settled."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import count, islice

from clusterbench.questions.question import GroupRequest
from clusterbench.run_results.model import Measurement
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.stats.checkpoints import checkpoints
from clusterbench.stats.series import gather
from clusterbench.stats.stopping import unsettled
from clusterbench.stats.summaries import over_samples
from clusterbench.stats.variants import compare_variants

REPEAT = "repeat"


class AutoRepeats:
    def __init__(self, benchmark: Benchmark, variants: Sequence[Mapping[str, str]]) -> None:
        assert benchmark.stopping
        self._benchmark, self._variants, self._most = benchmark, tuple(variants), benchmark.stopping.most
        self._seconds = benchmark.stopping.seconds

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        # Fast values arrive first, so deciding on some of the planned repeats would be biased.
        if any(each.status == "missing" for each in planned):
            return []
        repeats, sizes = {each.repeat for each in planned}, checkpoints(self._most)
        wanted = sizes[0] - len(repeats) if len(repeats) < sizes[0] else self._lacking(planned, len(repeats), sizes)
        unused = (repeat for repeat in count() if repeat not in repeats)
        return [
            GroupRequest(self._variants, repeat, REPEAT, may_merge=True)
            for repeat in islice(unused, min(wanted, self._most - len(repeats)))
        ]

    def _lacking(self, planned: Sequence[Measurement], repeats: int, sizes: list[int]) -> int:
        """How many more repeats reach the next checkpoint. A failed one is made up for, unless most of them fail."""
        series = gather(sorted(planned, key=lambda each: each.repeat))
        changes = compare_variants([self._benchmark], series)
        summaries = [] if changes else [over_samples(each, self._benchmark.stopping) for each in series]
        counts = [samples for _, samples in unsettled(self._benchmark, summaries, changes) if samples > repeats / 2]
        lacking = min((size - samples for samples in counts for size in sizes if size > samples), default=0)
        spent = sum(each.counted.seconds or 0 for each in planned if each.counted)
        return lacking if spent * (1 + lacking / repeats) <= (self._seconds or math.inf) else 0
