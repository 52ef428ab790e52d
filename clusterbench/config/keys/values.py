"""The kinds of value in a config. Every scalar arrives as the text that was typed, and is converted here."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_WITH_UNIT = re.compile(rf"({_NUMBER}) *(ms|min|s|m|h|d) *")


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _scalar(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("needs a single value; if it is text that starts with { or [, put it in quotes")
    return value


def _whole(value: Any) -> int:
    if not re.fullmatch(r"\d{1,15}", _scalar(value)):
        raise ValueError(f"'{value}' is not a whole number; write one such as 3")
    return int(value)


def _positive(value: float) -> float:
    if value <= 0:
        raise ValueError("cannot be zero; give a positive value, or remove the key")
    return value


def _number(value: Any) -> float:
    if not re.fullmatch(rf"[-+]?{_NUMBER}([eE][-+]?\d{{1,2}})?", _scalar(value)):
        raise ValueError(f"'{value}' is not a number; write one such as 20, 0.5 or 1e9")
    return float(value)


def _flag(value: Any) -> bool:
    if _scalar(value).lower() not in ("true", "false"):
        raise ValueError(f"'{value}' is neither true nor false; write one of those")
    return bool(value.lower() == "true")


def parse_fraction(value: Any) -> float:
    fraction = _number(_scalar(value).removesuffix("%").strip()) / (100 if value.endswith("%") else 1)
    if not 0 <= fraction < 1:
        raise ValueError(f"'{value}' is not between 0% and 100%; write a percentage such as 2%")
    return fraction


def _seconds(value: Any, bare_unit: int = 1) -> float:
    text = _scalar(value).strip()
    if re.fullmatch(_NUMBER, text):
        return float(text) * bare_unit
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if text and not _WITH_UNIT.sub("", text):
        return sum(float(amount) * UNIT_SECONDS[unit] for amount, unit in _WITH_UNIT.findall(text))
    fault = "is ambiguous" if re.fullmatch(r"\d+[:-]\d+(:\d+)?", text) else "is not a duration"
    raise ValueError(f"'{text}' {fault}; write it as 90s, 5m, 1h30m, 1:30:00 or 2-00:00:00")


def clock_time(seconds: float) -> str:
    """As in `1-02:30:00`, the one spelling of a time limit that cannot be misread."""
    minutes, second = divmod(math.ceil(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours // 24}-{hours % 24:02d}:{minute:02d}:{second:02d}"


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"bad regex: {error}; correct it, and keep it in single quotes") from None
    return pattern


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; give a value, or remove the key")
    return text


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL, which no program can be given; to write \\0, put the text in single quotes")
    return text


def _one_line(text: str) -> str:
    if "\n" in text:
        raise ValueError("holds a line break; keep it on one line")
    return text


def folder_of(value: Any) -> Path:
    """Paths are relative to the file in which they were written."""
    return Path(value.origin.folder if hasattr(value, "origin") else "").absolute()


def path_of(value: Any) -> Path:
    return folder_of(value) / os.path.expanduser(_filled(_scalar(value)))


def existing(value: Any) -> str:
    if not (path := path_of(value)).exists():
        raise ValueError(f"'{value}' does not exist (looked for {path}); correct the path, or create it")
    return str(path.resolve())


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _or_text(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": [*types, "string"]})  # any value may be a placeholder


AnyText = Annotated[str, BeforeValidator(_scalar), _or_text("number", "boolean")]
Text = Annotated[AnyText, AfterValidator(_without_nul)]
Filled = Annotated[Text, AfterValidator(_filled)]
Line = Annotated[Filled, AfterValidator(_one_line)]
Regex = Annotated[AnyText, AfterValidator(_filled), AfterValidator(_regex)]
Whole = Annotated[int, BeforeValidator(_whole), _or_text("integer")]
Count = Annotated[Whole, AfterValidator(_positive)]
Flag = Annotated[bool, BeforeValidator(_flag), _or_text("boolean")]
Fraction = Annotated[float, BeforeValidator(parse_fraction), _or_text("number")]
Duration = Annotated[float, BeforeValidator(_seconds), AfterValidator(_positive), _or_text("number")]
# As in Slurm, a bare number is minutes.
TimeLimit = Annotated[
    float, BeforeValidator(lambda value: _seconds(value, 60)), AfterValidator(_positive), _or_text("number")
]
ExistingPath = Annotated[str, BeforeValidator(existing)]  # absolute, once validated


def one_or_more(item: Any) -> BeforeValidator:
    """Let one item stand for a list of one."""
    return BeforeValidator(as_list, json_schema_input_type=list[item] | item)


Lines = Annotated[tuple[Line, ...], one_or_more(Line)]
Texts = Annotated[tuple[Filled, ...], one_or_more(Filled)]
ExistingPaths = Annotated[tuple[ExistingPath, ...], one_or_more(str)]


def short_for(key: str, section: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=section | Text
    )


def is_inside(name: str) -> bool:
    return not name.startswith(("/", "~")) and ".." not in Path(name).parts


def _in_working_folder(name: str) -> str:
    if not is_inside(name):
        raise ValueError(f"'{name}' is outside the working folder; give a relative path without '..'")
    return os.path.normpath(name)


WorkingFile = Annotated[Line, AfterValidator(_in_working_folder)]


def within(least: int, most: int) -> AfterValidator:
    def check(value: int) -> int:
        if not least <= value <= most:
            raise ValueError(f"{value:,} is out of range; give {least} to {most:,}")
        return value

    return AfterValidator(check)
