"""Options that hold groups together stay in force, until `--resplit`."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.doubts import split_history
from pm_ingest.samples.identity import loose_key
from pm_ingest.store.records import Notice, SplitRow
from pm_ingest.store.versions import Version, open_version, parse_dataset, version_numbers


def left_out_options(recipe: Recipe, previous: Version | None) -> dict[str, Any]:
    """The options of the last version that this run lacks, with the values to use."""
    if recipe.resplit or not previous:
        return {}
    before = previous.manifest.recipe
    kept = {
        key: before[key]
        for key in ("sample_pattern", "group_by", "group_within")
        if before.get(key) is not None and getattr(recipe, key) is None
    }
    earlier = followed_by(previous, previous.root)
    given = {parse_dataset(path)[0].resolve() for path in recipe.splits_from}
    lacking = [path for path in earlier if parse_dataset(path)[0].resolve() not in given]
    if given:  # one that is gone has probably moved to where the user now says
        lacking = list(filter(_exists, lacking))
    if lacking:
        kept["splits_from"] = (*lacking, *recipe.splits_from)
    return kept


def followed_by(version: Version, root: Path) -> list[Path]:
    """The datasets of its `--splits-from`, whose stored paths start at `root`."""
    stored = version.manifest.recipe.get("splits_from") or []
    paths = [stored] if isinstance(stored, str) else stored  # format 1 had only one
    return [Path(os.path.normpath(root / path)) for path in paths]


def choices_in_force(
    recipe: Recipe, previous: Version | None, naming: str | None
) -> dict[str, Any]:
    """The last version's choices. `naming` says how this run names the places of cut frames."""
    choices = dict(previous.manifest.choices) if previous else {}
    before = choices.get("trays", {}).get("naming")
    if previous and before != naming:
        if not recipe.resplit:
            was = f"cut frames into leaves, named by {before}" if before else "kept frames whole"
            raise IngestError(
                f"version {previous.number} of {recipe.out} {was}, so this run's captures could "
                "not keep their splits. Give --leaves or --layout as before, choose another --out, "
                "or split afresh with --resplit"
            )
        choices.pop("trays", None)
    return choices


def notice_of(inherited: Mapping[str, Any]) -> Notice:
    items = [
        f"--{key.replace('_', '-')} {value}"
        for key, values in inherited.items()
        for value in (values if isinstance(values, tuple) else [values])
    ]
    message = (
        "Options kept from the last version, so that no group comes apart (--resplit drops them)"
    )
    return Notice(kind="options_kept", message=message, items=items)


def followed_histories(recipe: Recipe, inherited: Collection[str]) -> dict[str, list[SplitRow]]:
    """By dataset. If one that the user did not name in this run is gone, new leaves just wait."""
    return {
        str(path): split_history(open_version(path))
        if _exists(path) or "splits_from" not in inherited
        else []
        for path in recipe.splits_from
    }


def _exists(dataset: Path) -> bool:
    return bool(version_numbers(parse_dataset(dataset)[0]))


def require_groups_kept(recipe: Recipe, previous: Version, group_of: Mapping[str, str]) -> None:
    """Refuse another pattern or column, or the loss of the sheet, if it parts what was joined."""
    before = previous.manifest.recipe
    had_pattern = "(?P<sample>" in (before["sample_pattern"] or "")
    changes = {}
    if had_pattern and before["sample_pattern"] != recipe.sample_pattern:
        changes["sample_id"] = "another --sample-pattern"
    elif before["sheet"] and not recipe.sheet and not recipe.sample_pattern:
        changes["sample_id"] = "leaving out --sheet"
    if before["group_by"] and before["group_by"] != recipe.group_by:
        changes[before["group_by"].strip().lower()] = "another --group-by"
    if not changes:
        return
    captures = previous.table("captures").to_pydict()
    for column, change in changes.items():
        groups = defaultdict(set)
        for capture_id, value in zip(
            captures["capture_id"], captures.get(column, ()), strict=False
        ):
            if value is not None and capture_id in group_of:
                groups[loose_key(value)].add(group_of[capture_id])
        if parted := sorted(value for value, now in groups.items() if len(now) > 1):
            raise IngestError(
                f"{change} would part captures that version {previous.number} kept together "
                f"({some_of(parted)}). Undo the change, or allow it with --resplit"
            )
