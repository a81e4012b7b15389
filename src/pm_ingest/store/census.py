"""Counts of samples, captures, tiles and files, for summaries."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pm_ingest.store.records import SPLITS, UNASSIGNED, CaptureRow, FileRow, TileRow


def count_splits(
    captures: Iterable[CaptureRow], augmented_tiles: Mapping[str, int]
) -> dict[str, dict[str, Any]]:
    """For each split that has captures: samples, captures, tiles, and captures by label."""
    by_split = defaultdict(list)
    for capture in captures:
        by_split[capture.split].append(capture)
    return {
        split: {
            "samples": len({capture.sample_id for capture in rows}),
            "captures": len(rows),
            "tiles": sum(capture.tile_count for capture in rows),
            "augmented_tiles": sum(augmented_tiles.get(row.capture_id, 0) for row in rows),
            "labels": dict(sorted(Counter(row.label for row in rows if row.label).items())),
        }
        for split in (*SPLITS, UNASSIGNED)
        if (rows := by_split[split])
    }


def count_augmented(tiles: Iterable[TileRow]) -> dict[str, int]:
    """By capture."""
    return Counter(tile.capture_id for tile in tiles if tile.augmentation)


def count_files(files: Iterable[FileRow]) -> dict[str, int]:
    """By status. A file that serves several captures counts once."""
    return dict(Counter(sorted(status for _, status in {(f.path, f.status) for f in files})))


def flagged_captures(captures: Iterable[CaptureRow]) -> dict[str, list[str]]:
    flagged = defaultdict(list)
    for capture in captures:
        for flag in capture.flags:
            flagged[flag].append(capture.capture_id)
    return dict(sorted(flagged.items()))
