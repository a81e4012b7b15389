"""What a merged dataset says of itself."""

from pathlib import Path
from typing import Any

from pm_ingest import __version__
from pm_ingest.config.options import Affects
from pm_ingest.instruments.registry import instruments, recipe_class
from pm_ingest.stages.merging.parts import Parts, mask_classes_of
from pm_ingest.stages.provenance import relative_path
from pm_ingest.stages.summary import Summary
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import FORMAT_VERSION, Manifest, Notice
from pm_ingest.store.writing import time_now


def merged_manifest(parts: Parts, root: Path, summary: Summary, same_leaves: bool) -> Manifest:
    manifests = [version.manifest for version in parts.values()]
    sources = {name: f"{relative_path(v.root, root)}@{v.number}" for name, v in parts.items()}
    own = {
        "merged": sources,
        "same_leaves": same_leaves,
        "folds_by": None,
        "source": None,
        "out": ".",
    }
    libraries = sorted({name for manifest in manifests for name in manifest.libraries})
    return manifests[0].model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "version": summary.version,
            "fingerprint": summary.fingerprint,
            "created": time_now(),
            "tool_version": __version__,
            "labels": summary.labels,
            "mask_classes": mask_classes_of(parts),
            "recipe": _settings(parts)[0] | own,
            "pixel_settings": checksum_of_values([m.pixel_settings for m in manifests]),
            "notices": summary.notices,
            "fold_names": [],
            "choices": {k: v for k, v in manifests[0].choices.items() if k != "trays"},
            "table_checksums": {},
            "libraries": {
                name: ", ".join(
                    sorted({m.libraries[name] for m in manifests if name in m.libraries})
                )
                for name in libraries
            },
        }
    )


def _settings(parts: Parts) -> tuple[dict[str, Any], list[str]]:
    """The first dataset's settings, and the keys in which another differs."""
    first, *others = (version.manifest.recipe for version in parts.values())
    return first, [
        key for key in first if any(o.get(key, first[key]) != first[key] for o in others)
    ]


def notices_of(parts: Parts) -> list[Notice]:
    manifests = {name: version.manifest for name, version in parts.items()}
    instrument = next(iter(manifests.values())).instrument
    fields = recipe_class(instrument).model_fields if instrument in instruments() else {}
    of_pixels = [
        key for key, field in fields.items() if not any(mark in field.metadata for mark in Affects)
    ]
    differing = [
        f"{key}: " + "; ".join(f"{name} {m.recipe.get(key)}" for name, m in manifests.items())
        for key in _settings(parts)[1]
        if key in of_pixels
    ]
    unsigned = [name for name, m in manifests.items() if m.photographic and m.format_version == 1]
    notices = [
        Notice(
            kind="settings_differ",
            message="The tiles were made with different settings",
            items=differing,
        ),
        Notice(
            kind="no_signatures",
            message="Only exact copies of these datasets' photos can be found. To find altered "
            "copies too, ingest them again with this release",
            items=unsigned,
        ),
    ]
    return [notice for notice in notices if notice.items]
