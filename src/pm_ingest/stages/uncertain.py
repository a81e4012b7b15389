"""Choosing the leaves that would teach a model most."""

import cv2
import numpy as np

from pm_ingest.errors import IngestError, UsageError
from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.store.overviews import read_overview
from pm_ingest.store.records import UNCERTAINTY, CaptureRow, MeasurementRow
from pm_ingest.store.versions import Version

_CANDIDATES_PER_LEAF = 3


def most_uncertain_captures(version: Version, count: int) -> list[CaptureRow]:
    """Of the least sure, those that look least alike. Never from test, and from val only last."""
    if count < 1:
        raise UsageError(f"--most-uncertain {count}: give 1 or more")
    doubt = {
        r.capture_id: r.value for r in version.rows(MeasurementRow) if r.parameter == UNCERTAINTY
    }
    rows = [r for r in version.rows(CaptureRow) if r.capture_id in doubt and r.split != "test"]
    if not rows:
        raise IngestError(
            f"{version.root}: no capture outside test has a predicted mask. --most-uncertain needs "
            "a dataset that was ingested with --segmenter"
        )
    rows.sort(key=lambda row: -doubt[row.capture_id])
    one_a_leaf = set({row.sample_id: row.capture_id for row in reversed(rows)}.values())
    chosen: list[CaptureRow] = []
    # A leaf that teaches must leave val, and its other days teach little that is new.
    for tier in ((False, False), (True, False), (False, True), (True, True)):
        alike = [r for r in rows if (r.split == "val", r.capture_id not in one_a_leaf) == tier]
        chosen += _varied(version, alike, count - len(chosen))
    return chosen


def _varied(version: Version, rows: list[CaptureRow], count: int) -> list[CaptureRow]:
    """The first, and then each time the one that is farthest from all that are chosen."""
    if len(rows) <= count or not count:
        return rows[:count]
    rows = rows[: _CANDIDATES_PER_LEAF * count]
    looks = np.array([_look_of(version, row) for row in rows])
    chosen, distances = [0], np.full(len(rows), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(looks - looks[chosen[-1]], axis=1))
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
    return [rows[index] for index in chosen]


def _look_of(version: Version, row: CaptureRow) -> Array:
    """The mean colours of its backdrop, leaf and lesions, and their shares, all from 0 to 1."""
    overview = read_overview(version.root / row.overview) if row.overview else None
    assert overview  # every predicted capture has one
    mask = overview.mask
    parts = [mask == 0, mask == LEAF, (mask > LEAF) & (mask != IGNORE)]
    colours = [cv2.mean(overview.picture, part.view(np.uint8))[:3] for part in parts]
    return np.append(np.divide(colours, 255), [part.mean() for part in parts])
