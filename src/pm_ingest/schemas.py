"""Writes schemas/ from the code: `python -m pm_ingest.schemas schemas`."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pm_ingest.instruments.registry import instruments
from pm_ingest.store.parquet import schema_of
from pm_ingest.store.records import TABLES, Manifest


def schemas() -> dict[str, Any]:
    """By file name: JSON Schemas of recipes, profiles and manifest, and the tables' columns."""
    # A plugin's schemas are its own package's to publish.
    own = {n: each for n, each in instruments().items() if each.recipe.startswith("pm_ingest.")}
    recipes = {
        f"recipe-{n}": resolve_name(each.recipe).model_json_schema() for n, each in own.items()
    }
    profiles = {
        f"profile-{name}": resolve_name(each.profile).model_json_schema()
        for name, each in own.items()
        if each.profile
    }
    for schema in recipes.values():
        schema["required"] = ["instrument"]  # `out` has a default, and `--source` can stand in
    tables = {
        name: [
            {"name": column.name, "type": str(column.type), "nullable": column.nullable}
            for column in schema_of(row_type)
        ]
        for name, row_type in TABLES.items()
    }
    named = (
        recipes
        | profiles
        | {
            "manifest": Manifest.model_json_schema(mode="serialization"),
            "tables": tables,
        }
    )
    return {f"{name}.json": schema for name, schema in named.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for file_name, content in schemas().items():
        text = json.dumps(content, indent=2) + "\n"
        (folder / file_name).write_text(text, encoding="utf-8", newline="\n")
