"""Numbers as benchmarks print them."""

import math
import re

PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?", re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)
ONE_COMMA = re.compile(r"[-+]?\d{1,3},\d{3}")


def parse_number(text: str) -> float:
    """Raises ValueError with the reason."""
    bare = text.strip().rstrip(",;").replace("\u2212", "-")
    bare = bare.removesuffix(".") if bare.count(".") > 1 else bare  # the end of a sentence
    if GROUPED.fullmatch(bare):
        bare = bare.replace(",", "")
    if PLAIN.fullmatch(bare) and math.isfinite(number := float(bare.lower().replace("d", "e"))):
        return number
    if PLAIN.fullmatch(bare) or re.match(r"[-+]?(nan|inf)", bare, re.IGNORECASE):
        raise ValueError(f"'{text[:40]}' is not a finite number")
    if re.fullmatch(r"[-+]?[\d.]+,\d+", bare):
        raise ValueError(f"'{text[:40]}' may have a decimal comma; run the command with LC_ALL=C in `env`")
    raise ValueError(f"'{text[:40]}' is not a number")


def doubt(text: str, following: str) -> str | None:
    """What may be wrong with reading `text` as a number, given the output that follows it."""
    if ONE_COMMA.fullmatch(text):
        return "a comma was read as a thousands separator; if it is a decimal comma, set LC_ALL=C in `env`"
    if text[-1:].isdigit() and re.match(r"[eEdD][-+]?\d|\.\d|\d|,\d{3}(?!\d)", following):
        return r"the regex stops in the middle of a number; capture it with (\S+)"
    return None
