"""`preview INSTRUMENT SOURCE`: pictures of each frame's numbered leaves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pm_ingest.cli.ingest import options_of_instrument
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.config.addresses import local_path
from pm_ingest.config.command_line import given
from pm_ingest.errors import BadFile, IngestError, UsageError
from pm_ingest.instruments.registry import instruments, make_recipe

_SOME_REJECTED = 3
_NOT_FOR_PICTURES = ("out", "dry_run", "as_json")


def leaves_preview(arguments: Sequence[str]) -> click.Command | None:
    """The command for what follows `preview`, or None if that is meant for an instrument's own."""
    # An instrument may have a `--layout` of its own, which names no Labelme file.
    cuts = any(word.startswith("--leaves") or word.lower().endswith(".json") for word in arguments)
    first, second = (*arguments, "", "")[:2]
    # In `preview polar --out x`, a folder has the instrument's name.
    has_source = second in ("-h", "--help") or (second and not second.startswith("-"))
    if first in instruments() and (cuts or has_source):
        return _command_of(first)
    if cuts:
        raise UsageError(
            "to show the leaves of trays, name the instrument first: "
            f"pm-ingest preview {'|'.join(instruments())} SOURCE --leaves auto"
        )
    return None


def _command_of(instrument: str) -> click.Command:
    def preview(pictures: Path, **values: Any) -> None:
        from pm_ingest.stages.preview import write_previews

        keys = given(values)
        if "layout" not in keys:
            keys.setdefault("leaves", "auto")
        recipe = make_recipe(keys, as_options=True)
        written = rejected = 0
        for result in write_previews(recipe, local_path(pictures)):
            if isinstance(result, BadFile):
                echo_lines([f"Rejected {result}"], err=True)
                rejected += 1
            else:
                echo_lines([f"{result[0]}: leaves {', '.join(result[1])}"])
                written += 1
        if not written:
            raise IngestError(f"{recipe.source}: every frame is rejected")
        click.echo(f"Wrote pictures of {written} of {written + rejected} frames")
        click.get_current_context().exit(_SOME_REJECTED if rejected else 0)

    own = [
        click.Argument(["instrument"], metavar=instrument),
        click.Argument(["source"]),
        click.Option(
            ["--out", "pictures"],
            type=click.Path(file_okay=False, path_type=Path),
            default="previews",
            show_default=True,
            help="Folder for the pictures",
        ),
        click.Option(
            ["--dataset", "out"],
            metavar="DIR",
            help="The dataset whose leaves keep their names. Default: datasets/<instrument>",
        ),
    ]
    shared = [o for o in options_of_instrument(instrument) if o.name not in _NOT_FOR_PICTURES]
    return click.Command(
        "preview",
        callback=preview,
        params=[*own, *shared],
        help="Write a picture of each frame, with its leaves outlined and named.",
    )
