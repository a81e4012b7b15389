"""Sample sheets that speak of trays and of the places in them."""

import dataclasses
import posixpath
from collections.abc import Callable

from pm_ingest.samples.places import place_key
from pm_ingest.samples.sheet_rows import SheetRow

OWN_SAMPLE = "user_sample"
"""Where a sheet names a leaf beside its tray and place, which together are its sample id."""


def rows_by_level(
    rows: list[SheetRow], names_a_frame: Callable[[str, str], bool]
) -> tuple[list[SheetRow], list[SheetRow]]:
    """The rows about whole frames, and those about leaves. The latter have `<tray>/<place>` keys.

    `names_a_frame` is asked with a role and a name.
    """
    of_frames, of_leaves = [], []
    for row in rows:
        values = dict(row.values)
        key = "capture" if "capture" in values else "sample"
        place = str(values.get("place", ""))
        written = str(values.get(key, "")).replace("\\", "/")
        ends_in_place = "/" in written and place_key(posixpath.basename(written)) == place_key(
            place
        )
        if ends_in_place and not names_a_frame(key, written):  # as an exported sheet has it
            of_leaves.append(row)
            continue
        is_of_frame = names_a_frame(key, written) or key not in values
        if "tray" in values and (place or is_of_frame):
            if "sample" in values:
                values[OWN_SAMPLE] = values["sample"]
            values["sample"] = values["tray"]
        if place:
            if key == "capture" and "sample" in values:
                tray = {"capture": values["capture"], "sample": values.pop("sample")}
                of_frames.append(SheetRow(row.place, tray, row.worksheet))
            values[key] = f"{values.get(key, '')}/{place}"
        is_of_frame = not place and names_a_frame(key, str(values.get(key, "")))
        (of_frames if is_of_frame else of_leaves).append(dataclasses.replace(row, values=values))
    return of_frames, of_leaves
