"""Real nights as histories of unchanged code, with and without a planted loss. For the tests and the benchmark."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clusterbench.run_results.model import Metric
from tests.real_noise import FRESH, real_nights
from tests.run_history.nights import compared_night, history_of, nights

NIGHTS, STEP, DRIFT = 100, 0.05, 0.13
NEAR = 5  # nights: a step that is placed further from its own is missed


class Verdict(NamedTuple):
    fails: bool  # on the last night
    steps: list[int]  # the nights on which they began


def verdict_of(history) -> Verdict:
    steps = (each for each in history.shifts if each.kind == "step" and each.signal.gates)
    return Verdict(history.exit_status == 3, [int(history.runs[each.first_run].labels["commit"][1:]) for each in steps])


class Case(NamedTuple):
    metric: Metric
    days: list[list[float]]
    seed: int

    @property
    def first(self) -> int:
        """The night on which the step is planted."""
        return int(np.random.default_rng(self.seed).integers(20, 81))

    def factors(self, planted: str) -> np.ndarray:
        """For each night. `planted` is `step`, `drift` or empty."""
        loss = {"": np.zeros(NIGHTS), "step": STEP * (np.arange(NIGHTS) >= self.first)}
        loss["drift"] = np.linspace(0, DRIFT, NIGHTS)
        return 1 + loss[planted] if self.metric.better == "lower" else 1 - loss[planted]

    def medians(self, planted: str) -> np.ndarray:
        """Of each night's first five values."""
        return np.array([np.median(day[:5]) for day in self.days]) * self.factors(planted)

    def history(self, planted: str, in_pairs: bool, replaced: int = NIGHTS):
        """From the night `replaced` on, the baseline is one that is 20% better."""
        if not in_pairs:
            return history_of(nights(self.medians(planted), self.metric))
        random, runs = np.random.default_rng([self.seed, 1]), []
        for number, (day, factor) in enumerate(zip(self.days, self.factors(planted), strict=True)):
            if len(day) > 1:  # Neighbouring values stand for the two builds, in random order.
                base, new = random.permuted(np.reshape(day[: len(day) // 2 * 2], (-1, 2)), axis=1).T
                name, gain = ("v1", 1) if number < replaced else ("v2", 0.8 if self.metric.better == "lower" else 1.2)
                runs.append(compared_night(number, base * gain, {"new": new * factor}, self.metric, name))
        return history_of(runs)

    def verdict(self, planted: str, in_pairs: bool) -> Verdict:
        return verdict_of(self.history(planted, in_pairs))

    def has_step(self, verdict: Verdict) -> bool:
        return any(abs(night - self.first) <= NEAR for night in verdict.steps)


def cases(data, stride: int = NIGHTS) -> Iterator[Case]:
    """Stretches of the long-lived machines' nights, which begin `stride` nights apart."""
    series, better = real_nights(data)
    for number, ((metric, machine), by_day) in enumerate(series.items()):
        days = list(by_day.values())
        for start in range(0, len(days) - NIGHTS + 1, stride) if machine != FRESH else ():
            yield Case(Metric(metric, "", better[metric]), days[start : start + NIGHTS], 1000 * number + start)
