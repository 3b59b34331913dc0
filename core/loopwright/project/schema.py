"""The JSON Schema of a project file, from the same models that check one."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from loopwright.diagram.block import catalogue
from loopwright.diagram.parameters import Settings
from loopwright.project.project import Project

_FOR_THE_INSPECTOR = ("slider", "log", "unit", "path", "title")


def project_schema() -> dict[str, Any]:
    kinds = dict(sorted(catalogue().items()))
    models: list[type[Settings]] = [Project, *kinds.values()]
    references, whole = models_json_schema([(model, "validation") for model in models])
    definitions = whole["$defs"]
    for definition in definitions.values():
        for field in definition.get("properties", {}).values():
            for key in _FOR_THE_INSPECTOR:
                field.pop(key, None)
    # Which parameters a block takes follows from its type.
    node = definitions["Node"]
    node["properties"] |= {"type": {"enum": list(kinds)}, "params": {"type": "object"}}
    node["allOf"] = [
        {
            "if": {"properties": {"type": {"const": kind}}},
            "then": {"properties": {"params": references[block, "validation"]}},
        }
        for kind, block in kinds.items()
    ]
    del definitions["Block"]
    project = definitions.pop("Project") | {"title": "Loopwright project", "required": ["format"]}
    project.pop("description")
    return {"$schema": GenerateJsonSchema.schema_dialect, **project, "$defs": definitions}
