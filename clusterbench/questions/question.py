"""What a benchmark asks: how that is planned, how it is steered, and what the answer is."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from clusterbench.analysis.checks import Check
from clusterbench.analysis.references import ReferenceCheck
from clusterbench.node.format.plan import Group
from clusterbench.report.formats.csv_files import Rows
from clusterbench.report.outline import Capacity, Section
from clusterbench.report.points import Points
from clusterbench.run_results.model import Labels, Measurement, Node, RunResults
from clusterbench.rundir.benchmark import Benchmark
from clusterbench.rundir.index import Pair
from clusterbench.schedulers.scheduler import Cluster
from clusterbench.stats.changes import FailOn
from clusterbench.stats.node_scores import grouped
from clusterbench.stats.series import Series, gather
from clusterbench.stats.summaries import MissedLimit, Summary

if TYPE_CHECKING:  # reading a run back needs none of the config's libraries
    from clusterbench.config.benchmark import BenchmarkConfig
    from clusterbench.config.sweep.points import Sweep

Parameters = Mapping[str, str]
RETEST = "retest"  # the purpose of a measurement that is made because of a doubt


class GroupRequest(NamedTuple):
    """A group to plan: its points run back to back in one slot, in random order."""

    points: tuple[Parameters, ...]
    repeat: int
    purpose: str
    pair: Pair | None = None  # the nodes that it is pinned to
    may_merge: bool = False  # with other repeats of its points, so that their services start less often
    place: tuple[str, int | None] | None = None  # the node and slot that it is pinned to


class Strategy(Protocol):
    """Steers one subject: a point, a set of variants, a search's problem or a fabric. It does no I/O.

    It may cache whatever it can rebuild. The order in which results arrive may change its path, but never its
    decision to stop.
    """

    def next(self, planned: Sequence[Measurement], free_slots: int, absent: Collection[str] = ()) -> list[GroupRequest]:
        """`planned` holds all of the subject's measurements; one that is pending has the status `missing`.

        `absent` names the nodes that cannot be had for now. It is done when nothing is requested or pending.
        """


class EarlierGroup(NamedTuple):
    """One that an earlier deploy or its steering has planned, and whose points are unchanged."""

    group: Group
    purpose: str  # empty if it was not steered to
    pair: Pair | None
    slot: int | None  # with `each_node`
    has_started: bool
    is_same_question: bool  # as the benchmark asked then, with the same settings

    @property
    def is_pinned(self) -> bool:
        return bool(self.pair) or self.slot is not None


class Steering(NamedTuple):
    """What a deploy must know of a benchmark whose groups are planned as results arrive."""

    at_once: Callable[[Sequence[Parameters]], int]  # how many groups may be under way, given the deploy's points
    most: Callable[[Sequence[Parameters]], int]  # measurements
    keeps: Callable[[EarlierGroup], bool]
    examples: Sequence[Parameters] | None = None  # if steering chooses the points: some that show what they need
    only_retests: bool = False  # the deploy plans all that a sound run needs, so its workers wait for no batch


class Restarts(NamedTuple):
    """Before which repeats a service gets a new process, under `restart: repeat`."""

    first: int = 0
    every: int = 1
    may_overload: bool = False  # so only a point's first repeat meets a process that has served other points


class SteeringStart(NamedTuple):
    """What strategies start from."""

    sweep: "Sweep"
    points: Sequence[Parameters]  # those that are in the plan so far
    seed: int
    hardware: Callable[[], Mapping[str, Node]]  # what the results so far say of each node
    fleets: int = 1  # the benchmarks that ask this question, and so share one chance of a false alarm


class Variants(NamedTuple):
    """Two points that are compared, each as one of its measurements."""

    base: Measurement
    new: Measurement


@dataclass(frozen=True)
class Answer:
    headline: Sequence[str] = ()  # the answer first, one thought to a sentence
    checks: Sequence[Check] = ()  # besides those of measurements, limits and references, which every question has
    sections: Callable[[Capacity], Iterable[Section]] = lambda capacity: ()
    tables: Mapping[str, Callable[[], Rows]] = field(default_factory=dict)  # by the name of each CSV file
    documents: Mapping[str, Any] = field(default_factory=dict)  # by the name of each JSON file
    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()  # for the end of the headline
    is_verdict: bool = True  # false for plain figures, which give way to bad news
    suspects: Collection[str] = ()  # the nodes that it names as bad
    tabulated: Collection[str] = ()  # the benchmarks whose medians its own tables hold
    ranks: Mapping[Series, int] = field(default_factory=dict)  # an order for the summary's rows
    changed: Sequence[Variants] = ()  # those that it has found to differ, the worst first; a profile may say why
    result: Any = None  # all that it has worked out, for another question or a program


@dataclass
class Evidence:
    """What answers are made from."""

    collected: RunResults
    fail_on: FailOn
    series: Sequence[Series]  # those that stand for the benchmarks
    summaries: Sequence[Summary]
    missed_limits: Sequence[MissedLimit]
    references: Sequence[ReferenceCheck]
    points: Points
    questions: Sequence["Question"]  # one for each benchmark
    answers: dict[str, Answer] = field(default_factory=dict)  # by name: of the questions before, in the registry


class Question:
    """Of one benchmark. A subclass overrides what differs from measuring each point as often as the config says."""

    name: ClassVar[str] = ""
    chooses_points: ClassVar[bool] = False  # so its points are no sweep, and each run has others
    has_purposes: ClassVar[bool] = False  # results.csv must say why each measurement was made
    restarts: ClassVar[Restarts] = Restarts()

    def __init__(self, benchmark: Benchmark, measurements: Sequence[Measurement] = ()) -> None:
        """`measurements` are the benchmark's own, once there are any."""
        self.benchmark, self.measurements = benchmark, measurements

    @classmethod
    def asked_by(cls, config: "BenchmarkConfig", cluster: Cluster) -> dict[str, Any] | None:
        """Its settings, as JSON. None if the config asks something else."""
        return None

    def plan(self, config: "BenchmarkConfig") -> Steering | None:
        """None if all of its groups are fixed at deploy."""
        return None

    def describe_plan(self) -> str:
        """What steering will do, for people."""
        return ""

    @property
    def nodes(self) -> Sequence[str]:
        """Those to which its steering may pin work."""
        return ()

    def subject_of(self, parameters: Parameters) -> tuple[str, ...]:
        """What tells a point's strategy from the others."""
        return self.benchmark.family_of(parameters)

    def families(self, points: Iterable[Parameters]) -> list[list[Parameters]]:
        """Each with the points that run back to back."""
        return list(grouped(points, self.benchmark.family_of).values())

    def strategies(self, start: SteeringStart) -> Iterator[tuple[tuple[str, ...], Strategy]]:
        """Each with its subject."""
        return iter(())

    @property
    def searched(self) -> tuple[str, ...]:
        """The parameters whose values are part of the answer."""
        return ()

    def problem_of(self, parameters: Parameters) -> Labels:
        """Only points of the same problem are alternatives to each other."""
        return ()

    def accepts(self, runs: Sequence[Measurement]) -> bool:
        """Whether the point that has these is fit to be chosen."""
        has_failed = any(each.status not in ("ok", "missing") for each in runs)
        return not has_failed and all(value.metric.allows(value.value) for each in runs for value in each.values)

    def excuses(self, measurement: Measurement) -> bool:
        """Whether one that has failed or is missing is no fault of the run."""
        return False

    def series(self) -> list[Series]:
        """The values that stand for it. Limits, references, `compare` and `history` read these, and nothing else."""
        return gather(self.measurements)

    @classmethod
    def answer(cls, evidence: Evidence) -> Answer | None:
        """For all the benchmarks that ask it, since they share tables and one chance of a false alarm."""
        raise NotImplementedError

    @classmethod
    def among(cls, evidence: Evidence) -> list[Self]:
        return [each for each in evidence.questions if isinstance(each, cls) and each.name == cls.name]
