"""How often `history` is wrong about simulated nights, beside asv's detector, and how fast it reads a year."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from asv.step_detect import detect_regressions, detect_steps
from costs import CLUSTERBENCH, check, cost
from ratios import Ratio, show

from clusterbench.run_history.findings import MIN_EFFECT
from clusterbench.run_results.model import Value
from tests.analysis.runs import ASIDE_SECONDS, save
from tests.run_history.nights import history_of, night, nights, noisy, trend, with_step

NIGHTS = 100

# Whether a series is worse now than it was, and the nights on which its steps began.
Detector = Callable[[np.ndarray], tuple[bool, list[int]]]


def ours(values: np.ndarray) -> tuple[bool, list[int]]:
    found = trend(values)
    return bool(found.loss), [shift.first_run for shift in found.shifts if shift.kind == "step"]


def asv(values: np.ndarray) -> tuple[bool, list[int]]:
    """With our smallest effect as its threshold. Its default, 5%, would hide half of the steps."""
    steps = detect_steps(values.tolist())
    return bool(detect_regressions(steps, threshold=MIN_EFFECT)[2]), [step[0] for step in steps[1:]]


def steady(seed: int, count: int) -> np.ndarray:
    return noisy(np.random.default_rng(seed), np.full((count, NIGHTS), 100))


def stepped(seed: int, count: int) -> Iterator[tuple[int, np.ndarray]]:
    random = np.random.default_rng(seed)
    return ((first, noisy(random, with_step(NIGHTS, first))) for first in random.integers(20, 81, count).tolist())


def share(outcomes: Iterator[bool]) -> float:
    return 100 * statistics.mean(outcomes)


def false_alarms(detect: Detector) -> float:
    return share(detect(values)[0] for values in steady(1, 4000))


def missed_steps(detect: Detector) -> float:
    return share(all(abs(at - first) > 5 for at in detect(values)[1]) for first, values in stepped(2, 2000))


def missed_drifts(detect: Detector) -> float:
    return share(not detect(values * np.linspace(1, 1.13, NIGHTS))[0] for values in steady(3, 500))


def false_alarms_under_wandering(detect: Detector) -> float:
    """Each night keeps half of the last one's noise."""
    random = np.random.default_rng(4)
    noise = random.normal(0, 0.02, (NIGHTS, 1000))
    for now in range(1, NIGHTS):
        noise[now] = 0.5 * noise[now - 1] + 0.75**0.5 * noise[now]
    return share(detect(values)[0] for values in noisy(random, 100 * (1 + noise.T), noise=0))


def alarms(detect: Detector, values: np.ndarray, first: int) -> Iterator[int]:
    """The nights from `first` on at which a job that runs every night would fail."""
    return (now for now in range(first, NIGHTS) if detect(values[: now + 1])[0])


def nightly_false_alarms(detect: Detector) -> float:
    return share(any(alarms(detect, values, 1)) for values in steady(5, 400))


def nightly_delay(detect: Detector) -> float:
    """The step's own night counts as the first."""
    return statistics.median(
        next(alarms(detect, values, first), np.inf) - first + 1 for first, values in stepped(6, 400)
    )


def false_alarms_among_many(trials: int = 100) -> tuple[float, float]:
    """Ours goes through the whole analysis, which allows for the number of series."""
    return (
        share(history_of(nights(steady(100 + trial, 1000).T)).exit_status == 3 for trial in range(trials)),
        share(any(asv(values)[0] for values in steady(100 + trial, 1000)) for trial in range(trials)),
    )


def reading_a_year() -> Ratio:
    random = np.random.default_rng(7)
    levels = np.full((365, 1000), 100.0)
    levels[200:, 0] *= 1.2
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.json") for number in range(365)]
        for number, values in enumerate(noisy(random, levels, outliers=0)):
            run, seconds = night(number, values), noisy(random, levels[0]).tolist()
            timed = [
                replace(each, values=[Value(ASIDE_SECONDS, own), *each.values])
                for each, own in zip(run.measurements, seconds, strict=True)
            ]
            save(files[number], replace(run, measurements=timed))
        whole = cost(CLUSTERBENCH, "history", *files, "--accept", "commit=c200", "--output", Path(folder, "out"))
        check(",c200," in Path(folder, "out/steps.csv").read_text(), "the step at night 200 was not found")
        began = time.process_time()
        for file in files:
            json.loads(file.read_bytes())
        parsing = time.process_time() - began
    print(f"history of a year: {whole.megabytes:.0f} MB at the peak", file=sys.stderr)
    return Ratio("365 reports of 1,000 points, with the page", "only parsing them", whole.cpu, parsing, "CPU s", 1 / 10)


def measure() -> Iterator[Ratio]:
    for work, figure, unit, most in [
        ("Steady series with an alarm", false_alarms, "%", 1),
        ("5% steps missed", missed_steps, "%", 5),
        ("13% drifts missed", missed_drifts, "%", 5),
        ("Wandering series with an alarm", false_alarms_under_wandering, "%", None),
        ("Every night: steady series with an alarm", nightly_false_alarms, "%", 8),
        ("Every night: median delay", nightly_delay, "nights", 7),
    ]:
        yield Ratio(work, "asv", figure(ours), figure(asv), unit, 1, most)
    yield Ratio("1,000 steady series: trials with an alarm", "asv", *false_alarms_among_many(), "%", 1, 5)
    yield reading_a_year()


if __name__ == "__main__":
    show(measure())
