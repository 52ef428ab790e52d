"""YAML syntax, and the limits that keep a hostile or mistaken file from exhausting the machine."""

import re

import yaml

from clusterbench.errors import UsageError

MAX_DEPTH = 50
MAX_VALUES = 1_000_000  # Counted with aliases expanded. Long text counts one for every 64 characters.
Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def compose_text(text: str, label: str) -> yaml.Node | None:
    try:
        _check_limits(text, label)
        node: yaml.Node | None = yaml.compose(text, Loader)
    except yaml.MarkedYAMLError as error:
        raise UsageError(_explain(error, text.split("\n"), label)) from None
    return node


def _check_limits(text: str, label: str) -> None:
    """Count on the parser's events, since PyYAML has no limits, and building too deep a document crashes it."""
    values = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # For each anchor: how many values and levels it holds.
    opened: list[tuple[str | None, int]] = []  # For each open collection: its anchor, and the values before it.
    heights = [0]  # For each open collection: how many levels its deepest child has.
    for event in yaml.parse(text, Loader):
        fault, height = "", 0
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1 + len(event.value) // 64, 0
            values += anchored[event.anchor][0]
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (0, 0))
            values += size
            if any(anchor == event.anchor for anchor, _ in opened):
                fault = f"the alias *{event.anchor} stands inside its own anchor; remove it"
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            heights.append(0)
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            height = heights.pop() + 1
            anchored[anchor] = values - before, height
        heights[-1] = max(heights[-1], height)
        if len(opened) + height > MAX_DEPTH:
            fault = f"is nested deeper than the limit of {MAX_DEPTH} levels; flatten it"
        if values > MAX_VALUES:
            fault = f"expands past the limit of {MAX_VALUES:,} values; use fewer aliases, or put cases in a CSV file"
        if fault and event.start_mark:
            raise UsageError(f"{label}:{event.start_mark.line + 1}: {fault}")


def _explain(error: yaml.MarkedYAMLError, lines: list[str], label: str) -> str:
    mark = error.problem_mark or error.context_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line, problem = lines[number], " ".join(filter(None, [error.problem, error.context]))
    if re.match(r" *\t", line):
        remedy = "indent with spaces, not tabs"
    elif "mapping values" in problem and (key := re.match(r"""[ -]*([\w-]+): +[^'"{].*:( |$)""", line)):
        remedy = f"YAML takes the ': ' in this value for a key's; write `{key[1]}: |`, and the text on the next line"
    elif "{{" in line and not re.search(r"""['"].*\{\{""", line):
        remedy = "put a value that starts with {{, or has one inside [ ] or { }, in quotes"
    elif "escape" in problem:
        remedy = "put text with backslashes in single quotes"
    elif "mapping values" in problem:
        remedy = "check the indentation; put text that holds ': ' in quotes, or in a block under `key: |`"
    elif "single document" in problem:
        remedy = "remove the second '---'"
    else:
        start = f" from line {error.context_mark.line + 1} on" if error.context_mark else ""
        remedy = f"check the indentation, brackets and quotes{start}"
    return f"{label}:{number + 1}: invalid YAML: {problem}; {remedy}"
