"""The folder of corrections, whose files are listed with the source's."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, UsageError
from pm_ingest.formats.correction_names import CORRECTIONS
from pm_ingest.instruments.source import SourceTree, scan_source, stem_of, suffix_of
from pm_ingest.store.decisions import DECISIONS, corrections_folder
from pm_ingest.store.versions import Version

LISTED_DECISIONS = CORRECTIONS + DECISIONS


def with_corrections_in_force(recipe: Recipe, previous: Version | None) -> Recipe:
    """The last version's folder stays in use, or a forgotten option would undo people's work."""
    own = recipe.out.resolve() / "corrections"
    earlier = corrections_folder(previous) if previous else own
    folder = recipe.corrections or earlier
    if folder.resolve() == own:
        return recipe.model_copy(update={"corrections": None})
    if not folder.is_dir():
        if folder.resolve() == earlier and own.is_dir():  # as in a copy of the dataset
            return recipe.model_copy(update={"corrections": None})
        raise IngestError(
            f"{folder}: the folder of corrections is not there. Name it with --corrections; "
            f"to do without, give --corrections {recipe.out / 'corrections'}"
        )
    if recipe.out.resolve().is_relative_to(folder.resolve()) and not _is_source(recipe, folder):
        raise UsageError(f"--corrections {folder} holds the dataset; give them their own folder")
    return recipe.model_copy(update={"corrections": folder})


def folder_of(recipe: Recipe) -> Path:
    return (recipe.corrections or recipe.out / "corrections").resolve()


def scan_inputs(recipe: Recipe) -> SourceTree:
    """The source's files, then the corrections, less the pictures that they were drawn on."""
    source, folder = (
        scan_source(recipe.source, recipe.exclude, recipe.out.resolve()),
        folder_of(recipe),
    )
    if not folder.is_dir():
        return source
    if _is_source(recipe, folder):  # then the masks are simply beside their captures
        if listed := source.files.pop(DECISIONS, None):
            source.files[LISTED_DECISIONS] = listed
        return source
    files = scan_source(folder).files
    locations = {listed.location for listed in files.values()}
    if not source.root.is_relative_to(folder):
        source.files = {p: at for p, at in source.files.items() if at.location not in locations}
    drawn_on = {stem_of(path) for path in files if suffix_of(path) == ".json"}
    for path, listed in files.items():
        if stem_of(path) not in drawn_on or suffix_of(path) in (".json", ".csv"):
            source.files[CORRECTIONS + path] = listed
    return source


@contextlib.contextmanager
def corrections_aside(source: SourceTree) -> Iterator[None]:
    """Hide them from the adapter, which would take them for captures."""
    hidden = {p: source.files.pop(p) for p in list(source.files) if p.startswith(CORRECTIONS)}
    try:
        yield
    finally:
        source.files.update(hidden)


def _is_source(recipe: Recipe, folder: Path) -> bool:
    return folder.resolve() == recipe.source.resolve()
