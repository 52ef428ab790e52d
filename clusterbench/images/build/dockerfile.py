"""What must be known of a Dockerfile before it is built."""

import re
from collections.abc import Iterable, Iterator

_BUILDKIT_SYNTAX = re.compile(
    r"""^RUN\s+--
      | ^(?:COPY|ADD)\s+(?:--\S+\s+)*--(?!from=|chown=)
      | ^(?:RUN|COPY|ADD)\s(?:.*\s)?\d?<<-?["']?[A-Z_]
      | ^ADD\s+(?:--\S+\s+)*(?:git@|\S+://\S+\.git(?:\#\S*)?\s)
      | ^(?:ARG\s+|FROM\s.*\$\{?)(?:TARGET|BUILD)(?:PLATFORM|OS|ARCH|VARIANT)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_PREDEFINED_ARG = re.compile(r"\w+_proxy|BUILDKIT_\w+|SOURCE_DATE_EPOCH", re.IGNORECASE)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::([-+])([^}]*))?\})")


def needs_buildkit(text: str) -> bool:
    names_a_frontend = re.match(r"(?:\s*#\s*\w+\s*=.*\n)*?\s*#\s*syntax\s*=", text, re.IGNORECASE)
    return bool(names_a_frontend) or any(_BUILDKIT_SYNTAX.match(line) for line in _instructions(text))


def unused_args(text: str, args: Iterable[str]) -> list[str]:
    """Find the arguments that no ARG declares. A builder ignores them, with at most a line in its log."""
    lines = (line.split() for line in _instructions(text))
    declared = {word.partition("=")[0] for keyword, *words in lines if keyword.upper() == "ARG" for word in words}
    return [name for name in args if name not in declared and not _PREDEFINED_ARG.fullmatch(name)]


def base_images(text: str, args: dict[str, str], platform: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield each image that the build starts from or copies from, with the platform that it is needed for."""
    values: dict[str, str] = {}
    stages: list[str] = []
    for line in _instructions(text):
        keyword, *words = line.split()
        flags = dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))
        operands = [word for word in words if not word.startswith("--")]
        keyword = keyword.upper()
        if keyword == "ARG" and not stages:
            for name, _, default in (word.partition("=") for word in words):
                values[name] = args.get(name, _expand(default, values))
            continue
        if keyword == "FROM" and operands:
            reference = operands[0]
        elif keyword == "COPY":
            reference = flags.get("from", "")
        elif keyword == "RUN" and (mount := re.search(r"--mount=\S*\bfrom=([^\s,]+)", line)):
            reference = mount[1]
        else:
            continue
        reference = _expand(reference, values)
        is_stage = reference.isdigit() or reference.lower() in (*stages, "scratch")
        if re.fullmatch(r"\w[\w./:@-]*\w", reference) and not is_stage:
            wanted = flags.get("platform", "$TARGETPLATFORM")
            yield reference, _expand(wanted, {**values, "TARGETPLATFORM": platform or ""}) or None
        if keyword == "FROM":
            stages.append(operands[2].lower() if len(operands) > 2 else "")


def _instructions(text: str) -> list[str]:
    code = "\n".join(line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#"))
    return [line.strip() for line in re.sub(r"\\[ \t]*\n", "", code).splitlines() if line.strip()]


def _expand(word: str, values: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        found = values.get(match[1] or match[2], "")
        if match[3] == "+":
            return found and _expand(match[4], values)
        return found or _expand(match[4] or "", values)

    return _VARIABLE.sub(value, word.strip("\"'"))
