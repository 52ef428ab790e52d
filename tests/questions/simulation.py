"""Steered runs without a cluster: the real strategies and analysis, on made-up or recorded values."""

import csv
import math
from dataclasses import asdict, replace

import numpy as np

from clusterbench import load_config
from clusterbench.config.sweep.space import Space
from clusterbench.findings.run import analyse
from clusterbench.questions.bisect.question import Bisector
from clusterbench.questions.bisect.votes import Bisection
from clusterbench.questions.question import GroupRequest
from clusterbench.questions.sweep.repeats import AutoRepeats
from clusterbench.questions.tune.contest import Search
from clusterbench.questions.tune.strategy import Tuner
from clusterbench.run_results.model import Measurement, Metric, RunResults, Value
from clusterbench.rundir.benchmark import Benchmark, Comparison, Stopping

TIME = Metric("time", "ms", "lower")
VARIANTS = {"variant": "old"}, {"variant": "new"}

# Each gives values near 1, with noise of about this scale.
SHAPES = {
    "normal": lambda random, scale, size: np.exp(scale * random.normal(size=size)),
    "skewed": lambda random, scale, size: np.exp(scale * random.lognormal(size=size)),
    "heavy": lambda random, scale, size: np.exp(scale * random.standard_t(2, size)),
    "bimodal": lambda random, scale, size: np.exp(
        scale * (random.normal(size=size) + 4 * (random.random(size) < 0.35))
    ),
    "tied": lambda random, scale, size: np.round(np.exp(scale * random.normal(size=size)), 2),
}


def measured(request, value_of):
    """`value_of` takes a point and a repeat, and gives None for an invalid one."""
    group = f"{request.points}.{request.repeat}"
    for point in request.points:
        value = value_of(point, request.repeat)
        status, values = ("invalid", ()) if value is None else ("ok", (Value(TIME, value),))
        yield Measurement("", "b", point, request.repeat, "", group, status, values=values, purpose=request.purpose)


def steer(strategy, value_of, slots=1, rows=(), until=lambda rows: False):
    """All of a batch is measured before the next is planned. Each row's `task` names its batch."""
    rows = list(rows)
    while not until(rows) and (requests := strategy.next(rows, slots)):
        rows += [replace(row, task=str(len(rows))) for request in requests for row in measured(request, value_of)]
    return rows


def compared(old, new, repeats=None, comparisons=1):
    """The change between two lists of values, by `repeats: auto` or by that many repeats."""
    stopping = None if repeats else Stopping(0.01, len(old), comparisons)
    benchmark = Benchmark("b", ("variant",), Comparison("variant", "old"), stopping=stopping, question="ab")

    def value_of(point, repeat):
        return float((old if point["variant"] == "old" else new)[repeat])

    if repeats:
        rows = [row for repeat in range(repeats) for row in measured(GroupRequest(VARIANTS, repeat, ""), value_of)]
    else:
        rows = steer(AutoRepeats(benchmark, VARIANTS), value_of)
    return analyse(RunResults("run", [benchmark], rows)).answers["ab"].result[0]


def summarised(values, precision=0.01):
    benchmark = Benchmark("b", stopping=Stopping(precision, len(values)))
    rows = steer(AutoRepeats(benchmark, [{}]), lambda point, repeat: float(values[repeat]))
    return analyse(RunResults("run", [benchmark], rows)).evidence.summaries[0]


def sides(random, shape, scale, change):
    """128 old and new values. The tied shape is rounded after the change, as a timer would."""
    if shape == "tied":
        return [np.round(factor * SHAPES["normal"](random, scale, 128), 2) for factor in (1, 1 + change)]
    return [factor * SHAPES[shape](random, scale, 128) for factor in (1, 1 + change)]


def mix(random, shape, count):
    """Points as a real suite might have them, each with its right verdict: most are quiet, and most are unchanged."""
    scales = random.choice([0.003, 0.01, 0.02, 0.04], count, p=[0.4, 0.3, 0.2, 0.1])
    changes = random.choice([0, 0.05, 0.15], count, p=[0.8, 0.16, 0.04])
    return [
        (sides(random, shape, scale, change), "worse" if change else "same")
        for scale, change in zip(scales, changes, strict=True)
    ]


def right_and_pairs(points, repeats=None):
    """The share of right verdicts, and the mean number of pairs."""
    changes = [(compared(*values, repeats), truth) for values, truth in points]
    right = np.mean([change.verdict == truth for change, truth in changes])
    return right, np.mean([len(change.match.new) for change, _ in changes])


def settings_of(question):
    return {name: value for name, value in asdict(question).items() if name != "min_effect"}


def space_of(**keys):
    return Space(load_config({"command": "true", "tune": {"budget": 1}, **keys}).benchmarks[0].sweep)


class RecordedSpace:
    """A table of every point's `time_ms` and `status`."""

    def __init__(self, path):
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.names = [name for name in rows[0] if name not in ("time_ms", "status")]
        self.times = {self.key(row): float(row["time_ms"]) if row["status"] == "ok" else None for row in rows}
        self.best = min(filter(None, self.times.values()))
        first = space_of(cases=[dict(zip(self.names, next(iter(self.times)), strict=True))]).sweep
        cases = tuple(dict(zip(self.names, key, strict=True)) for key in self.times)
        self.space = Space(replace(first, keys=first.keys.model_copy(update={"cases": cases})))

    def key(self, point):
        return tuple(point[name] for name in self.names)

    def time(self, point, repeat=0):
        return self.times[self.key(point)]

    def is_near_best(self, time):
        return time is not None and time <= 1.05 * self.best

    def evaluations(self, seed, slots=16, budget=400):
        """Until one is within 5% of the best, in whole batches; one more than the budget if none is."""

        def has_found(rows):
            return any(self.is_near_best(self.time(row.parameters)) for row in rows[-slots:])

        rows = steer(Tuner(Search("time", budget), self.space, seed), self.time, slots, until=has_found)
        return min(len(rows), budget + 1)


def tuned(space, value_of, budget, seed=0, slots=16, rows=(), default=None):
    """What the report says of a whole search, and its measurements."""
    search = Search("time", budget, default=default or {})
    rows = steer(Tuner(search, space, seed), value_of, slots, rows)
    benchmark = Benchmark("b", space.sweep.names, question="tune", settings=settings_of(search))
    findings = analyse(RunResults("run", [benchmark], rows))
    return findings.answers["tune"].result[0], rows


def geometric_mean(values):
    return math.exp(np.mean(np.log(list(values))))


def bisected(random, commits=64, culprit=None, level=None, broken=(), noise=0.02, outliers=0.05, slots=1):
    """A whole bisection, its measurements, and the true culprit. By default a random commit makes it 5% slower."""
    culprit = culprit or int(random.integers(1, commits + 1))
    level = level or (lambda commit: 1.05 if commit >= culprit else 1)

    def value_of(point, repeat):
        slowdown = random.uniform(1.1, 1.4) if random.random() < outliers else 1
        commit = int(point["commit"])
        return None if commit in broken else level(commit) * random.lognormal(0, noise) * slowdown

    names = list(map(str, range(commits + 1)))
    bisection = Bisection("commit", names, names)
    rows = steer(Bisector(bisection, {}), value_of, slots)
    return (
        analyse(
            RunResults("run", [Benchmark("b", ("commit",), question="bisect", settings=settings_of(bisection))], rows)
        ),
        rows,
        culprit,
    )
