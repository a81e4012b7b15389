"""The checksums of files that a scheduled run has read, so that the next need not read them.

Only runs that wait for files to settle trust sizes and times. All others read every byte.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.source import SourceTree
from pm_ingest.store.records import FileRow
from pm_ingest.store.writing import move_into_place, scratch_path


def _notes(recipe: Recipe) -> Path | None:
    is_trusting = recipe.settle and not (recipe.dry_run or recipe.repair)
    return recipe.out.resolve() / "cache" / "checksums.json" if is_trusting else None


def recall_checksums(recipe: Recipe, source: SourceTree) -> None:
    """Give each listed file the checksum that it had at this place, size and time.

    Every run consults the tables and annotations of all days, so those are kept on this computer.
    """
    if notes := _notes(recipe):
        from pm_ingest.store.downloads import Downloads

        source.copies = Downloads()
        try:
            known = {tuple(state): digest for *state, digest in json.loads(notes.read_bytes())}
        except (FileNotFoundError, ValueError, TypeError):
            return
        source.checksums = {p: known[state] for p, state in source.files.items() if state in known}


def remember_checksums(recipe: Recipe, source: SourceTree, files: Iterable[FileRow]) -> None:
    """The caller holds the dataset's lock."""
    if notes := _notes(recipe):
        used = {row.path: row.checksum for row in files if row.status == "used" and row.checksum}
        known = [(*source.files[p], digest) for p, digest in used.items() if p in source.files]
        scratch = scratch_path(recipe.out.resolve())
        scratch.write_text(json.dumps(known))
        move_into_place(scratch, notes)
