"""Folds by the values of a column, for leaving out one year, cultivar or tray at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pm_ingest.errors import UsageError, did_you_mean, some_of
from pm_ingest.store.own_columns import in_order, own_columns_of
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import Version


def refolded(version: Version, column: str) -> Version:
    """A view of a version with one fold for each value of `column`. Nothing is copied."""
    captures = version.rows(CaptureRow)
    names, folds = folds_by(column, captures, own_columns_of(version))
    return replace(
        version,
        manifest=version.manifest.model_copy(update={"fold_names": names}),
        other_folds={row.capture_id: fold for row, fold in zip(captures, folds, strict=True)},
    )


def folds_by(
    column: str,
    captures: Sequence[CaptureRow],
    columns: Mapping[str, Sequence[Any]],
    earlier_names: Sequence[str] = (),
) -> tuple[list[str], list[int | None]]:
    """The folds' names, and each capture's fold. As ever, test is in no fold.

    Names that an earlier version had keep their numbers.
    """
    option, key = f"--folds-by {column}", column.strip().lower()
    if key not in columns:
        raise UsageError(f"{option}: there is no such column{did_you_mean(column, columns)}")
    values: dict[str, set[str]] = defaultdict(set)
    for capture, value in zip(captures, columns[key], strict=True):
        if capture.split in ("train", "val"):
            values[capture.group_id] |= set() if value is None else {str(value)}
    if mixed := [
        f"{group} ({', '.join(sorted(own))})" for group, own in values.items() if len(own) > 1
    ]:
        raise UsageError(
            f"{option}: it varies within {some_of(mixed, 3)}, so one leaf or group would be in "
            "two folds. Choose a column in which each group has one value"
        )
    if lacking := [group for group, own in values.items() if not own]:
        raise UsageError(f"{option}: it has no value for {some_of(lacking)}; fill them in")
    present = {value for own in values.values() for value in own}
    names = [name for name in earlier_names if name in present]
    names += in_order(present.difference(names))
    number = {name: index for index, name in enumerate(names)}
    return names, [
        number[min(values[c.group_id])] if c.group_id in values else None for c in captures
    ]
