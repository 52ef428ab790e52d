"""Pydantic's findings, as `file:line: what is wrong; what to do`."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from clusterbench.config.yaml.tree import Keys, locate
from clusterbench.errors import suggestion

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], keys: Keys, problems: list[str]) -> Model | None:
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        problems += [f"{locate(keys, fault['loc'])}: {_describe(model, fault)}" for fault in error.errors()]
        return None


def unknown_key(key: str, known: list[str]) -> str:
    return f"unknown key {key!r}; {suggestion(key, known)}"


def _describe(model: type[BaseModel], fault: ErrorDetails) -> str:
    path = [step for step in fault["loc"] if isinstance(step, str) and step != "[key]"]
    name = ".".join(path)
    match fault["type"]:
        case "extra_forbidden":
            for step in path[:-1]:
                if step in model.model_fields:
                    model = _section_in(model.model_fields[step].annotation) or model
            return unknown_key(path[-1], [field.rstrip("_") for field in model.model_fields])
        case "value_error":
            return f"{name}: {fault['ctx']['error']}"
        case "literal_error":
            return f"{name}: '{fault['input']}' is not allowed; write {fault['ctx']['expected']}"
        case "missing":
            return f"{name} is missing; add it"
        case "dict_type" | "model_type":
            return f"{name}: needs a mapping; write it as {{key: value}}"
        case _:
            return f"{name}: {fault['msg'].lower()}; see docs/config.md"


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if hasattr(annotation, "model_fields") and not get_args(annotation):
        return annotation  # type: ignore[no-any-return]
    return next(filter(None, map(_section_in, get_args(annotation))), None)
