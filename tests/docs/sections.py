"""The manual's code blocks, by the section in which they stand."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.lab import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    language: str
    text: str


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def sections():
    """By names such as `config#which-points`, or `config` for the page's top. A third-level heading starts none."""
    found = {}
    for page in PAGES:
        name, tokens = page.stem, MarkdownIt().parse(page.read_text())
        for position, token in enumerate(tokens):
            if (token.type, token.tag) == ("heading_open", "h2"):
                name = f"{page.stem}#{anchor(tokens[position + 1].content)}"
            elif token.type in ("fence", "code_block") and token.info != "text":
                found.setdefault(name, []).append(Block(token.info, token.content))
    return found


SECTIONS = sections()
