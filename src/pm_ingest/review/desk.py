"""What a reviewer can do with a dataset: look at it, decide, and publish the next version."""

import threading
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from pm_ingest.errors import IngestError, UsageError
from pm_ingest.report.page import Page
from pm_ingest.review.views import Views
from pm_ingest.stages.again import recipe_of, require_own_source
from pm_ingest.store.decisions import (
    Decision,
    corrections_folder,
    read_decisions,
    record_decision,
)
from pm_ingest.store.diff import diff_versions
from pm_ingest.store.versions import open_version, version_numbers

_MOST_CAPTURES_AT_ONCE = 2000  # beyond, the page opens first and its findings follow
_MOST_LINES = 200

_Label = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"
    ),
]


class Changes(BaseModel):
    """The parts of a decision that change. Those that are not given stay as the file has them."""

    model_config = ConfigDict(extra="forbid", strict=True)

    exclude: bool = False
    label: _Label | None = None
    severity: float | None = Field(None, ge=0, le=100)
    accepted: bool = False


class Desk:
    """One version at a time: the latest, unless the user named another."""

    def __init__(self, root: Path, pinned: int | None, by: tuple[str, ...] = ()) -> None:
        self._root, self._pinned, self._by = root, pinned, by
        self._deciding = threading.Lock()
        self._open(pinned)

    def _open(self, number: int | None) -> None:
        page = Page(open_version(self._root, number), self._by)
        self._shown = page, Views(page.pictures)

    def at(self, number: int) -> tuple[Page, Views]:
        """A tab that still shows an earlier version must not act on this one."""
        page, views = self._shown
        if page.version.number != number:
            raise IngestError(f"Version {page.version.number} is shown now. Reload this page.")
        return page, views

    def front_page(self) -> str:
        wanted = self._pinned or max(version_numbers(self._root), default=None)
        if wanted != self._shown[0].version.number:
            self._open(wanted)
        page = self._shown[0]
        extra: dict[str, Any] = {"version": page.version.number}
        try:
            found, _ = _decisions_of(page)
            extra["decisions"] = [(name, _for_the_page(each)) for name, each in found.items()]
        except IngestError as error:
            extra["trouble"] = str(error)
        is_large = len(page.contents.captures) > _MOST_CAPTURES_AT_ONCE
        return page.served(("findings", "figures") if is_large else ("figures",), extra)

    def decide(self, page: Page, name: str, changes: Changes) -> dict[str, Any]:
        version = page.version
        require_own_source(version)
        with self._deciding:
            found, renamed = _decisions_of(page)
            before = found.get(name, Decision())
            decision = before._replace(**changes.model_dump(exclude_unset=True))
            if decision.label:
                decision = decision._replace(label=unicodedata.normalize("NFC", decision.label))
            if name not in found or name in page.contents.positions:
                capture = page.contents.captures[position_of(page, name)]
                decision = decision._replace(content=capture.content)
            folder, encoding = corrections_folder(version), version.manifest.recipe.get("encoding")
            record_decision(folder, name, decision, renamed=renamed, encoding=encoding)
        return _for_the_page(decision)

    def write_prelabel(self, page: Page, name: str) -> str:
        from pm_ingest.stages.prelabels import write_prelabel

        path = write_prelabel(page.version, name, corrections_folder(page.version))
        return f"Open {path} in Labelme, correct it and save it. Then publish the next version."

    def publish(self, page: Page) -> dict[str, Any]:
        """With the latest version's settings, through the stages that any ingest runs."""
        from pm_ingest.stages.pipeline import run_recipe

        with self._deciding:
            summary = run_recipe(recipe_of(open_version(self._root)))
        latest, self._pinned = open_version(self._root, summary.version), None
        lists = diff_versions(page.version, latest).sections()
        if summary.rejected:
            lists["Rejected files"] = [f"{row['path']}: {row['reason']}" for row in summary.faults]
        seen = page.version.manifest.notices
        lists |= {each.message: each.items for each in summary.notices if each not in seen}
        titles = {"published": f"Published version {latest.number}"}
        return {
            "title": titles.get(summary.status, f"Version {latest.number} is up to date"),
            "version": latest.number,
            "lists": [(title, _first_of(lines)) for title, lines in lists.items()],
        }


def position_of(page: Page, name: str) -> int:
    if name not in page.contents.positions:
        raise UsageError(f"Version {page.version.number} has no capture {name!r}.")
    return page.contents.positions[name]


def _decisions_of(page: Page) -> tuple[dict[str, Decision], dict[str, str]]:
    """By each capture's id in this version; and that id, where the file has an earlier one.

    As in an ingest, a decision goes with its picture, and not to another that took its name.
    """
    version, contents = page.version, page.contents
    listed = read_decisions(corrections_folder(version), version.manifest.recipe.get("encoding"))
    holders = defaultdict(list)
    for capture in contents.captures if listed else ():
        holders[capture.content].append(capture.capture_id)
    found, renamed = {}, {}
    for name, decision in listed.items():
        own = holders.get(decision.content or "", [])
        has_pixels = (
            name in contents.positions and contents.captures[contents.positions[name]].height_px
        )
        if len(own) == 1 and own != [name]:
            found[own[0]], renamed[name] = decision, own[0]
        elif name in own or not (decision.content and has_pixels):
            found.setdefault(name, decision)
    return found, renamed


def _for_the_page(decision: Decision) -> dict[str, Any]:
    return {key: getattr(decision, key) for key in Changes.model_fields}


def _first_of(lines: list[str]) -> list[str]:
    rest = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return lines[:_MOST_LINES] + rest
