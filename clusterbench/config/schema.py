"""A JSON Schema of the config, for editors."""

from typing import Any

from pydantic import create_model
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
