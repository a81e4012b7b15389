"""A run's summary as lines of text, for a terminal or a flow's log."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from pm_ingest.store.records import Notice

if TYPE_CHECKING:
    from pm_ingest.stages.summary import Summary

_MOST_ITEMS = 10


def summary_lines(summary: "Summary") -> list[str]:
    if summary.status == "waiting":
        return [f"Files are still changing; {summary.dataset} stays as it is for now."]
    lines = [
        f"{row['capture_id']}: {_whereabouts(row)}sample {row['sample_id']}, "
        f"label {row['label'] or '-'}, "
        f"{row['split']}, {row['tile_count']} tiles, from {', '.join(row['files'])}"
        for row in summary.mapping
    ]
    rejected = {
        row["capture_id"] or row["path"]: f"{row['path']}: {row['reason']}"
        for row in reversed(summary.faults)
    }
    lines += listed("Rejected", sorted(rejected.values()), most=50)
    for reason, paths in summary.ignored.items():
        lines += listed(f"Ignored, {reason}", paths, most=3)
    lines += finding_lines(summary.flags, summary.notices)
    if summary.status == "failed":
        return lines
    lines += split_lines(summary.splits)
    lines.append("Files: " + ", ".join(f"{n} {status}" for status, n in summary.files.items()))
    outcome = {
        "published": f"Published version {summary.version} of {summary.dataset}",
        "up_to_date": f"Version {summary.version} of {summary.dataset} is up to date",
        "dry_run": f"Dry run; nothing was written. {summary.dataset} would hold",
    }[summary.status]
    tiles = f", {summary.tiles} tiles of {', '.join(summary.channels)}" if summary.tiles else ""
    size = tqdm.format_sizeof(summary.bytes, "B")
    return [*lines, f"{outcome}: {summary.captures} captures{tiles}, {size}"]


def _whereabouts(row: Mapping[str, Any]) -> str:
    if "place_id" not in row:
        return ""
    return f"{row['from_left_pct']}% from the left, {row['from_top_pct']}% from the top, "


def listed(title: str, items: Sequence[str], most: int = _MOST_ITEMS) -> list[str]:
    if not items:
        return []
    lines = [f"{title} ({len(items)}):", *(f"  {item}" for item in items[:most])]
    if len(items) > most:
        lines.append(f"  and {len(items) - most} more (--json lists all)")
    return lines


def finding_lines(flags: Mapping[str, list[str]], notices: Sequence[Notice]) -> list[str]:
    lines = [line for flag, ids in flags.items() for line in listed(f"Flag {flag}", ids, most=5)]
    for notice in notices:
        lines += listed(notice.message, notice.items) or [notice.message]
    return lines


def split_lines(splits: Mapping[str, Mapping[str, Any]]) -> list[str]:
    lines = [f"{'split':<11}{'samples':>8}{'captures':>9}{'tiles':>8}  captures by label"]
    for split, count in splits.items():
        labels = ", ".join(f"{label}: {n}" for label, n in count["labels"].items())
        tiles = count["tiles"] + count["augmented_tiles"]
        lines.append(f"{split:<11}{count['samples']:>8}{count['captures']:>9}{tiles:>8}  {labels}")
    return [line.rstrip() for line in lines]
