"""Numbers, counts and node lists as people read them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from clusterbench.node.format.hostlist import ranges


def number(value: float | None) -> str:
    """Four significant digits, and every digit before the point."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{value:.4g}"


def node_hours(hours: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{Decimal(f'{hours:.3g}'):,f}"


def quantity(value: float | None, unit: str) -> str:
    return f"{number(value)} {unit}".strip()


def percent(change: float | None) -> str:
    return "" if change is None else f"{change:+,.1%}".replace("-0.0%", "+0.0%")


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h {minutes % 60} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(items: Sequence[str], limit: int = 3) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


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
