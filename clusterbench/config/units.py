"""Units as benchmarks spell them, and converting between them."""

import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple

PREFIXES = {
    **{letter: 1000**power for power, letter in enumerate("kMGTPE", 1)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)},
    "K": 1000,
    "ki": 1024,
}
SECONDS = {
    "ps|psecs?|picoseconds?": Fraction(1, 10**12),
    "ns|nsecs?|nanosec(ond)?s?": Fraction(1, 10**9),
    "[uµμ]s|[uµμ]secs?|microsec(ond)?s?": Fraction(1, 10**6),
    "ms|msecs?|millis|millisec(ond)?s?": Fraction(1, 10**3),
    "s|secs?|seconds?": Fraction(1),
    "mins?|minutes?": Fraction(60),
    "h|hrs?|hours?": Fraction(3600),
    "days?": Fraction(86400),
}
# What may follow a prefix: its kind, and its size in that kind's base unit.
BASES = {
    "B|(?i:bytes?)": ("size", Fraction(1)),
    "(?i:bits?)": ("size", Fraction(1, 8)),
    "Bps": ("size/time", Fraction(1)),
    "bps": ("size/time", Fraction(1, 8)),
    "(?i:flop)": ("flop", Fraction(1)),
    "(?i:flops)": ("flop/time", Fraction(1)),
    "(?i:iops|pps|qps|tps|fps|ups|lups|teps)|OPS": ("count/time", Fraction(1)),
    "Hz": ("frequency", Fraction(1)),
    "W": ("power", Fraction(1)),
    "J": ("energy", Fraction(1)),
}
# Before `/s` these may have a prefix. Any other word there counts things too, but its first letter is no prefix.
COUNTED = r"(?i:ops?|it|iters?|items?|samples?|tok(en)?s?|req(uest)?s?|msgs?|messages?|cells?|lup|up|rows?|events?|)"
_PREFIX = "|".join(PREFIXES)


class Unit(NamedTuple):
    kind: str  # units of one kind convert into each other
    size: Fraction  # in seconds, bytes, or their like


@cache
def unit_named(spelling: str) -> Unit | None:
    """None for a word that is no known unit."""
    top, slash, bottom = re.sub(r" */ *| per ", "/", spelling.strip()).partition("/")
    if not slash:
        return _simple(top)
    if not re.fullmatch(r"[^\W\d]+", bottom):
        return None
    if not (period := _time(bottom)):
        return _simple(top)  # in `ns/iter`, the iteration is what was measured
    rated = _simple(
        re.sub("(?i)(flop)s$", r"\1", re.sub(r"(?<=[kKMGT])b$", "bit", re.sub("(?<=[MGT])F$", "FLOP", top)))
    )
    if not rated and (counted := re.fullmatch(rf"({_PREFIX})?{COUNTED}|[^\W\d]+", top)):
        rated = Unit("count", Fraction(PREFIXES.get(counted[1], 1)))
    return rated and Unit(f"{rated.kind}/time", rated.size / period.size)


def _time(spelling: str) -> Unit | None:
    word = spelling.lower() if len(spelling) > 2 else spelling  # `Sec` is a second, but `Ms` no millisecond
    return next((Unit("time", size) for pattern, size in SECONDS.items() if re.fullmatch(pattern, word)), None)


def _simple(spelling: str) -> Unit | None:
    if spelling in ("%", "percent"):
        return Unit("percentage", Fraction(1))
    if short := re.fullmatch(r"([MGTP])F|([mgtp])flops", spelling):
        spelling = f"{(short[1] or short[2]).upper()}FLOPS"
    for pattern, (kind, size) in BASES.items():
        if match := re.fullmatch(f"({_PREFIX})?(?:{pattern})", spelling):
            return Unit(kind, size * PREFIXES.get(match[1], 1))
    if spelling in ("mW", "mJ"):
        return Unit(BASES[spelling[1]][0], Fraction(1, 1000))
    return _time(spelling)


def kind_of(spelling: str) -> str:
    """Values can be compared only if this is equal. A unit that is not known is a kind of its own."""
    return unit.kind if (unit := unit_named(spelling)) else spelling


def scaled(number: float, factor: Fraction | int) -> float:
    """Exact in decimal, so that 1.054 s is 1054 ms and not a hair less."""
    return number if factor == 1 else float(Fraction(repr(number)) * factor)


def convert(number: float, source: str, target: str) -> float:
    """Raises ValueError if the two are of different kinds."""
    if source == target:
        return number
    old, new = unit_named(source), unit_named(target)
    if not old or not new or old.kind != new.kind:
        raise ValueError(f"{source or 'a bare number'} cannot be converted to {target or 'a bare number'}")
    return scaled(number, old.size / new.size)
