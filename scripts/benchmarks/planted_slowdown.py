"""How often `--profile` names the right function first, in zlib's enough.c with a slowdown planted in one."""

import re
import sys
import tempfile
from pathlib import Path

from ratios import Ratio

import clusterbench

TRIALS = 20
SOURCE = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
# By function: the turns of a loop at its start. Each makes the whole program take 15% to 50% longer.
TURNS = {"count": 22, "been_here": 9, "examine": 10, "enough": 10_000_000}
CONFIG = {
    "build": "cc -O2 -fno-inline -o enough {{ source }}.c",
    "command": "for run in $(seq 10); do ./enough 80 9 15; done",
    "params": {"source": ["base", "new"]},
    "metrics": {"cpu_seconds": {"better": "lower"}},
    "compare": {"source": "base"},
}


def trial(folder, function):
    text = SOURCE.read_text()
    loop = f"for (volatile long turn = 0; turn < {TURNS[function]}; turn++);"
    (folder / "base.c").write_text(text)
    (folder / "new.c").write_text(re.sub(rf"(?m)^local .* {function}\(.*\) {{$", rf"\g<0> {loop}", text))
    config = clusterbench.load_config(CONFIG | {"files": [f"{folder}/base.c", f"{folder}/new.c"]})
    clusterbench.deploy(config, folder / "run", backend="local", profile=True)
    clusterbench.run(folder / "run")
    results = clusterbench.results(folder / "run")
    print(f"{function}: {results.findings.verdict}", file=sys.stderr)
    rows = (results.folder / "profile.csv").read_text().splitlines() if "profile.csv" in results.files else ["", ""]
    return f",{function}," in rows[1] and f"changed most in {function} (" in results.findings.verdict


def measure():
    wrong = 0
    for number in range(TRIALS):
        with tempfile.TemporaryDirectory() as folder:
            wrong += not trial(Path(folder), list(TURNS)[number % len(TURNS)])
    yield Ratio(f"The planted function is not named first, of {TRIALS}", "", wrong, 0, "trials", 1, most=1)
