"""`{{ name }}` in plain text. Every other brace is left alone, and `{{ '{{' }}` gives two opening ones."""

from __future__ import annotations

import re
from collections.abc import Mapping

OPENING = "'{{'"
PLACEHOLDER = re.compile(r"\{\{ *(?P<name>'\{\{'|[^{}\n]*?) *(?:\| *(?P<filter>\w+) *)?\}\}")


def fill(text: str, values: Mapping[str, str]) -> str:
    """`values` are by what stands in the braces. That may be an expression, which the deploy has worked out."""
    return PLACEHOLDER.sub(
        lambda match: "{{" if match["name"] == OPENING else values.get(match["name"], match[0]), text
    )
