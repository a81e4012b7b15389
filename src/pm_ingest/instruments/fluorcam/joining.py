"""Joining the areas of tables to the frames of the same leaf."""

import posixpath
from collections import defaultdict

from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.fluorcam.area_ties import tie_to_trays
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.table_files import TableFile
from pm_ingest.instruments.fluorcam.tables import Area
from pm_ingest.instruments.source import stem_of
from pm_ingest.samples.identity import loose_key
from pm_ingest.store.records import Notice


def _folders_above(path: str) -> list[str]:
    """Nearest first, ending with SOURCE itself, which is ""."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


class _Frames:
    """The captures with frames, by each folder that they lie under and by their name there."""

    def __init__(self, plans: list[CapturePlan]) -> None:
        self._named: dict[str, dict[str, list[CapturePlan]]] = {}
        for plan in plans:
            for folder in {*_folders_above(plan.capture_id), plan.capture_id}:
                names = self._named.setdefault(folder, defaultdict(list))
                for name in {posixpath.basename(plan.capture_id), plan.capture_id}:
                    names[loose_key(name)].append(plan)

    def matching(self, table: TableFile, area: Area, file_name: str) -> list[CapturePlan]:
        """Look no further than the nearest folder with any frames: beyond it is another day."""
        folder = next((f for f in _folders_above(table.path) if f in self._named), None)
        if folder is None:
            return []
        names = [area.name]
        if len(table.areas) == 1:
            names = [file_name, area.name, posixpath.basename(posixpath.dirname(table.path))]
        found = next(filter(None, (self._named[folder].get(loose_key(n)) for n in names)), [])
        hints = {file_name.casefold(), *area.part.casefold().split("/")}
        hinted = [p for p in found if hints & set(p.capture_id.casefold().split("/")[:-1])]
        beside = [p for p in found if posixpath.dirname(p.capture_id) == folder]
        return hinted or beside or found


def join_tables(
    plans: list[CapturePlan],
    tables: list[TableFile],
    vocabulary: Vocabulary,
    *,
    by_name: bool = True,
) -> tuple[list[CapturePlan], list[Notice]]:
    """Give `plans` their exported values, and return the other areas as captures of their own.

    Frames that are to be cut take no values `by_name`, since an area is only one of their leaves.
    """
    frames = _Frames(plans if by_name and tables else [])
    claims: dict[str, list[tuple[TableFile, Area]]] = defaultdict(list)
    alone, unsure = [], []
    for table in tables:
        file_name = posixpath.basename(vocabulary.split_name(stem_of(table.path))[0])
        for area in table.areas:
            found = frames.matching(table, area, file_name)
            if len(found) == 1:
                claims[found[0].capture_id].append((table, area))
            else:
                alone.append((table, area))
                if found:
                    unsure.append(f"{table.path}: {area.name}")
    for plan in plans:
        claimed = claims.get(plan.capture_id, [])
        joined = _agreeing(claimed, plan)
        for table, area in claimed:
            if any(area is other for _, other in joined):
                _add(plan, table, area)
            else:
                alone.append((table, area))
                unsure.append(f"{table.path}: {area.name}")
    message = (
        "Areas kept apart from frames of their name, since several areas or captures share it; "
        "put each table in the folder of its own frames"
    )
    notices = [Notice(kind="unjoined_areas", message=message, items=unsure)] if unsure else []
    areas = _without_pixels(alone, {plan.capture_id for plan in plans}, vocabulary)
    tie_to_trays(areas, plans)
    return areas, notices


def _agreeing(
    claimed: list[tuple[TableFile, Area]], plan: CapturePlan
) -> list[tuple[TableFile, Area]]:
    """All the claims if none contradicts another; else those of the frames' own folder or day."""
    folders = plan.capture_id.casefold().split("/")[:-1]
    nearby = [
        (table, area)
        for table, area in claimed
        if posixpath.dirname(table.path) in (posixpath.dirname(plan.capture_id), plan.capture_id)
        or {stem_of(posixpath.basename(table.path)).casefold(), area.part.casefold()} & {*folders}
    ]
    for choice in (claimed, nearby):
        whole = Area("")
        for _, area in choice:
            if whole.clashes_with(area):
                break
            whole.absorb(area)
        else:
            return choice
    return []


def _add(plan: CapturePlan, table: TableFile, area: Area) -> None:
    plan.consulted[table.path] = table.checksum
    plan.exported |= area.values
    plan.curves += tuple(area.curves)


def _without_pixels(
    areas: list[tuple[TableFile, Area]], taken: set[str], vocabulary: Vocabulary
) -> list[CapturePlan]:
    plans: dict[str, CapturePlan] = {}
    occasions: dict[tuple[str, str], tuple[str, Area]] = {}
    for table, area in areas:
        capture_id = posixpath.join(stem_of(table.path), area.part, area.name.strip("/"))
        earlier = plans.get(capture_id)
        clashes = earlier and area.clashes_with(Area("", earlier.exported, list(earlier.curves)))
        if clashes or capture_id in taken:  # as with day1.TXT beside a different day1.xlsx
            capture_id = posixpath.join(table.path, area.part, area.name.strip("/"))
        is_default = not area.names_a_leaf and vocabulary.is_default_area_name(area.name)
        sample_id = f"{stem_of(table.path)}/{area.name}" if is_default else area.name
        plan = plans.setdefault(capture_id, CapturePlan(capture_id, sample_id))
        if is_default:
            plan.place = stem_of(table.path), area.name
        _add(plan, table, area)
        # A leaf's numeric and kinetics exports in one folder are one day's. Two of a kind are not.
        first = posixpath.dirname(capture_id), Area(area.name)
        occasion, so_far = occasions.setdefault((posixpath.dirname(table.path), sample_id), first)
        if not so_far.clashes_with(area):
            plan.occasion = occasion
            so_far.absorb(area)
    return list(plans.values())
