"""How often the interval of a real `service` misses the median over its processes, with restarts and without.

Each process draws a level around the true median of 100, and its answers scatter a little around that level.
"""

import csv
import tempfile
from pathlib import Path

from costs import CLUSTERBENCH, check, cost
from ratios import Ratio

TRIALS = 100
SERVER = """
import random, socket, sys
level = 100 * random.lognormvariate(0, 0.03)
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    while True:
        with server.accept()[0] as client:
            client.send(b"%f" % (level * random.lognormvariate(0, 0.005)))
"""
# The server ignores its last argument, which gives each trial a service of its own.
CONFIG = """
files: [server.py]
service: {command: "python3 -S server.py $CLUSTERBENCH_PORT {{ trial }}", restart: %s}
command: cat </dev/tcp/127.0.0.1/$CLUSTERBENCH_PORT
params: {trial: {from: 1, to: %d}}
metrics: {latency: '(.+)'}
repeats: %s
slots: 2
"""


def percent_missed(restart: str, repeats: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "server.py").write_text(SERVER)
        Path(name, "c.yaml").write_text(CONFIG % (restart, TRIALS, repeats))
        cost(CLUSTERBENCH, "deploy", "c.yaml", "run", "--cluster-backend=local", cwd=Path(name))
        with Path(name, "run/Results/Final/summary.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["metric"] == "latency"]
    check(len(rows) == TRIALS, f"{len(rows)} intervals of {TRIALS}")
    return 100 * sum(not float(row["low"]) <= 100 <= float(row["high"]) for row in rows) / TRIALS


def measure():
    for repeats in ("10", "{max: 20}"):
        missed = (percent_missed(restart, repeats) for restart in ("repeat", "never"))
        yield Ratio(f"intervals that miss, `repeats: {repeats}`", "`restart: never`", *missed, "%", 1, 10)
