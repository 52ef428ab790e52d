"""Evaluations until a point within 5% of the optimum is found, on recorded GPU tuning spaces, beside other searches."""

import contextlib
import io
import math
import os
import random
import sys
import time
import warnings
from pathlib import Path
from statistics import mean, median

import numpy as np
from ratios import Ratio
from threadpoolctl import threadpool_limits

from tests.questions.simulation import RecordedSpace, geometric_mean, tuned

BATCH, MOST = 16, 400
SEEDS, PEER_SEEDS = 31, 5
FLAT = "dedisp_a100"  # four in ten of its points are within 5%


def random_search(space, seed):
    times = random.Random(seed).sample(list(space.times.values()), len(space.times))
    return math.ceil(next(count for count, each in enumerate(times, 1) if space.is_near_best(each)) / BATCH) * BATCH


def optuna_tpe(space, seed):
    """In batches too. A proposal that is forbidden, or was tried already, moves to the nearest untried point."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    keys = list(space.times)
    values = [sorted(set(column), key=float) for column in zip(*keys, strict=True)]
    codes = np.array([[own.index(value) for own, value in zip(values, key, strict=True)] for key in keys], float)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True, n_startup_trials=BATCH)
    study, worst = optuna.create_study(sampler=sampler), max(filter(None, space.times.values()))
    for done in range(BATCH, MOST + 1, BATCH):
        batch = []
        for trial in (study.ask() for _ in range(BATCH)):
            wanted = [trial.suggest_int(name, 0, len(own) - 1) for name, own in zip(space.names, values, strict=True)]
            nearest = np.abs(codes - wanted).sum(axis=1).argmin()
            codes[nearest] = np.inf
            batch.append((trial, space.times[keys[nearest]]))
        if any(space.is_near_best(each) for _, each in batch):
            return done
        for trial, each in batch:
            study.tell(trial, each or 2 * worst)
    return MOST + 1


class Found(Exception):
    pass


def kernel_tuner(strategy):
    """Its own strategy at its defaults, one point at a time, with points that it repeats free of charge."""

    def search(space, seed):
        import kernel_tuner as tuner
        from kernel_tuner.runners.sequential import SequentialRunner

        seen = set()

        def run(runner, points, options):
            results = []
            for point in points:
                seen.add(key := tuple(map(str, point)))
                if space.is_near_best(space.times[key]) or len(seen) > MOST:
                    raise Found
                results.append({**dict(zip(space.names, point, strict=True)), "time": space.times[key] or 1e20})
            return results

        def is_listed(*values):
            """It is given a mapping, or the values in order."""
            point = values[0] if isinstance(values[0], dict) else dict(zip(space.names, values, strict=True))
            return tuple(str(point[name]) for name in space.names) in space.times

        random.seed(seed)
        np.random.seed(seed)
        columns = zip(space.names, zip(*space.times, strict=True), strict=True)
        params = {name: sorted(map(int, set(column))) for name, column in columns}
        SequentialRunner.run = run  # a look-up in place of compiling and timing
        with contextlib.suppress(Found), contextlib.redirect_stdout(io.StringIO()):
            tuner.tune_kernel(
                "kernel", "float kernel() { return 0; }", 1, [], params, lang="C", quiet=True, strategy=strategy,
                restrictions=is_listed,
                strategy_options={"max_fevals": MOST + 1},
            )  # fmt: skip
            return MOST + 1
        return len(seen)

    return search


def bias(space, seed):
    """Of the reported value against the winner's true one, under 3% noise."""
    noise = np.random.default_rng(seed)
    result, _ = tuned(
        space.space, lambda *point: (true := space.time(*point)) and true * noise.lognormal(0, 0.03), 96, seed
    )
    return result.summary.median / space.time(result.winner) - 1


def milliseconds_for_a_proposal(space, budget, slots):
    began = time.process_time()
    tuned(space.space, space.time, budget, slots=slots)
    return (time.process_time() - began) / budget * 1000


def measure():
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    paths = sorted(Path(os.environ["CLUSTERBENCH_TEST_DATA"], "spaces").glob("*.csv"))
    spaces = {path.stem: RecordedSpace(path) for path in paths if path.stem != FLAT}

    def evaluations(name, search, seeds):
        medians = {title: median(search(space, seed) for seed in range(seeds)) for title, space in spaces.items()}
        print(f"{name}: {medians}", file=sys.stderr)
        return geometric_mean(medians.values())

    ours = evaluations("ours", RecordedSpace.evaluations, SEEDS)
    print(f"bias: {mean(bias(space, seed) for space in spaces.values() for seed in range(20)):+.2%}", file=sys.stderr)
    for budget, slots in (300, 16), (300, 1), (2000, 16):
        cost = mean(milliseconds_for_a_proposal(space, budget, slots) for space in spaces.values())
        print(f"a budget of {budget}, {slots} at a time: {cost:.1f} ms of CPU for a proposal", file=sys.stderr)
    peers = {
        "random search": (random_search, SEEDS),
        "Optuna's TPE": (optuna_tpe, PEER_SEEDS),
        "Kernel Tuner's genetic_algorithm": (kernel_tuner("genetic_algorithm"), PEER_SEEDS),
    }
    for name, (search, seeds) in peers.items():
        yield Ratio("To within 5% of the optimum", name, ours, evaluations(name, search, seeds), "evaluations", 1)
