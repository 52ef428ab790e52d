"""`{{ name }}` in plain text. Every other brace is left alone, and `{{ '{{' }}` gives two opening ones."""

from __future__ import annotations

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{\{ *(?:'\{\{'|(?P<name>[^\W\d][\w-]*) *(?:\| *(?P<filter>\w+))?) *\}\}")


def fill(text: str, parameters: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: parameters[match["name"]] if match["name"] else "{{", text)
