"""How often `history` is wrong about real machines, beside asv and Apache Otava, and how fast it reads a year.

Needs CLUSTERBENCH_TEST_DATA. The peers know no pairs, so they get the series that `history` makes of them.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from asv.step_detect import detect_regressions, detect_steps
from costs import CLUSTERBENCH, check, cost
from otava.analysis import compute_change_points
from ratios import Ratio, show

from clusterbench.garbage import without_cycle_collection
from clusterbench.report.formats.json_file import read_json, write_json
from clusterbench.run_history.findings import MIN_EFFECT
from clusterbench.run_history.runs import Source, timeline
from clusterbench.run_results.model import RunResults, Value
from tests.analysis.runs import ASIDE_SECONDS
from tests.run_history.nights import night, noisy
from tests.run_history.real_histories import NIGHTS, Case, Verdict, cases, verdict_of

STRIDE = 50  # nights between the beginnings of two cases, which so overlap by half

Peer = Callable[[np.ndarray], Verdict]  # of values in which lower is better


def asv(values: np.ndarray) -> Verdict:
    """With our smallest effect as its threshold. Its default, 5%, would hide half of the steps."""
    steps = detect_steps(values.tolist())
    return Verdict(bool(detect_regressions(steps, threshold=MIN_EFFECT)[2]), [step[0] for step in steps[1:]])


def otava(values: np.ndarray) -> Verdict:
    """At its defaults. It gives no verdict, so it fails if its last level is our smallest effect above its best."""
    steps = [point.index for point in compute_change_points(values.tolist(), window_len=50, max_pvalue=0.001)[0]]
    levels = [part.mean() for part in np.split(values, steps)]
    return Verdict(bool(levels[-1] > (1 + MIN_EFFECT) * min(levels)), steps)


PEERS: dict[str, Peer] = {"asv": asv, "Otava": otava}


def verdicts(case: Case, planted: str, in_pairs: bool, replaced: int) -> list[Verdict]:
    """Ours, and then each peer's."""
    history = case.history(planted, in_pairs, replaced)
    (values,) = (trend.signal.values for trend in history.trends if trend.gates)
    return [
        verdict_of(history),
        *(peer(values if case.metric.better == "lower" else 1 / values) for peer in PEERS.values()),
    ]


def errors(work: str, planted: str, in_pairs: bool, most: float | None, replaced: int = NIGHTS) -> Iterator[Ratio]:
    def is_wrong(case: Case, verdict: Verdict) -> bool:
        return not case.has_step(verdict) if planted == "step" else verdict.fails != bool(planted)

    trials = [
        (case, verdicts(case, planted, in_pairs, replaced))
        for case in cases(os.environ["CLUSTERBENCH_TEST_DATA"], STRIDE)
    ]
    ours, *theirs = zip(*([is_wrong(case, each) for each in own] for case, own in trials), strict=True)
    if planted == "step":
        print(f"{work}: ours fails on the last night in {mean(own[0].fails for _, own in trials):.1%}", file=sys.stderr)
    for peer, wrong in zip(PEERS, theirs, strict=True):
        yield Ratio(f"{work}, of {len(trials)}", peer, 100 * mean(ours), 100 * mean(wrong), "%", 1, most)


def reading_a_year() -> Iterator[Ratio]:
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
            write_json(files[number], replace(run, measurements=timed), verdict="", exit_status=0)
        whole = cost(CLUSTERBENCH, "history", *files, "--accept", "commit=c200", "--output", Path(folder, "out"))
        check(",c200," in Path(folder, "out/steps.csv").read_text(), "the step at night 200 was not found")
        parsing, reading = seconds_to_read(files)
    print(f"history of a year: {whole.megabytes:.0f} MB at the peak", file=sys.stderr)
    for work, ours in ("down to their medians", reading), ("with the steps, history.csv and the page", whole.cpu):
        yield Ratio(f"365 reports of 1,000 points, {work}", "only parsing them", ours, parsing, "CPU s", 1 / 2)


def seconds_to_read(files: list[Path]) -> tuple[float, float]:
    """CPU seconds to parse them, and to read them as `history` does. In turns, since a machine's speed drifts."""
    parsing = 0.0

    def read(file: Path) -> RunResults:
        nonlocal parsing
        began = time.process_time()
        json.loads(file.read_bytes())
        parsing += time.process_time() - began
        return read_json(file)

    began = time.process_time()
    with without_cycle_collection():
        timeline(Source(file.name, partial(read, file)) for file in files)
    return parsing, time.process_time() - began - parsing


def measure() -> Iterator[Ratio]:
    yield from reading_a_year()  # first, since a child's peak memory counts what this process held when it forked
    yield from errors("In pairs: unchanged series with an alarm", "", in_pairs=True, most=1)
    yield from errors("In pairs: 5% steps missed", "step", in_pairs=True, most=12)
    yield from errors("A new baseline at night 50: alarms", "", in_pairs=True, most=1, replaced=50)
    yield from errors("A new baseline at night 50: 5% steps missed", "step", in_pairs=True, most=12, replaced=50)
    yield from errors("Without pairs: unchanged series with an alarm", "", in_pairs=False, most=4)
    yield from errors("Without pairs: 5% steps missed", "step", in_pairs=False, most=10)
    yield from errors("Without pairs: 13% drifts missed", "drift", in_pairs=False, most=10)


if __name__ == "__main__":
    show(measure())
