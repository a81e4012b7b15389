"""Telling class folders from the other folders that photos are kept in."""

import os
from collections.abc import Collection

from pm_ingest.instruments.photos.recipe import PhotosRecipe
from pm_ingest.samples.folders import may_be_a_class, split_of_folder
from pm_ingest.samples.scales import LABELS
from pm_ingest.samples.sheet import read_sheet

_ON_A_SCALE = {label for labels in LABELS.values() for label in labels}


def classes_of(folders: Collection[str], recipe: PhotosRecipe) -> dict[str, str]:
    """From each folder that lies in a class folder, to the class."""
    if recipe.class_folders == "no":
        return {}
    is_auto = recipe.class_folders == "auto"
    parts = {
        folder: [
            name
            for name in folder.split("/")
            if name and (may_be_a_class(name) if is_auto else not split_of_folder(name))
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
