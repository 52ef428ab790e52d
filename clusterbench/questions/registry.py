"""The questions. A config asks the first that it has the keys for, and they answer in this order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from clusterbench.questions.ab.question import AB
from clusterbench.questions.bisect.question import Bisect
from clusterbench.questions.capacity.question import CapacitySearch
from clusterbench.questions.fabric.question import EachPair
from clusterbench.questions.nodes.question import EachNode
from clusterbench.questions.question import Question
from clusterbench.questions.sweep.question import PlainSweep
from clusterbench.questions.tune.question import Tune
from clusterbench.run_results.model import Measurement
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.schedulers.scheduler import Cluster

if TYPE_CHECKING:
    from clusterbench.config.benchmark import BenchmarkConfig

QUESTIONS: dict[str, type[Question]] = {
    kind.name: kind for kind in (Bisect, Tune, CapacitySearch, EachPair, EachNode, AB, PlainSweep)
}


def asked_by(config: "BenchmarkConfig", cluster: Cluster) -> tuple[type[Question], dict[str, Any]]:
    """With its settings."""
    return next(
        (kind, settings) for kind in QUESTIONS.values() if (settings := kind.asked_by(config, cluster)) is not None
    )


def question_of(benchmark: Benchmark, measurements: Sequence[Measurement] = ()) -> Question:
    return (QUESTIONS[benchmark.question] if benchmark.question else Question)(benchmark, measurements)


def questions_of(benchmarks: Iterable[Benchmark], measurements: Iterable[Measurement]) -> list[Question]:
    """Each with its own measurements."""
    own = defaultdict(list)
    for each in measurements:
        own[each.benchmark].append(each)
    return [question_of(benchmark, own[benchmark.name]) for benchmark in benchmarks]
