"""The one record through which the rest of pm-ingest knows an instrument."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Reference = str
"""An object, as `package.module:name`. It is imported when first needed, so `--help` is quick."""


class Command(NamedTuple):
    """A click command of an instrument's own."""

    summary: str
    command: Reference


class Section(NamedTuple):
    """An instrument's part of the report."""

    anchor: str
    title: str
    template: Path
    """Jinja. Besides `found`, it sees `manifest` and `captures`, and may import parts.html."""
    found: Any


@dataclass(frozen=True)
class Instrument:
    """Name one in the entry point group `pm_ingest.instruments`, under its command's name."""

    summary: str
    """Its line in `--help`."""
    recipe: Reference
    """A subclass of `Recipe`, whose `instrument` has the command's name as its default."""
    adapter: Reference
    """A subclass of `Adapter`."""
    simulator: Reference | None = None
    """`simulate(folder, count, shape)` writes files as the instrument would. Its defaults make
    the demo. A `severity.xlsx` that it writes is the sample sheet."""
    report_section: Reference | None = None
    """`section(version)` returns a `Section`."""
    methods: Reference | None = None
    """`methods(manifest)` returns sentences for a paper: how channels and masks were made."""
    profile: Reference | None = None
    """A subclass of `Profile`, if labs can add facts about their device."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    flags: Mapping[str, str] = field(default_factory=dict)
    """What each flag that only this instrument raises means."""
