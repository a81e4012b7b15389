"""`merge`: the next version of a dataset that is made of other datasets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pm_ingest.config.addresses import local_path
from pm_ingest.errors import IngestError, some_of
from pm_ingest.stages.merging import tables
from pm_ingest.stages.merging.manifest import merged_manifest, notices_of
from pm_ingest.stages.merging.parts import Parts, open_parts
from pm_ingest.stages.merging.pixels import copy_shards, train_statistics
from pm_ingest.stages.merging.places import Placed, place_captures
from pm_ingest.stages.summary import Summary
from pm_ingest.store.census import count_augmented, count_files, count_splits, flagged_captures
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import Version, latest_version
from pm_ingest.store.writing import (
    write_version,
    writer_lock,
)


def merge(
    datasets: Sequence[str | Path],
    out: str | Path,
    *,
    same_leaves: bool = False,
    resplit: bool = False,
    drop_missing: bool = False,
) -> Summary:
    """Join datasets of one instrument into `out`, as `pm-ingest merge` does.

    Ids gain their dataset's folder name. With `same_leaves`, equal sample ids are one leaf.
    """
    root = local_path(out).resolve()
    parts = open_parts(datasets, root)
    with writer_lock(root):
        previous = latest_version(root)
        if previous and "merged" not in previous.manifest.recipe:
            raise IngestError(f"{out}: holds a dataset that was ingested; choose another --out")
        earlier = None if resplit else previous
        same_leaves |= bool(earlier and earlier.manifest.recipe["same_leaves"])
        placed = place_captures(parts, earlier, same_leaves=same_leaves)
        if previous and not drop_missing:
            _require_nothing_lost(previous, placed.captures)
        summary = _publish(parts, root, previous, placed, same_leaves)
    summary.dataset = str(out)
    return summary


def _require_nothing_lost(previous: Version, captures: Sequence[CaptureRow]) -> None:
    kept = {row.capture_id for row in captures} | {row.content for row in captures}
    before = previous.rows(CaptureRow)
    if gone := [row.capture_id for row in before if kept.isdisjoint((row.capture_id, row.content))]:
        raise IngestError(
            f"captures of version {previous.number} are gone: {some_of(gone)}. "
            "Name every dataset again, or publish without them with --drop-missing"
        )


def _publish(
    parts: Parts, root: Path, previous: Version | None, placed: Placed, same_leaves: bool
) -> Summary:
    manifests = [version.manifest for version in parts.values()]
    spelling: dict[str, str] = {}
    for manifest in [previous.manifest, *manifests] if previous else manifests:
        for label in manifest.labels:
            spelling.setdefault(label.casefold(), label)
    captures = [
        row._replace(label=row.label and spelling[row.label.casefold()]) for row in placed.captures
    ]
    by_id = {row.capture_id: row for row in captures}
    tiles, files = tables.tile_rows(parts, by_id), tables.file_rows(parts)
    shards = copy_shards(parts, root)
    pixels = checksum_of_values(sorted(shard.checksum for shard in shards))
    summary = Summary(
        str(root),
        "up_to_date",
        previous.number if previous else None,
        checksum_of_values(list(parts), [m.fingerprint for m in manifests], captures),
        captures=len(captures),
        samples=len({row.sample_id for row in captures}),
        tiles=len(tiles),
        bytes=sum(shard.bytes for shard in shards),
        channels=manifests[0].channels,
        labels=list(spelling.values()),
        splits=count_splits(captures, count_augmented(tiles)),
        files=count_files(files),
        flags=flagged_captures(captures),
        notices=placed.notices + notices_of(parts),
    )
    if previous and (previous.manifest.fingerprint, previous.manifest.pixels) == (
        summary.fingerprint,
        pixels,
    ):
        return summary

    summary.status, summary.version = "published", (summary.version or 0) + 1
    manifest = merged_manifest(parts, root, summary, same_leaves)
    manifest.pixels = pixels
    manifest.channel_mean, manifest.channel_std = train_statistics(root, tiles)
    columns = tables.user_columns(parts)
    cells = zip(*(values for _, values in columns.values()), strict=True)
    rows: dict[str, Any] = {
        "captures": ((*row, *own) for row, own in zip(captures, cells, strict=True)),
        "tiles": tiles,
        "measurements": tables.measurement_rows(parts, by_id),
        "files": files,
        "splits": placed.history,
        "shards": shards,
    }
    write_version(root, manifest, rows, {name: kind for name, (kind, _) in columns.items()})
    return summary
