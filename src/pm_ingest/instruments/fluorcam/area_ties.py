"""Which other captures may show the leaf of an area that has no pixels of its own."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.source import stem_of
from pm_ingest.samples.names import leaf_names

SIZE = "Size [pixels]"
_KIND_OF_EXPORT = re.compile(
    r"(?i)[ _-]*(?<![a-z])(numeric|kinetics?|avg|export|results?|table)(?![a-z])"
)
_NUMBERED_AS_DRAWN = re.compile(r"(?i)(area|roi|region)[ _]*\d+")


def tie_to_trays(areas: Sequence[CapturePlan], frames: Sequence[CapturePlan]) -> None:
    """Areas share a group with the frames of their table, and with that table's other days."""
    frame_ids = [plan.capture_id for plan in frames]
    by_table = defaultdict(list)
    for plan in areas:
        by_table[stem_of(next(iter(plan.consulted)))].append(plan)
    in_folder = defaultdict(list)
    for frame in frame_ids:
        for folder in {frame, posixpath.dirname(frame)}:
            in_folder[folder].append(frame)
    trays = [_tray_of(table, set(in_folder[posixpath.dirname(table)])) for table in by_table]
    names = leaf_names([*frame_ids, *trays]) if areas else []
    frames_named, areas_named = defaultdict(list), defaultdict(list)
    for frame, name in zip(frame_ids, names, strict=False):
        frames_named[name].append(frame)
    trays_in = defaultdict(set)
    for table, tray in zip(by_table, trays, strict=True):
        trays_in[posixpath.dirname(table)].add(tray)
    for (table, inside), tray, name in zip(
        by_table.items(), trays, names[len(frames) :], strict=True
    ):
        beside = in_folder[posixpath.dirname(table)]
        # A folder of one frame and one table is one tray's, whatever the two are called.
        is_a_pair = len(beside) == len(trays_in[posixpath.dirname(table)]) == 1
        own_frames = frames_named[name] or (beside if is_a_pair else [])
        for plan in inside:
            # The nearest is enough: frames of one name share a group anyway.
            plan.shares_leaf_with = tuple(
                ([f for f in own_frames if f in beside] or own_frames)[:1]
            )
            if plan.place:
                plan.place = tray, plan.place[1]
                areas_named[name].append(plan)
    for inside in filter(_were_drawn_again, areas_named.values()):
        for plan in inside:
            plan.shares_leaf_with += (inside[0].capture_id,)


def _tray_of(table: str, frames_beside: set[str]) -> str:
    """`plate1_kinetics` is of `plate1`, and `tray3/results`, beside `tray3/Fm`, of `tray3`."""
    folder, name = posixpath.split(table)
    return (
        folder
        if folder in frames_beside
        else posixpath.join(folder, _KIND_OF_EXPORT.sub("", name) or name)
    )


def _were_drawn_again(areas: Sequence[CapturePlan]) -> bool:
    """FluorCam numbers areas in the order drawn. Only a mask used again keeps their sizes."""
    sizes = defaultdict(set)
    for plan in areas:
        if plan.place and SIZE in plan.exported and _NUMBERED_AS_DRAWN.fullmatch(plan.place[1]):
            sizes[plan.place[1]].add(plan.exported[SIZE])
    return any(len(found) > 1 for found in sizes.values())
