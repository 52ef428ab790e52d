"""Placeholders in shell text: a value arrives literally, as one word, whatever quotes stand around it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import lru_cache

from clusterbench.node.format.placeholders import OPENING, PLACEHOLDER

PLAIN = re.compile(r"[A-Za-z0-9_.,:/=+@%-]+")
HERE_DOCUMENT = re.compile(r"""<<-? *(['"\\]?)([\w.-]+)['"]?""")
COMMAND_START = re.compile(r"(?:\A|(?<!\\)\n|;|\||&&)[ \t]*\Z")
# How to name a variable in each context. A quoted here-document expands nothing, so it takes the value itself.
REFERENCES = {"bare": '"${%s}"', "'": "'\"${%s}\"'", "$'": "'\"${%s}\"$'", '"': "${%s}"}


def fill_shell(text: str, parameters: Mapping[str, str]) -> str:
    """A value that is not plain goes through a variable, so that no mistake about quotes could ever run it."""
    assignments: list[str] = []
    pieces, end = [], 0
    for match, context, touches_syntax in _placeholders(text, tuple(parameters)):
        value = parameters.get(match["name"], "{{")
        is_safe = PLAIN.fullmatch(value) and not touches_syntax
        if match["name"] != OPENING and not (is_safe or match["filter"] or context == "literal"):
            variable = f"_parameter{len(assignments)}"
            assignments.append(f"{variable}={shlex.quote(value)}; ")
            value = REFERENCES[context] % variable
        pieces += [text[end : match.start()], value]
        end = match.end()
    return "".join([*assignments, *pieces, text[end:]])


@lru_cache
def _placeholders(text: str, names: tuple[str, ...]) -> list[tuple[re.Match[str], str, bool]]:
    """Each placeholder, the quoting around it, and whether a plain value would merge with the syntax beside it."""
    known = {*names, OPENING}
    contexts = list(
        _contexts(PLACEHOLDER.sub(lambda match: "x" * len(match[0]) if match["name"] in known else match[0], text))
    )
    return [
        (
            match,
            contexts[match.start()],
            # `$a{{ n }}` must not name another variable, nor `{{ n }}>file` redirect descriptor n.
            bool(re.search(r"\$\w+$", text[: match.start()])) or text.startswith(("<", ">"), match.end()),
        )
        for match in PLACEHOLDER.finditer(text)
        if match["name"] in known
    ]


def _contexts(text: str) -> Iterator[str]:
    """The quoting in force at each character: a key of REFERENCES, or "literal" in a quoted here-document."""
    stack = ["("]  # The quotes, brackets and here-documents that are open. The script itself counts as a bracket.
    documents: list[tuple[str, str]] = []  # The quote and delimiter of each here-document that has not yet ended.
    position = 0
    while position < len(text):
        inside, rest, length = stack[-1], text[position:], 1
        context = {"(": "bare", "`": "bare", "((": '"', "<<": '"'}.get(inside, inside)
        closer = {"(": ")", "((": "))"}.get(inside, inside)
        if rest[0] == "\\" and inside != "'":
            length = 2
        elif inside in ("'", "$'"):
            if rest[0] == "'":
                stack.pop()
        elif rest[0] == "\n" and documents and (inside == "<<" or context == "bare"):
            quote, delimiter = documents[0]
            ending = re.search(rf"\n\t*{re.escape(delimiter)}$", rest, re.MULTILINE)
            if quote or (ending and ending.start() == 0):
                context, length = "literal", ending.end() if ending else len(rest)
                documents.pop(0)
                if inside == "<<":
                    stack.pop()
            elif inside != "<<":
                stack.append("<<")
        elif len(stack) > 1 and inside != "<<" and rest.startswith(closer):
            stack.pop()
            length = len(closer)
        elif opener := re.match(r"""\$?\(\(?|\$?'|["`]""" if context == "bare" else r"\$\(\(?|`", rest):
            stack.append(opener[0] if opener[0] == "$'" else opener[0].lstrip("$"))
            length = opener.end()
        elif inside == "((" and rest[0] == "(":
            stack.append("(")
        elif context == "bare" and rest.startswith("<<<"):
            length = 3
        elif context == "bare" and (document := HERE_DOCUMENT.match(rest)):
            documents.append((document[1], document[2]))
            length = document.end()
        elif context == "bare" and rest[0] == "#" and text[position - 1 : position] in " \t\n;":
            length = len(rest.partition("\n")[0])
        yield from [context] * length
        position += length


def whole_commands(text: str, parameters: Mapping[str, str]) -> Iterator[str]:
    """The placeholders that stand where a program's name does, and hold arguments too, which would be part of it."""
    for match, context, _ in _placeholders(text, tuple(parameters)):
        value, is_first_word = parameters.get(match["name"], "").strip(), COMMAND_START.search(text[: match.start()])
        has_arguments = re.search(r"\s[-<>|]", value) or ("/" not in value and " " in value)
        if context == "bare" and is_first_word and has_arguments and not match["filter"]:
            yield match["name"]
