"""Numbers, counts, node lists and foreign text as people read them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from clusterbench.errors import some as some
from clusterbench.node.format.hostlist import ranges

TIMES = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
DECIMAL = ("", "k", "M", "G", "T", "P", "E")
BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
PREFIXED = re.compile(r"(?P<prefix>[kKMGTPE]i?|)(?P<base>(B|bit|(?i:flop))(/s|/sec)?|b/s|[bB]ps|(?i:flops)|Hz|W|J)")
FULL_HASH = re.compile(r"\b([0-9a-f]{12})(?:[0-9a-f]{28}|[0-9a-f]{52})\b")
# Controls, lone surrogates, and the marks that reorder or break a line.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def number(value: float | None, digits: int = 4) -> str:
    """That many significant digits, and every digit before the point."""
    if value is None:
        return ""
    text = f"{value:,.{digits}g}"
    return f"{value:,.0f}" if "e+" in text and abs(value) < 1e12 else text


def between(low: str, high: str) -> str:
    return f"{low} to {high}" if low and high else ""


def node_hours(hours: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{Decimal(f'{hours:.3g}'):,f}"


def readable_unit(value: float, unit: str) -> tuple[float, str]:
    """A unit in which the value is easy to read, and what to divide it by. The given one stays if it will do."""
    size = abs(value)
    if size == 0 or 0.01 <= size < 10_000:
        return 1, unit
    if unit in TIMES:
        units = {name: seconds / TIMES[unit] for name, seconds in TIMES.items()}
    elif found := PREFIXED.fullmatch(unit):
        prefix, base = found["prefix"], found["base"]
        step, prefixes = (1024, BINARY) if prefix.endswith("i") else (1000, DECIMAL)
        own = [each.lower() for each in prefixes].index(prefix.lower())
        units = {f"{each}{base}": step ** (power - own) for power, each in enumerate(prefixes)}
    else:
        return 1, unit
    fitting = [name for name, divisor in units.items() if size / divisor >= 0.9995]
    chosen = fitting[-1] if fitting else next(iter(units))
    return units[chosen], chosen


def quantities(values: Sequence[float], unit: str) -> tuple[list[str], str]:
    """Values that are read together: in one readable unit, and with enough digits to tell them apart."""
    divisor, unit = readable_unit(max(values, key=abs), unit)
    scaled = [value / divisor for value in values]
    for digits in range(4 if divisor == 1 else 3, 18):
        texts = [number(value, digits) if divisor == 1 else _padded(value, digits) for value in scaled]
        if len(set(texts)) == len(set(scaled)):
            break
    return texts, unit


def _padded(value: float, digits: int) -> str:
    """With its trailing zeros, since 2.00 GB/s is not exactly 2."""
    return f"{value:#.{digits}g}".removesuffix(".") if 0 < abs(value) < 999.5 else number(value, digits)


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    [text], unit = quantities([value], unit)
    return f"{text} {unit}".strip()


def stretch(low: float | None, high: float | None, unit: str) -> str:
    """As in `1.9 to 2.3 GB/s`."""
    if low is None or high is None:
        return ""
    if abs(high) > 1000 * abs(low) > 0:
        return f"{quantity(low, unit)} to {quantity(high, unit)}"
    ends, unit = quantities([low, high], unit)
    return f"{' to '.join(ends)} {unit}".strip()


def percent(change: float | None) -> str:
    return "" if change is None else f"{change:+,.1%}".replace("-0.0%", "+0.0%")


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h {minutes % 60} min"


def printable(text: str, limit: int | None = None) -> str:
    """One line in which every control character is spelled out."""
    text = UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text if limit is None else clipped(text, limit)


def one_to_a_line(sentences: Iterable[str]) -> str:
    """A headline."""
    return "\n".join(printable(sentence, 1000) for sentence in sentences)


def printable_lines(text: str) -> str:
    """`printable`, but line ends and tabs stay."""
    return UNPRINTABLE.sub(lambda found: found[0] if found[0] in "\n\t" else printable(found[0]), text)


def short_hashes(text: str) -> str:
    return FULL_HASH.sub(r"\1", text)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def labelled(labels: Iterable[tuple[str, str]]) -> str:
    return " ".join(f"{name}={value}" for name, value in labels)


def natural(name: str) -> list[str | int]:
    """A sort key that puts node2 before node10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]{1,18})", name))]


def hostlist(nodes: Iterable[str]) -> str:
    """In the short form: node[01-03,07],login."""
    names = set(nodes)
    numbered: dict[tuple[str, int], list[str]] = defaultdict(list)
    for name in sorted(names, key=natural):
        prefix = name.rstrip("0123456789")
        digits = name[len(prefix) :]
        numbered[prefix, len(digits)].append(digits)
    return ",".join(
        prefix + (digits[0] if len(digits) == 1 else f"[{ranges(digits)}]") for (prefix, _), digits in numbered.items()
    )
