"""What may stand in `{{ }}`: parameters, `vars`, and expressions over both."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from clusterbench.config.expressions.language import Columns, RowFunction, expression
from clusterbench.config.expressions.operands import operand, spelled
from clusterbench.config.keys.names import name_problem
from clusterbench.config.yaml.tree import Keys, Scalar, Tree, scalars
from clusterbench.errors import suggestion
from clusterbench.node.format.placeholders import OPENING, PLACEHOLDER, fill

NAME = re.compile(r"[^\W\d][\w-]*")


def braces(tree: Tree | str | None) -> list[str]:
    """What stands in each pair of double braces, be it a placeholder or not."""
    texts = [tree] if isinstance(tree, str) else scalars(tree) if tree else ()
    return list(dict.fromkeys(match["name"] for text in texts for match in PLACEHOLDER.finditer(text)))


@lru_cache(maxsize=4096)
def names_in(content: str) -> tuple[str, ...]:
    """The names that the text would use if it were a placeholder or a constraint."""
    own = (content,) if NAME.fullmatch(content) else ()
    try:
        nodes = ast.walk(ast.parse(f"({content[:5000]})", mode="eval"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return own
    return tuple(dict.fromkeys([*own, *(node.id for node in nodes if isinstance(node, ast.Name))]))


def has_named_placeholder(tree: Tree | None) -> bool:
    return any(map(NAME.fullmatch, braces(tree)))


class Variables:
    """A benchmark's parameters and `vars`."""

    def __init__(self, parameters: Collection[str], definitions: Tree | None, problems: list[str]) -> None:
        self.parameters, self._texts = tuple(parameters), dict[str, Scalar]()
        for name, text in definitions.items() if isinstance(definitions, Keys) else ():
            fault = f"'{name}' is a parameter too; rename one" if name in parameters else name_problem(name, "variable")
            if fault:
                problems.append(f"{text.origin}: {fault}")
            elif isinstance(text, Scalar):
                self._texts[name] = text
        self.names = (*parameters, *self._texts)
        self._inputs: dict[str, tuple[str, ...]] = {name: (name,) for name in parameters}
        self._values: dict[tuple[str, ...], str] = {}
        for text in self._texts.values():
            problems += [f"{text.origin}: {fault}" for _, fault in self.faults(text)]
        try:
            uses = {
                name: [used for each in self.placeholders(text) for used in self._uses(each)]
                for name, text in self._texts.items()
            }
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            circle = error.args[1]
            problems.append(f"{self._texts[circle[0]].origin}: vars go in a circle ({', '.join(circle)}); break it")
            self._texts = dict.fromkeys(self._texts, Scalar("1"))  # so that the other problems can still be found
        self.derived = tuple(name for name in self._texts if self.inputs(name))  # the vars that depend on a parameter
        self.constant = tuple(name for name in self._texts if name not in self.derived)

    def placeholders(self, tree: Tree | str | None) -> list[str]:
        """Braces that name no parameter and no `vars` entry are not among them."""
        return [content for content in braces(tree) if self._uses(content)]

    def faults(self, text: str) -> Iterator[tuple[int, str]]:
        """Of the text's placeholders, each with the number of lines before it."""
        for match in PLACEHOLDER.finditer(text):
            content, lines = match["name"], text.count("\n", 0, match.start())
            starts_with_name = (first := NAME.match(content)) and first[0] in self.names
            if content == OPENING or not (self._uses(content) or starts_with_name or NAME.fullmatch(content)):
                continue
            if content not in self.names and (fault := self.expression_fault(content)):
                yield lines, fault
            elif match["filter"] not in (None, "raw"):
                yield lines, f"unknown filter '{match['filter']}'; the only one is raw"

    def left_as_typed(self, text: str) -> Iterator[str]:
        """Warns of braces that look like a sum, but stay text because they name nothing that is known."""
        for content in braces(text):
            with suppress(ValueError):
                if re.search("[-+*/%]", content) and not self._uses(content) and expression(content):
                    yield f"'{{{{ {content} }}}}' names no parameter and nothing in vars, so it stays as typed"

    def expression_fault(self, text: str, kind: str = "placeholder") -> str | None:
        try:
            names = [text] if NAME.fullmatch(text) and not self._uses(text) else expression(text).names
        except ValueError as error:
            return str(error)
        for name in (name for name in names if name not in self.names):
            return (
                f"unknown {kind} '{name}'; {suggestion(name, self.names) if self.names else 'define it under params'}"
            )
        return None

    def inputs(self, *contents: str) -> tuple[str, ...]:
        """The parameters on which these names or expressions depend."""
        for content in contents:
            if content not in self._inputs:
                parts = self.placeholders(self._texts[content]) if content in self._texts else self._uses(content)
                self._inputs[content] = self.inputs(*parts)
        return tuple(dict.fromkeys(name for content in contents for name in self._inputs[content]))

    def value(self, content: str, point: Mapping[str, str]) -> str:
        """Of a name or an expression, worked out once for each distinct input. Raises ValueError with the cause."""
        if content in point:
            return point[content]
        key = content, *[point[name] for name in self._inputs.get(content) or self.inputs(content)]
        if key not in self._values:
            if content in self._texts:
                text = fill(self._texts[content], self.values(self.placeholders(self._texts[content]), point))
                if len(text) > 1 << 20:
                    raise ValueError(f"the variable {content} grows past a million characters; shorten it")
            else:
                text = spelled(expression(content).value(self.values(expression(content).names, point)))
                if "\0" in text:
                    raise ValueError("gives a NUL, which no program can be given (to write \\0, double the backslash)")
            self._values[key] = text
        return self._values[key]

    def values(self, contents: Collection[str], point: Mapping[str, str]) -> dict[str, str]:
        return {content: self.value(content, point) for content in contents}

    def compiled(self, name: str, columns: Columns) -> RowFunction:
        """A `vars` entry as an operand, for a constraint. The usual kinds are spared the way through text."""
        if name in self.constant:
            constant = operand(self.value(name, {}))
            return lambda row: constant
        sole = PLACEHOLDER.fullmatch(self._texts[name])
        if sole and sole["name"] not in self.names and set(self._uses(sole["name"])).isdisjoint(self.derived):
            function = expression(sole["name"]).compiled(columns, self.compiled)
            return lambda row: value if type(value := function(row)) is int else operand(spelled(value))
        places = {each: columns.index(each) for each in self.inputs(name)}
        return lambda row: operand(self.value(name, {each: str(row[place]) for each, place in places.items()}))

    def _uses(self, content: str) -> list[str]:
        return [content] if content in self.names else [name for name in names_in(content) if name in self.names]
