"""A JSON Schema of the config, for editors."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from clusterbench.config.keys.references import References
from clusterbench.config.keys.settings import Settings
from clusterbench.config.keys.site import Site
from clusterbench.config.keys.sweep import SweepKeys


class _Plain(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def literal_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [super().literal_schema(schema), {"type": "string", "pattern": r"\{\{"}]}

    def model_schema(self, schema: Any) -> dict[str, Any]:
        described = super().model_schema(schema)
        for name, text in _docstrings(schema["cls"]).items():
            key = schema["cls"].model_fields[name].alias or name
            described["properties"][key]["description"] = text
        return described


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """The text under each field. pydantic could collect them, but would do so at every start of the command."""
    texts = {}
    for parent in reversed(model.__mro__):
        if parent.__module__.startswith("clusterbench.config.keys"):
            (definition,) = ast.parse(inspect.getsource(parent)).body
            for field, following in pairwise(definition.body):  # type: ignore[attr-defined]
                match field, following:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        texts[name] = inspect.cleandoc(text)
    return texts


def json_schema() -> dict[str, Any]:
    benchmark = create_model("Benchmark", __base__=(Settings, SweepKeys), references=(References, []))
    config = create_model(
        "clusterbench config",
        __base__=(Settings, SweepKeys, Site),
        __doc__="A clusterbench config or site file.",
        references=(References, []),
        include=(list[str] | str, []),
        benchmarks=(dict[str, benchmark], {}),  # type: ignore[valid-type]
    )
    return {"$schema": _Plain.schema_dialect, **config.model_json_schema(schema_generator=_Plain)}
