"""A number as a benchmark prints it: whole, and with its unit."""

import math
import re
from functools import cache
from typing import Literal, NamedTuple

from clusterbench.config.units import PREFIXES, kind_of, scaled, unit_named

NUMBER = re.compile(
    r"[-+\u2212]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d*)?|(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)", re.ASCII
)
# The commonest case, with nothing to interpret: digits between blanks, perhaps with a word that cannot go on.
SIMPLE = re.compile(r"(?<![^\s=])([0-9]{1,20}(?:\.[0-9]+)?)(?:$| ?([a-zA-Z/]{1,20})(?=$|, | (?!per )))", re.MULTILINE)
CLOCK = re.compile(r"(?:(?:(\d+)-)?(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)(?![\d:])")
SUM_OF_TIMES = re.compile(
    r"(?:(\d+) ?d(?:ays?)? ?)?(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+(?:\.\d+)?) ?s(?:ec)?)?(?<=[a-z])(?!\w)"
)
WORD_AFTER = re.compile(r"(?P<gap>[ \t]*[(\[]?)(?P<word>%|[^\W\d]*(?:/| per )[^\W\d]+|[^\W\d]+)(?![\w/])")
# These are also common labels, as in `max 5 min 3`.
DOUBTFUL_UNITS = ("min", "h", "B", "W", "J")
CUT_BEFORE = re.compile(r"(?:\d\.?|(?<![\w.])[\d.]+[eEdD][-+]?|(?<![\w.)-])[-\u2212.])\Z")
CUT_AFTER = re.compile(r"[eEdD][-+]?\d|\.\d|\d")
TIME_BEFORE = re.compile(r"(?<![\w.])(?:\d+:\d\d:|(?:\d+h)?0*[1-9]\d*[hm])\Z")
TIME_AFTER = re.compile(r":\d\d:\d\d")
LABEL_OR_TIME_BEFORE = re.compile(r"[1-9]\d*[:hm]\Z")
LOOKS_BACK, LOOKS_AHEAD = 30, 60  # characters around a capture; no others decide how it is read
STOPS_EARLY = r"the regex stops in the middle of a number; capture it with (\S+)"
STARTS_LATE = r"the capture starts inside a number; capture all of it, as with ' (\S+)'"


class Printed(NamedTuple):
    """Where a number stands."""

    text: str
    start: int
    end: int
    unit: str = ""  # if the rule found one somewhere else, such as in a heading or a JSON field
    is_binary: bool = False  # the program means 1024 bytes by KB, and so on
    may_be_csv: bool = False  # the regex has a comma, so one beside the number may only part two fields

    @classmethod
    def alone(cls, text: str, unit: str = "") -> "Printed":
        return cls(text, 0, len(text), unit)

    def cut_out(self) -> "Printed":
        """With just the text that is needed to read it."""
        first = max(0, self.start - LOOKS_BACK)
        text = self.text[first : self.end + LOOKS_AHEAD]
        return self._replace(text=text, start=self.start - first, end=self.end - first)


class Doubt(NamedTuple):
    """What may be wrong with a reading."""

    message: str
    cuts: Literal["number", "time"] | None = None  # what the capture is certainly only a part of


class Quantity(NamedTuple):
    number: float
    unit: str = ""  # as printed; empty for a bare number
    doubt: Doubt | None = None
    rounding: float = 0  # half of its last decimal; 0 if it has no decimal point


def read_number(printed: Printed, wanted_unit: str = "") -> Quantity:
    """`wanted_unit` is the metric's, which settles what `5m` or `4K` means. Raises ValueError with the cause."""
    simple = SIMPLE.match(printed.text, printed.start)
    if simple and printed.end in (simple.end(1), simple.end()) and not printed.unit and not printed.is_binary:
        word = simple[2]
        if not word or (unit_named(word) and word not in (*DOUBTFUL_UNITS, "day", "days")):  # a time may go on
            return Quantity(float(simple[1]), word or "", None, _half_unit(len(simple[1].partition(".")[2])))
    captured = printed.text[printed.start : printed.end].strip()
    start = printed.text.index(captured, printed.start)
    line = printed.text[start : printed.end + LOOKS_AHEAD]
    quantity, length = _duration(line, captured, wanted_unit) or _plain(line, captured, printed.unit, wanted_unit)
    if printed.is_binary:
        quantity = quantity._replace(unit=_as_binary(quantity.unit))
    if captured[length:].strip(",;.)]"):
        if re.fullmatch(r"[-+]?[\d.]+,\d+\D*", captured):
            raise ValueError(f"'{captured[:40]}' may have a decimal comma; run the command with LC_ALL=C in `env`")
        raise ValueError(f"'{captured[:40]}' is not a number, or not in a known unit")
    before = printed.text[max(0, start - LOOKS_BACK) : start]
    return quantity._replace(doubt=_cut(before, captured, line, printed.may_be_csv) or quantity.doubt)


@cache
def _half_unit(decimals: int, exponent: int = 0) -> float:
    return float(f"5e{exponent - decimals - 1}") if decimals else 0


def _rounding(number: str) -> float:
    digits = re.search(r"\.(\d+)(?:[eEdD]([-+]?\d+))?", number)
    return _half_unit(len(digits[1]), int(digits[2] or 0)) if digits else 0


def _cut(before: str, captured: str, line: str, may_be_csv: bool) -> Doubt | None:
    """Whether the capture leaves out the start of its number, or some of its thousands."""
    if captured[0].isdigit() and before[-1:].strip():
        if CUT_BEFORE.search(before):
            return Doubt(STARTS_LATE, "number")
        if TIME_BEFORE.search(before):
            return Doubt(STARTS_LATE, "time")
        if re.search(r"\d,\Z", before) and _is_grouped(before, line):
            return Doubt(STARTS_LATE, None if may_be_csv else "number")
        if LABEL_OR_TIME_BEFORE.search(before):
            return Doubt(STARTS_LATE)
    if re.match(r",\d", line[len(captured) :]) and NUMBER.fullmatch(captured) and _is_grouped(before, line):
        return Doubt(STOPS_EARLY, None if may_be_csv else "number")
    return None


def _is_grouped(before: str, line: str) -> bool:
    """Whether the digits around a capture's start are one number such as `5,649,479`, and not fields of CSV."""
    digits = before[len(before.rstrip("0123456789.,")) :] + re.split(r"[^\d.,]", line.lstrip("+-"), maxsplit=1)[0]
    return "," in digits and bool(NUMBER.fullmatch(digits.strip(".,")))


def _as_binary(unit: str) -> str:
    """`MBytes/sec` becomes `MiBytes/sec`. Bits stay decimal."""
    return re.sub(r"^[kKMGTPE](?=B\b|(?i:byte))", lambda prefix: f"{prefix[0].upper()}i", unit)


def _duration(line: str, captured: str, wanted_unit: str) -> tuple[Quantity, int] | None:
    """`1:02:03` or `2m3.5s`, and its length."""
    if clock := CLOCK.match(line):
        if ":" not in captured and kind_of(wanted_unit) != "time":
            return None
        if not clock[2] and "." not in clock[4]:
            raise ValueError(
                f"'{clock[0]}' may be hours and minutes, or minutes and seconds; capture each, for a `formula`"
            )
    match = clock or SUM_OF_TIMES.match(line)
    if not match or sum(part is not None for part in match.groups()) < 2:
        return None
    if wanted_unit and kind_of(wanted_unit) != "time" and match.end() > len(captured):
        return None
    seconds = sum(float(part or 0) * size for part, size in zip(match.groups(), (86400, 3600, 60, 1), strict=True))
    return Quantity(round(seconds, 9), "s", None, _rounding(match[0])), match.end()


def _plain(line: str, captured: str, given_unit: str, wanted_unit: str) -> tuple[Quantity, int]:
    """A number with the unit that follows it, and the length of the two."""
    match = NUMBER.match(captured)
    number = float(re.sub("[dD]", "e", match[0]).replace(",", "").replace("\u2212", "-")) if match else math.nan
    if not match or not math.isfinite(number):
        is_numeric = match or re.match(r"[-+]?(nan|inf)", captured, re.IGNORECASE)
        raise ValueError(f"'{captured[:40]}' is not a {'finite ' if is_numeric else ''}number")
    rest, doubt, rounding = line[match.end() :], None, _rounding(match[0])
    ends_whole = "." in captured and re.match(r"\d\.\d", rest)  # a second point is the next column's, which touches
    if (
        match.end() == len(captured)
        and not ends_whole
        and ((is_cut := CUT_AFTER.match(rest)) or TIME_AFTER.match(rest))
    ):
        return Quantity(number, given_unit, Doubt(STOPS_EARLY, "number" if is_cut else "time")), match.end()
    if re.fullmatch(r"[-+]?\d{1,3},\d{3}", match[0]):
        doubt = Doubt("a comma was read as a thousands separator; if it is a decimal comma, set LC_ALL=C in `env`")
    word, length = _unit_after(rest, wanted_unit)
    if given_unit and (word == given_unit or not word):
        word = given_unit
    elif given_unit.startswith("/") and kind_of(word) == "size":  # as in `Transfer/sec: 1.5MB`
        word += given_unit
    if word in PREFIXES and word != wanted_unit:
        units = word, wanted_unit, "" if given_unit == word else given_unit
        (number, word), (rounding, _) = _with_prefix(number, *units), _with_prefix(rounding, *units)
    unit = "min" if word == "m" and kind_of(wanted_unit) == "time" else word
    return Quantity(number, unit, doubt, rounding), match.end() + length


def _unit_after(rest: str, wanted_unit: str) -> tuple[str, int]:
    """The unit or prefix that `rest` begins with, and its length. A word that merely follows the number is neither."""
    if not (match := WORD_AFTER.match(rest)):
        return "", 0
    word, following = match["word"], rest[match.end() :]
    if word == wanted_unit:
        is_unit = True
    elif not match["gap"]:
        is_unit = bool(unit_named(word)) or word in PREFIXES or (word == "m" and kind_of(wanted_unit) == "time")
    elif word in DOUBTFUL_UNITS:
        is_label = re.match(rf"[ \t]*(=|:?[ \t]*[-+]?[\d.]+(?![\d.]*[ \t]*{word}\b))", following)
        is_unit = not is_label and kind_of(wanted_unit) in ("", kind_of(word))
    else:
        is_unit = bool(unit_named(word)) and not following.startswith("=")
    return (word, match.end()) if is_unit else ("", 0)


def _with_prefix(number: float, prefix: str, wanted_unit: str, given_unit: str) -> tuple[float, str]:
    """A prefix without a unit, as in `12.5k`, or in `4G` for a size."""
    if given_unit or not wanted_unit:
        return scaled(number, PREFIXES[prefix]), given_unit
    unit = unit_named(wanted_unit)
    if re.match(
        rf"{prefix}(?![a-z]{{3}})|{prefix}(?i:byte|bit|flop|op)",
        wanted_unit.replace("k", "K") if prefix == "K" else wanted_unit,
    ):
        return number, ""  # the metric's unit has this very prefix
    if unit and unit.kind.startswith("size") and "iB" in wanted_unit and len(prefix) == 1:
        prefix = f"{prefix.upper()}i"
    return scaled(number, PREFIXES[prefix] / unit.size if unit else PREFIXES[prefix]), ""
