"""The profiles that a run keeps: those of one set of points, made together. The next set replaces them."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from clusterbench.config.keys.names import NONE
from clusterbench.node.format.profiles import PROFILES
from clusterbench.run_results.model import Profile, RunResults
from clusterbench.rundir.directory import RunDirectory
from clusterbench.rundir.index import IndexedPoint

STORE = f"{PROFILES}/profiles.json"
REPORT_ROW = re.compile(r"^ *(\d+) *\t *(\d+) *\t *(.*?) *\t\[.\] (.*?) *$", re.MULTILINE)
# What a compiler adds to a function's name, and another build may not: GCC's clones, LLVM's locals and Rust's hashes.
DECORATION = re.compile(r"(\.(cold|constprop|isra|part|lto_priv|llvm|localalias)(\.\d+)?)+$|::h[0-9a-f]{16}$")
NO_SYMBOLS = " (no symbols)"


def launcher_of(results: RunResults, benchmark: str) -> str:
    """Its key `profile`; empty if it is not to be profiled."""
    launcher = str(results.keys_of(benchmark).get("profile", ""))
    return "" if launcher in NONE else launcher


def with_report(profile: Profile, text: str) -> Profile:
    """`text` is the output of the shell's `times`, and then that of `perf report`."""
    times = re.findall(r"(\d+)m(\d+)[.,](\d+)s", text)[2:4]  # the children's user and system time
    cpu_seconds = sum(60 * int(minutes) + float(f"{whole}.{decimals}") for minutes, whole, decimals in times)
    nanoseconds, samples = Counter[str](), 0
    for period, count, file, symbol in REPORT_ROW.findall(text):
        is_address = re.fullmatch(r"0x[0-9a-f]+|0{16}", symbol)
        nanoseconds[file + NO_SYMBOLS if is_address else DECORATION.sub("", symbol)] += int(period)
        samples += int(count)
    functions = {name: total / 1e9 for name, total in nanoseconds.most_common()}
    return replace(profile, functions=functions, samples=samples, cpu_seconds=cpu_seconds)


def stored_profiles(directory: RunDirectory) -> dict[str, Profile]:
    """By the point's id. A damaged file counts as none, since they can be made again."""
    try:
        return {point: Profile(**each) for point, each in json.loads(directory.read([STORE])[STORE]).items()}
    except (KeyError, ValueError, TypeError, AttributeError):
        return {}


def store_profiles(directory: RunDirectory, profiles: Mapping[str, Profile]) -> None:
    directory.write({STORE: json.dumps({point: asdict(each) for point, each in profiles.items()}).encode()})


def current_profiles(directory: RunDirectory, points: Sequence[IndexedPoint]) -> list[Profile]:
    """None once one of their points has left the plan, as after an edit."""
    profiles = stored_profiles(directory)
    return list(profiles.values()) if profiles and profiles.keys() <= {point.id for point in points} else []
