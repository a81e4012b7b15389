"""A methods paragraph and a BibTeX entry, from nothing but what a version records."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name

from pm_ingest.config.addresses import is_address
from pm_ingest.errors import printable
from pm_ingest.instruments.registry import instruments
from pm_ingest.store.census import count_splits
from pm_ingest.store.records import UNASSIGNED, CaptureRow, Manifest, TileRow
from pm_ingest.store.versions import Version

_MASK_ORIGINS = {
    "annotated": "supplied as annotations",
    "automatic": "found automatically",
    "estimated": "found automatically, with lesions estimated from colour,",
    "predicted": "predicted by a model trained on annotated captures",
}
_LABEL_ORIGINS = {
    "sheet": "the sample sheet",
    "severity": "severity scores",
    "folder": "folder names",
    "annotation": "the annotated lesion area",
    "estimate": "the estimated lesion area",
}
_SPLIT_NAMES = {"train": "training", "val": "validation", "test": "test"}
_LATEX = {character: f"\\{character}" for character in "#$%&_"} | {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts even escaped braces
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}


def methods_paragraph(version: Version) -> str:
    manifest = version.manifest
    captures, tiles = version.rows(CaptureRow), version.rows(TileRow)
    samples = len({capture.sample_id for capture in captures})
    sentences = [
        _instrument(manifest),
        f"The dataset holds {_count(len(captures), 'capture')} of {_count(samples, 'sample')}.",
        *_sources(version),
        *_labels(manifest, captures),
        *_masks(manifest, captures),
        *_tiling(manifest, captures),
        *_splitting(manifest, captures),
        *_augmentation(manifest, tiles),
        f"Version {version.number} of the dataset (fingerprint {manifest.fingerprint}) was made "
        f"with pm-ingest {manifest.tool_version}.",
    ]
    return " ".join(sentences)


def bibtex_entry(version: Version) -> str:
    manifest, name = version.manifest, Path(version.location).resolve().name
    fields = {
        "title": f"{{{_latex(name)}}}",
        "howpublished": f"Dataset, version {version.number}",
        "year": manifest.created[:4],
        "version": str(version.number),
        "note": f"Fingerprint {manifest.fingerprint}. Made with pm-ingest {manifest.tool_version}",
    }
    if is_address(version.location):
        fields["howpublished"] += f", at {_latex(version.location)}"
    key = "-".join(
        [*re.findall("[A-Za-z0-9]+", name), f"v{version.number}", manifest.fingerprint[:8]]
    )
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items())
    return f"@misc{{{key},\n{lines}}}"


def _instrument(manifest: Manifest) -> str:
    instrument = instruments().get(manifest.instrument)
    if instrument and instrument.methods:
        return str(resolve_name(instrument.methods)(manifest))
    return f"Captures were read as those of the instrument {manifest.instrument}."


def _sources(version: Version) -> Iterator[str]:
    table, recipe = version.table("captures"), version.manifest.recipe
    rows = table.select({"capture_id", "dataset", "frame_id"} & set(table.column_names)).to_pylist()
    # A sheet may have a column of either name too, but only these begin the captures' ids.
    if all(row["capture_id"].startswith(f"{row.get('dataset')}/") for row in rows):
        parts = Counter(row["dataset"] for row in rows)
        shares = [f"{name} ({_count(count, 'capture')})" for name, count in parts.items()]
        yield f"It was merged from the datasets {_listed(shares)}."
    frames = [row["frame_id"] for row in rows if row.get("frame_id")]
    if frames and (recipe.get("leaves") or recipe.get("layout")):
        how = "" if recipe.get("leaves") else " by a drawn layout"
        yield (
            f"Trays were cut into single leaves{how}, which gave "
            f"{_count(len(frames), 'capture')} from {_count(len(set(frames)), 'frame')}."
        )


def _labels(manifest: Manifest, captures: Sequence[CaptureRow]) -> Iterator[str]:
    counts = Counter(capture.label for capture in captures)
    origins = sorted({row.label_origin for row in captures if row.label and row.label_origin})
    if shares := [f"{label} (n = {counts[label]})" for label in manifest.labels if counts[label]]:
        sources = _listed([_LABEL_ORIGINS.get(origin, origin) for origin in origins])
        rest = f", which left {counts[None]} unlabelled" if counts[None] else ""
        yield f"Captures were labelled {_listed(shares)}, from {sources}{rest}."
        if (time := manifest.recipe.get("label_at")) is not None:
            when = "its last time" if time == "last" else f"time {time}"
            yield f"All captures of a leaf took its label at {when}."


def _masks(manifest: Manifest, captures: Sequence[CaptureRow]) -> Iterator[str]:
    origins = Counter(capture.mask_origin for capture in captures if capture.mask_origin)
    if origins:
        shares = [
            f"{_MASK_ORIGINS.get(origin, origin)} for {_count(count, 'capture')}"
            for origin, count in origins.most_common()
        ]
        yield f"Masks ({', '.join(manifest.mask_classes)}) were {_listed(shares)}."


def _tiling(manifest: Manifest, captures: Sequence[CaptureRow]) -> Iterator[str]:
    recipe, counts = manifest.recipe, [row.tile_count for row in captures if row.tile_count]
    if not counts:
        return
    channels = (
        f"the channel{'s' if len(manifest.channels) > 1 else ''} {_listed(manifest.channels)}"
    )
    rows, cols = recipe["tile"]
    if not rows:
        yield f"Images were stored whole, with {channels}."
        return
    text = f"Images were stored as {_count(sum(counts), 'tile')} of {rows} x {cols} pixels"
    if max(counts) > 1 and recipe["overlap"] is not None:
        text += f", on a grid with an overlap of {_count(recipe['overlap'], 'pixel')}"
    yield f"{text}, with {channels}."
    if max(counts) > 1 and recipe["min_foreground"]:
        yield f"Tiles with less than {100 * recipe['min_foreground']:g}% leaf were dropped."
    kept = [row.kept_share for row in captures if row.kept_share is not None]
    if kept and (max(counts) > 1 or min(kept) < 1):
        yield f"The tiles held on average {sum(kept) / len(kept):.1%} of a leaf's pixels."


def _splitting(manifest: Manifest, captures: Sequence[CaptureRow]) -> Iterator[str]:
    recipe, splits = manifest.recipe, count_splits(captures, {})
    samples = {split: count["samples"] for split, count in splits.items()}
    sizes = [f"{name} (n = {samples[key]})" for key, name in _SPLIT_NAMES.items() if key in samples]
    if sizes:
        shares = ":".join(f"{share:g}" for share in recipe["split"])
        widened = f", and all samples of one {recipe['group_by']}," if recipe["group_by"] else ""
        yield (
            f"All captures of one sample{widened} were kept in one split. Samples were assigned "
            f"to {_listed(sizes)}; where no split was given or inherited, it was drawn at random "
            f"within labels (target {shares}, seed {recipe['seed']})."
        )
    if UNASSIGNED in samples:
        yield f"No split was yet assigned to {_count(samples[UNASSIGNED], 'sample')}."
    if folds := {capture.fold for capture in captures} - {None}:
        by = f", one for each {recipe['folds_by']}" if recipe.get("folds_by") else ""
        formed = _count(len(folds), "cross-validation fold")
        yield f"Samples outside the test set formed {formed}{by}."


def _augmentation(manifest: Manifest, tiles: Sequence[TileRow]) -> Iterator[str]:
    if copies := sum(1 for tile in tiles if tile.augmentation):
        ranges: Mapping[str, str] = manifest.recipe.get("augment_range") or {}
        changes = "".join(f", {name} {ends}" for name, ends in ranges.items())
        yield (
            f"Only the training set was augmented, by {_count(copies, 'further tile')} "
            f"(preset {manifest.recipe['augment']}{changes})."
        )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def _listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _latex(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))
