"""Applying decisions.csv to the captures, once their content is known."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pm_ingest.errors import did_you_mean
from pm_ingest.samples.identity import loose_key
from pm_ingest.stages.discover import leave_out
from pm_ingest.stages.trays import Captures
from pm_ingest.store.decisions import DECISIONS, Decision
from pm_ingest.store.records import CaptureRow, Notice

_BOUND = "decisions"
"""Among a version's choices: the contents that each typed row has meant, to follow a rename."""


def apply_decisions(captures: Captures) -> tuple[Captures, dict[str, Decision]]:
    """Leave out what is excluded. Returns the rest, and the decisions by their present ids."""
    survey, earlier = captures.survey, captures.choices.pop(_BOUND, {})
    if not survey.decisions:
        return captures, {}
    index, bound = _Index(captures), {}
    decided: dict[str, Decision] = {}
    unmatched = []
    for name, decision in survey.decisions.items():
        was, said = earlier.get(name), list(decision[:3])
        named = index.named(name)
        if decision.content:
            meant = index.having([decision.content], named)
        elif was and (was["said"] == said or not named):
            meant, bound[name] = index.having(was["contents"], named), was | {"said": said}
        else:
            meant = named
            if contents := sorted(filter(None, map(index.contents.get, named))):
                bound[name] = {"said": said, "contents": contents}
        for capture_id in meant:
            decided[capture_id] = _combined(decided.get(capture_id), decision)
        changes_nothing = decision._replace(accepted=False).is_empty
        if not meant and not changes_nothing and name not in index.left_out:
            why = "is now another picture" if named else "names no single capture"
            unmatched.append(f"{name}: {why}{'' if named else did_you_mean(name, index.contents)}")
    if bound:
        captures.choices[_BOUND] = bound
    if unmatched:
        message = f"Rows of {DECISIONS} that match no capture, and are not used"
        captures.notices.append(
            Notice(kind="unmatched_decisions", message=message, items=unmatched)
        )
    excluded = {name for name, decision in decided.items() if decision.exclude}
    return _without(captures, excluded, index.contents), decided


def _combined(first: Decision | None, second: Decision) -> Decision:
    """Of a row for a whole tray and one for its leaf, say."""
    if first is None:
        return second
    severity = first.severity if second.severity is None else second.severity
    return Decision(first.exclude or second.exclude, second.label or first.label, severity)


def _without(captures: Captures, excluded: set[str], contents: Mapping[str, Any]) -> Captures:
    # A copy, since a task that is retried must find the survey as it was.
    survey = dataclasses.replace(captures.survey, files=list(captures.survey.files))
    for found in captures.readings:
        if found.plan.capture_id in excluded:
            leave_out(survey, found.plan, f"excluded by {DECISIONS}")
    gone = {contents[name] for name in excluded}
    before = survey.previous.rows(CaptureRow) if survey.previous and gone else []
    return captures._replace(
        survey=survey,
        readings=[found for found in captures.readings if found.plan.capture_id not in excluded],
        absorbed=captures.absorbed | {row.capture_id for row in before if row.content in gone},
    )


class _Index:
    def __init__(self, captures: Captures) -> None:
        self.contents: dict[str, str | None] = {}
        """By id. None for a capture that is rejected, or has no pixels."""
        self.left_out = {
            row.capture_id for row in captures.survey.files if row.status == "excluded"
        }
        self._by_content, self._by_id = defaultdict(list), defaultdict(list)
        self._by_frame, self._by_ending = defaultdict(list), defaultdict(list)
        for found in captures.readings:
            name = found.plan.capture_id
            done = captures.results[name].finished if name in captures.results else None
            self.contents[name] = done.content if done else None
            self._by_content[self.contents[name]].append(name)
            self._by_id[loose_key(name)].append(name)
            if frame := captures.survey.identities[name].frame:
                self._by_frame[loose_key(frame.capture_id)].append(name)
            for spelling in (name, *found.plan.files.values()):
                parts = spelling.split("/")
                for start in range(len(parts)):
                    self._by_ending[loose_key("/".join(parts[start:]))].append(name)

    def named(self, name: str) -> list[str]:
        """A frame's id means all its leaves. Folders may be left out, or a file named."""
        key = loose_key(name)
        if name in self.contents:
            return [name]
        alike = list(dict.fromkeys(self._by_id.get(key) or self._by_ending.get(key, [])))
        return self._by_frame.get(key) or (alike if len(alike) == 1 else [])

    def having(self, contents: Sequence[str], named: Sequence[str]) -> list[str]:
        """Of identical copies, the one that is named. Without pixels, the name must do."""
        meant = []
        for content in contents:
            holders = self._by_content.get(content, [])
            meant += [name for name in holders if name in named] or holders
        return meant or [name for name in named if self.contents[name] is None]
