"""Sorting photos into captures, by their names and folders."""

import posixpath
from collections import Counter, defaultdict

from pm_ingest.formats.photos import PHOTO_SUFFIXES
from pm_ingest.instruments.capture import CapturePlan, Discovery, Layout
from pm_ingest.instruments.drawn_masks import MASK_ENDING
from pm_ingest.instruments.photos.class_folders import classes_of
from pm_ingest.instruments.photos.recipe import PhotosRecipe
from pm_ingest.instruments.source import SourceTree, stem_of, suffix_of
from pm_ingest.samples.days import is_day
from pm_ingest.store.records import Notice


def plan_photos(source: SourceTree, recipe: PhotosRecipe, layout: Layout) -> Discovery:
    paths = [path for path in source.files if suffix_of(path) in PHOTO_SUFFIXES]
    masks = {path for path in paths if path.casefold().endswith(MASK_ENDING)}
    paths = [path for path in paths if path not in masks]
    stems = Counter(map(stem_of, paths))
    classes = classes_of(set(map(posixpath.dirname, paths)), recipe)
    found = Discovery(layout, [])
    filed = {path: (_name_of(path), classes.get(posixpath.dirname(path))) for path in paths}
    classes_on_a_day = defaultdict(set)
    for path, (name, label) in filed.items():
        day = tuple(filter(is_day, path.split("/")[:-1]))
        classes_on_a_day[name.casefold(), day].add(label)
    reused = {name for (name, _), labels in classes_on_a_day.items() if len(labels) > 1}
    for path, (name, label) in filed.items():
        stem, is_reused = stem_of(path), name.casefold() in reused
        # `1.jpg` in two class folders of one day may be two leaves: two samples, of one group.
        sample_id = f"{label}/{name}" if label and is_reused else name
        # IMG_1.HEIC beside IMG_1.JPG: two captures of one leaf.
        plan = CapturePlan(path if stems[stem] > 1 else stem, sample_id, {"photo": path})
        plan.label = label
        found.plans.append(plan)
    if classes and recipe.class_folders == "auto":
        message = "Folders read as classes (if they are not, add --class-folders no)"
        names = [", ".join(sorted(set(classes.values())))]
        found.notices.append(Notice(kind="class_folders", message=message, items=names))
    return found


def _name_of(path: str) -> str:
    return posixpath.basename(stem_of(path))
