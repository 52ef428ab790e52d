"""`clusterbench time` beside hyperfine: how soon each answers, and how often it claims a difference.

hyperfine always names a faster command. Here it claims a difference if its ratio less its ± is above 1.
"""

import contextlib
import os
import random
import re
import subprocess
import sys
import threading
import time
from statistics import mean, median

from ratios import Ratio

TRIALS = int(os.environ.get("TRIALS", 40))
WORK = "awk 'BEGIN {{ for (i = 0; i < {}; i++) sum += i }}'"
LOOPS = 2_000_000  # about 0.1 s


def ours(*commands):
    """The seconds that it takes, and whether it claims a difference."""
    seconds, output = timed(sys.executable, "-m", "clusterbench", "time", *commands)
    return seconds, " takes " in output


def hyperfine(*commands):
    seconds, output = timed("hyperfine", "--style=basic", *commands)
    ratio = re.search(r"([\d.]+) ± +([\d.]+) times faster", output)
    return seconds, bool(ratio) and float(ratio[1]) - float(ratio[2]) > 1


def timed(*argv):
    began = time.monotonic()
    output = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    return time.monotonic() - began, output


@contextlib.contextmanager
def passing_load():
    """All cores are busy for a few seconds, and then free for a few."""
    ended, generator = threading.Event(), random.Random(1)

    def come_and_go():
        while not ended.wait(generator.uniform(1, 5)):
            hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
            ended.wait(generator.uniform(1, 5))
            for hog in hogs:
                hog.kill()
                hog.wait()

    (thread := threading.Thread(target=come_and_go)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def both(trials, *commands):
    """For each tool in turn, its answers."""
    return zip(*((ours(*commands), hyperfine(*commands)) for _ in range(trials)), strict=True)


def measure():
    for commands in (["sleep 0.1", "sleep 0.3"], ["sleep 0.1"], ["sleep 0.3"]):
        waits = (median(seconds for seconds, _ in own) for own in both(3, *commands))
        yield Ratio(f"an answer on {' and '.join(commands)}", "hyperfine", *waits, "s", 1)
    work, slower = WORK.format(LOOPS), WORK.format(LOOPS * 11 // 10)
    misses = (100 * mean(not claims for _, claims in own) for own in both(TRIALS, work, slower))
    yield Ratio("a difference of 10% missed, on a quiet machine", "hyperfine", *misses, "%", 1, 10)
    with passing_load():
        claims = [100 * mean(claims for _, claims in own) for own in both(TRIALS, work, work)]
    yield Ratio("a difference claimed between equal commands, under a passing load", "hyperfine", *claims, "%", 1, 5)
