"""What changed between two published versions."""

import dataclasses
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xxhash

from pm_ingest.config.options import Affects
from pm_ingest.config.recipe import Recipe
from pm_ingest.store.records import CaptureRow, FileRow
from pm_ingest.store.versions import Version, open_version, version_numbers

# Where the input came from, and whether splits were started afresh, explain a difference.
_TELLING_RUN_SETTINGS = {"source", "sheet", "splits_from", "resplit"}
_MANIFEST_KEYS = ("instrument", "channels", "labels", "mask_classes", "tool_version")


class Change(NamedTuple):
    old: Any
    new: Any


class _Capture(NamedTuple):
    columns: dict[str, Any]
    shard: str | None
    measurements: int | None
    """A checksum."""


@dataclass
class Difference:
    """A capture goes by its id in the new version, unless it was removed."""

    old: int
    new: int
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    renamed: dict[str, Change] = field(default_factory=dict)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """What differs: pixels, tiles, measurements, or columns of captures.parquet."""
    relabelled: dict[str, Change] = field(default_factory=dict)
    moved: dict[str, Change] = field(default_factory=dict)
    settings: dict[str, Change] = field(default_factory=dict)
    newly_rejected: list[str] = field(default_factory=list)
    no_longer_rejected: list[str] = field(default_factory=list)
    edited_files: list[str] = field(default_factory=list)
    only_pixels_differ: bool = False
    """Whether the same files and settings gave other tiles, as other libraries may."""

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            name: {key: _as_json(item) for key, item in value.items()}
            if isinstance(value, dict)
            else value
            for name, value in dataclasses.asdict(self).items()
        }

    def sections(self) -> dict[str, list[str]]:
        """For people: a line for each difference, under the title of its kind."""
        pixels = ["the same files and settings gave other tiles, as another library may"]
        found = {
            "Only the pixels differ": pixels if self.only_pixels_differ else [],
            "Settings that differ": _arrows(self.settings),
            "Captures added": self.added,
            "Captures removed": self.removed,
            "Captures renamed": [f"{old} -> {new}" for old, new in self.renamed.values()],
            "Captures changed": [f"{name}: {', '.join(how)}" for name, how in self.changed.items()],
            "Captures relabelled": _arrows(self.relabelled),
            "Captures in another split or fold": _arrows(self.moved),
            "Files newly rejected": self.newly_rejected,
            "Files no longer rejected": self.no_longer_rejected,
            "Files edited": self.edited_files,
        }
        return {title: lines for title, lines in found.items() if lines}


def previous_version(version: Version) -> Version | None:
    """The newest version before this one that has not been pruned."""
    earlier = [number for number in version_numbers(version.root) if number < version.number]
    return open_version(version.root, earlier[-1]) if earlier else None


def diff_versions(old: Version, new: Version) -> Difference:
    """Compare two versions by their tables alone: no shard is read."""
    difference = Difference(old.number, new.number, settings=_changed_settings(old, new))
    difference.only_pixels_differ = (
        old.manifest.fingerprint == new.manifest.fingerprint
        and old.manifest.pixels != new.manifest.pixels
    )
    before, after = _captures(old), _captures(new)
    gone: dict[str, list[str]] = defaultdict(list)
    for name in sorted(before.keys() - after.keys(), reverse=True):
        gone[before[name].columns["content"]].append(name)
    for name, now in after.items():
        if name in before:
            _compare_captures(before[name], now, difference)
        elif earlier_names := gone[now.columns["content"]]:
            difference.renamed[name] = renaming = Change(earlier_names.pop(), name)
            _compare_captures(before[renaming.old], now, difference)
        else:
            difference.added.append(name)
    difference.removed = sorted(name for names in gone.values() for name in names)
    _compare_files(old.rows(FileRow), new.rows(FileRow), difference)
    return difference


def _captures(version: Version) -> dict[str, _Capture]:
    tiles = version.table("tiles", ["capture_id", "shard", "augmentation"]).to_pydict()
    shards = {name: shard for name, shard, how in zip(*tiles.values(), strict=True) if not how}
    measured = _measurement_checksums(version)
    rows = {row["capture_id"]: row for row in version.table("captures").to_pylist()}
    return {name: _Capture(row, shards.get(name), measured.get(name)) for name, row in rows.items()}


def _measurement_checksums(version: Version) -> dict[str, int]:
    import pyarrow.compute as pc

    digests: dict[str, xxhash.xxh3_64] = defaultdict(xxhash.xxh3_64)
    for batch in version.batches("measurements", ["capture_id", "parameter", "value", "time_us"]):
        parameters = batch["parameter"].dictionary_encode()
        codes = np.array([zlib.crc32(name.encode()) for name in parameters.dictionary.to_pylist()])
        # `to_numpy` would import pandas.
        numbers = np.zeros((len(batch), 3))
        numbers[:, 0] = codes[np.from_dlpack(parameters.indices).astype(int)]
        numbers[:, 1] = np.from_dlpack(batch["value"])
        timed = np.from_dlpack(pc.indices_nonzero(batch["time_us"].is_valid())).astype(int)
        numbers[timed, 2] = np.from_dlpack(batch["time_us"].drop_null())
        runs = pc.run_end_encode(batch["capture_id"])
        pieces = np.split(numbers, runs.run_ends.to_pylist()[:-1])
        for name, piece in zip(runs.values.to_pylist(), pieces, strict=True):
            digests[name].update(piece.data)
    return {name: digest.intdigest() for name, digest in digests.items()}


def _compare_captures(old: _Capture, new: _Capture, difference: Difference) -> None:
    was, now, aspects = old.columns, new.columns, []
    if was["content"] != now["content"] and (was["height_px"] or now["height_px"]):
        aspects.append("pixels")
    elif old.shard != new.shard:
        aspects.append("tiles")
    if old.measurements != new.measurements:
        aspects.append("measurements")
    own = sorted({*was, *now}.difference(CaptureRow._fields))
    aspects += [
        f"{column} {_shown(was.get(column))} -> {_shown(now.get(column))}"
        for column in ("sample_id", "severity_pct", "label_origin", "mask_origin", "flags", *own)
        if was.get(column) != now.get(column)
    ]
    name = now["capture_id"]
    if aspects:
        difference.changed[name] = aspects
    if was["label"] != now["label"]:
        difference.relabelled[name] = Change(was["label"], now["label"])
    if _place(was) != _place(now):
        difference.moved[name] = Change(_place(was), _place(now))


def _place(row: Mapping[str, Any]) -> str:
    return str(row["split"]) + ("" if row["fold"] is None else f" (fold {row['fold']})")


def _changed_settings(old: Version, new: Version) -> dict[str, Change]:
    of_the_run = {
        setting.alias or name
        for name, setting in Recipe.model_fields.items()
        if Affects.RUN in setting.metadata and name not in _TELLING_RUN_SETTINGS
    }
    # A recipe's `channels` are what was asked for; the manifest's, what came of it.
    before, after = (
        manifest.recipe | {key: getattr(manifest, key) for key in _MANIFEST_KEYS}
        for manifest in (old.manifest, new.manifest)
    )
    changes = {
        key: Change(before.get(key), after.get(key))
        for key in before | after
        if key not in of_the_run
        and before.get(key) != after.get(key)
        # A setting that an earlier release lacked is no news while it is off.
        and (key in before or after[key])
    }
    changes |= {
        f"library {name}": Change(version, new.manifest.libraries[name])
        for name, version in old.manifest.libraries.items()
        if new.manifest.libraries.get(name, version) != version
    }
    # It also covers the contents of the profile and of the calibration.
    pixel_settings = Change(old.manifest.pixel_settings, new.manifest.pixel_settings)
    if pixel_settings.old != pixel_settings.new and changes.keys() <= _TELLING_RUN_SETTINGS:
        changes["pixel_settings"] = pixel_settings
    return changes


def _compare_files(old: list[FileRow], new: list[FileRow], difference: Difference) -> None:
    was_bad, is_bad = ({f.path for f in files if f.status == "rejected"} for files in (old, new))
    difference.newly_rejected = sorted(is_bad - was_bad)
    difference.no_longer_rejected = sorted(was_bad - is_bad)
    checksums = {file.path: file.checksum for file in old if file.checksum}
    difference.edited_files = sorted(
        {f.path for f in new if f.checksum and checksums.get(f.path, f.checksum) != f.checksum}
    )


def _as_json(item: Any) -> Any:
    return item._asdict() if isinstance(item, Change) else item


def _arrows(changes: Mapping[str, Change]) -> list[str]:
    return [f"{name}: {_shown(old)} -> {_shown(new)}" for name, (old, new) in changes.items()]


def _shown(value: Any) -> str:
    if isinstance(value, list) and value:
        return ",".join(map(_shown, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return "none" if value in (None, [], {}) else str(value)
