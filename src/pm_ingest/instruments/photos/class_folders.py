"""Telling class folders from the other folders that photos are kept in."""

import os
import re
from collections.abc import Collection

from pm_ingest.instruments.photos.recipe import PhotosRecipe
from pm_ingest.samples.scales import LABELS
from pm_ingest.samples.sheet import read_sheet

_ON_A_SCALE = {label for labels in LABELS.values() for label in labels}
_SPLIT = re.compile(r"(?i)(train(ing)?|val(id(ation)?)?|test(ing)?)[ _-]?(set|data|\d*)")
_STORAGE = re.compile(
    r"(?ix) dcim | camera | \d{3}(apple|canon|andro|media|_\w+) | images? | imgs? | photos? | jpe?g"
    r"| unlabell?ed | unsorted | ungraded | new | raw | originals?"
    r"| (day|d|week|dpi|dai|plot|block|rep|batch|tray|site|field|stage)[ _-]?\d+"
    r"| .*(19|20)\d\d([ _.-]?\d\d?){2}.* | \d\d?([_.-]\d\d?)[_.-]\d{2,4} | (19|20)\d\d(-\d\d)?"
    r"| \d+[ _-]?d(pi|ai) | heading | flowering | grain[ _-]?filling"
)


def classes_of(folders: Collection[str], recipe: PhotosRecipe) -> dict[str, str]:
    """From each folder that lies in a class folder, to the class."""
    if recipe.class_folders == "no":
        return {}
    is_auto = recipe.class_folders == "auto"
    parts = {
        folder: [
            name
            for name in folder.split("/")
            if name and not _SPLIT.fullmatch(name) and not (is_auto and _STORAGE.fullmatch(name))
        ]
        for folder in folders
    }
    parts = {folder: names for folder, names in parts.items() if names}
    graded = {
        folder: grades[-1]
        for folder, names in parts.items()
        if (grades := [name for name in names if name.casefold() in _ON_A_SCALE])
    }
    if len(graded) == len(parts):
        return graded
    # A folder that holds all the others says nothing of any photo.
    shared = len(os.path.commonprefix([names[:-1] for names in parts.values()]))  # noqa: RUF071
    classes = {folder: graded.get(folder, names[shared]) for folder, names in parts.items()}
    names = {name.casefold() for name in classes.values()}
    return {} if is_auto and (len(names) < 2 or _sheet_disowns(names, recipe)) else classes


def _sheet_disowns(names: set[str], recipe: PhotosRecipe) -> bool:
    """Where a sheet scores the leaves in other terms, the folders are not their classes."""
    if not recipe.sheet:
        return False
    sheet = read_sheet(recipe.sheet, recipe)
    labels = {str(row.values.get("label", "")).casefold() for row in sheet.rows}
    return sheet.has_scores and names.isdisjoint(labels)
