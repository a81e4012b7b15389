"""Describing a Hugging Face export: a card for people, and Croissant for programs."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pm_ingest.errors import printable
from pm_ingest.export.file_names import file_names
from pm_ingest.export.job import ExportJob
from pm_ingest.store.versions import Version

Files = Mapping[str, Sequence[str]]
"""By split, the paths of its Parquet files."""

_CROISSANT = "http://mlcommons.org/croissant/"
_CROISSANT_TERMS = (
    *("arrayShape", "citeAs", "column", "containedIn", "equivalentProperty", "extract", "field"),
    *("fileObject", "fileProperty", "fileSet", "format", "includes", "isArray", "isLiveDataset"),
    *("jsonPath", "key", "md5", "parentField", "path", "recordSet", "references", "regex"),
    *("repeated", "replace", "samplingRate", "separator", "source", "subField", "transform"),
)
_DATA_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "float64": "sc:Float"}
_COLUMNS = {
    "image": "The tile, as rows, columns and channels",
    "mask": "The class id of each pixel; 255 is to be ignored",
    "label": "The label's id, or -1 if there is none",
    "sample_id": "The leaf. No leaf is in two splits or folds",
    "capture_id": "The acquisition that the tile is cut from",
    "augmentation": "What was done to a copy of a train tile; empty for originals",
    "fold": "The cross-validation fold, or -1 in test. Hold out originals only",
    "row": "The tile's top edge in its capture",
    "col": "The tile's left edge in its capture",
    "foreground": "The share of the tile that is leaf",
}


def dataset_card(job: ExportJob, files: Files, features: Mapping[str, dict[str, Any]]) -> list[str]:
    """README.md. Its front matter tells `load_dataset` the splits and the columns' types."""
    version, manifest, counts = job.version, job.version.manifest, job.result.counts.values()
    units = zip(manifest.channels, manifest.channel_units, strict=True)
    return [
        "---",
        "configs:",
        "- config_name: default",
        "  data_files:",
        *(f"  - {{split: {split}, path: {_glob(split)}}}" for split in files),
        "dataset_info:",
        "  features:",
        *(f"  - {_as_yaml({'name': name} | _card_type(kind))}" for name, kind in features.items()),
        "---",
        "",
        f"# {_as_text(version.root.resolve().name)}",
        "",
        _description(version),
        "",
        "| Split | Tiles |",
        "|---|---|",
        *(f"| {split} | {count} |" for split, count in zip(files, counts, strict=True)),
        "",
        "| Column | Meaning |",
        "|---|---|",
        *(f"| `{n}` | {text} |" for n, text in _COLUMNS.items() if n != "label" or manifest.labels),
        "",
        f"- Images are {'lossless PNG' if manifest.is_rgb else 'float32 arrays'}.",
        "- Channels: " + ", ".join(_as_text(f"{name} ({unit})") for name, unit in units),
        f"- Labels by id: {_numbered(manifest.labels) or 'none'}",
        f"- Mask classes by id: {_numbered(manifest.mask_classes)}",
        "- `export.json` has each channel's mean and deviation over the leaves of train.",
        "",
        "## Licence and authors",
        "",
        "pm-ingest knows neither. Add them here and to `croissant.json` before you publish.",
    ]


def croissant(
    version: Version, folder: Path, files: Files, features: Mapping[str, dict[str, Any]]
) -> dict[str, Any]:
    """Croissant 1.1, with a record set for each split."""
    (name,) = file_names([version.root.resolve().name]).values()
    with ThreadPoolExecutor() as pool:
        objects = list(pool.map(partial(_file_object, folder), chain(*files.values())))
    sets = {split: _file_set(split) for split, paths in files.items() if len(paths) > 1}
    origins = {
        split: {"fileSet": {"@id": _glob(split)}}
        if split in sets
        else {"fileObject": {"@id": paths[0]}}
        for split, paths in files.items()
    }
    return {
        "@context": {
            "@language": "en",
            "@vocab": "https://schema.org/",
            "sc": "https://schema.org/",
            "cr": _CROISSANT,
            "rai": f"{_CROISSANT}RAI/",
            "dct": "http://purl.org/dc/terms/",
            "conformsTo": "dct:conformsTo",
            "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
            **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
            **{term: f"cr:{term}" for term in _CROISSANT_TERMS},
        },
        "@type": "sc:Dataset",
        "conformsTo": f"{_CROISSANT}1.1",
        "name": name,
        "description": _description(version),
        "version": f"{version.number}.0.0",
        "datePublished": version.manifest.created[:10],
        "distribution": [*objects, *sets.values()],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "field": [_field(split, origin, *column) for column in features.items()],
            }
            for split, origin in origins.items()
        ],
    }


def _file_object(folder: Path, path: str) -> dict[str, Any]:
    with (folder / path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "@type": "cr:FileObject",
        "@id": path,
        "name": path,
        "contentUrl": path,
        "encodingFormat": "application/x-parquet",
        "sha256": digest,
    }


def _file_set(split: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileSet",
        "@id": _glob(split),
        "name": _glob(split),
        "includes": _glob(split),
        "encodingFormat": "application/x-parquet",
    }


def _glob(split: str) -> str:
    return f"{split}/*.parquet"


def _field(
    split: str, origin: dict[str, Any], column: str, feature: dict[str, Any]
) -> dict[str, Any]:
    source = origin | {"extract": {"column": column}}
    field = {"@type": "cr:Field", "@id": f"{split}/{column}", "name": column, "source": source}
    field["description"] = _COLUMNS[column]
    if feature["_type"] == "Image":
        source["transform"] = {"jsonPath": "bytes"}
        return field | {"dataType": "sc:ImageObject"}
    if feature["_type"] in ("Array3D", "Sequence"):
        shape = ",".join(map(str, feature.get("shape", (-1, -1, -1))))
        return field | {"dataType": "cr:Float32", "isArray": True, "arrayShape": shape}
    return field | {"dataType": _DATA_TYPES[feature.get("dtype", "int64")]}


def _card_type(feature: dict[str, Any]) -> dict[str, Any]:
    """Only here does Array3D take effect, without which a tile is 200 times slower to read."""
    match feature:
        case {"_type": "Image"}:
            return {"dtype": "image"}
        case {"_type": "ClassLabel", "names": names}:
            return {"dtype": {"class_label": {"names": dict(enumerate(names))}}}
        case {"_type": "Array3D", "shape": shape, "dtype": dtype}:
            return {"dtype": {"array3_d": {"shape": shape, "dtype": dtype}}}
        case {"_type": "Sequence", "feature": inner}:
            return {"sequence": _card_type(inner)}
    return {"dtype": feature["dtype"]}


def _as_yaml(values: dict[str, Any]) -> str:
    """JSON is YAML, but for the way that it escapes rare characters."""
    text = json.dumps(values, ensure_ascii=False)
    return re.sub(r"[^ -~]|[<>&]", lambda found: f"\\U{ord(found[0]):08x}", text)


def _description(version: Version) -> str:
    manifest = version.manifest
    return (
        f"Tiles of leaves, split by leaf. Version {version.number}, made by pm-ingest "
        f"{manifest.tool_version} ({manifest.instrument}), with the fingerprint "
        f"{manifest.fingerprint}."
    )


def _numbered(names: Sequence[str]) -> str:
    return ", ".join(f"{index} = {_as_text(name)}" for index, name in enumerate(names))


def _as_text(text: str) -> str:
    """In Markdown, a backslash makes any ASCII punctuation mark plain."""
    return re.sub(r"[!-'*+./:<-@\[-`{-~]", lambda mark: f"\\{mark[0]}", printable(text))
