"""Writes the reference pages from the code: `python docs/make_reference.py docs/reference`."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

import pm_ingest
from pm_ingest.cli import cli
from pm_ingest.cli.preview import leaves_preview
from pm_ingest.config.profile import shipped_folder
from pm_ingest.instruments.registry import instruments
from pm_ingest.report.attention import FLAG_MEANINGS
from pm_ingest.store.parquet import schema_of
from pm_ingest.store.records import TABLES, Manifest

NOTE = "<!-- Written by docs/make_reference.py. Change the code, and not this page. -->"
BUILT_IN = sorted(n for n, each in instruments().items() if each.recipe.startswith("pm_ingest."))


def table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    for row in (header, ["---"] * len(header), *rows) if rows else ():
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
    yield ""


def options_of(command: click.Command) -> list[list[str]]:
    options = (each for each in command.params if isinstance(each, click.Option))
    records = (option.get_help_record(click.Context(command)) for option in options)
    # Markdown would take the <instrument> of `datasets/<instrument>` for a tag.
    return [
        [f"`{flag}`", " ".join(text.split()).replace("<", "&lt;")]
        for flag, text in filter(None, records)
    ]


def section(name: str, command: click.Command, options: list[list[str]]) -> Iterator[str]:
    usage = " ".join(command.collect_usage_pieces(click.Context(command)))
    yield f"## `{name}`\n\n```text\npm-ingest {name} {usage}\n```\n"
    yield inspect.cleandoc(command.help or "").replace("\b\n", "") + "\n"
    yield from table(["Option", "Meaning"], options)
    if command.epilog:
        yield "```text\n" + command.epilog.replace("\b\n", "") + "\n```\n"


def field_notes(record: type) -> dict[str, str]:
    """By field, the docstring that follows it."""
    return dict(re.findall(r'(\w+): .*\n +"""(.*)"""', inspect.getsource(record)))


def commands() -> Iterator[str]:
    context = click.Context(cli, info_name="pm-ingest")
    plugins = instruments().keys() - BUILT_IN
    names = BUILT_IN + [n for n in cli.list_commands(context) if n not in (*BUILT_IN, *plugins)]
    every = {name: cli.get_command(context, name) for name in names}
    shared = [
        row
        for row in options_of(every[BUILT_IN[0]])
        if all(row in options_of(every[name]) for name in BUILT_IN)
    ]
    yield "# Commands and options\n\n## Options of every instrument\n"
    yield "Each is also a recipe key and a keyword of `ingest`: `--group-by` is `group_by`.\n"
    yield from table(["Option", "Meaning"], shared)
    for name, command in every.items():
        own = [row for row in options_of(command) if name not in BUILT_IN or row not in shared]
        yield from section(name, command, own)
    trays = leaves_preview([BUILT_IN[0], "SOURCE"])
    own = [row for row in options_of(trays) if row not in options_of(every[BUILT_IN[0]])]
    yield "## `preview INSTRUMENT`\n\n```text\npm-ingest preview INSTRUMENT SOURCE [OPTIONS]\n```\n"
    yield f"{trays.help} It also takes the instrument's options, such as `--leaves`.\n"
    yield from table(["Option", "Meaning"], own)


def call_of(name: str, function: object) -> str:
    """Types would double its length, and the docstrings give them."""
    signature = inspect.signature(function)
    plain = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return name + str(signature.replace(parameters=plain, return_annotation=signature.empty))


def python() -> Iterator[str]:
    yield "# Python functions\n"
    for name in pm_ingest.__all__:
        thing = getattr(pm_ingest, name)
        yield f"## `{name}`\n"
        if inspect.isfunction(thing):
            yield f"    {call_of(f'pm_ingest.{name}', thing)}\n"
        if dataclasses.is_dataclass(thing):
            notes = field_notes(thing)
            fields = [[f"`.{f.name}`", notes.get(f.name, "")] for f in dataclasses.fields(thing)]
            yield from table(["Field", "Note"], fields)
        else:
            yield f"{inspect.getdoc(thing)}\n"
        members = vars(thing).items() if inspect.isclass(thing) else ()
        rows = [
            [
                f"`.{call_of(key, member) if inspect.isfunction(member) else key}`",
                " ".join(doc.split()),
            ]
            for key, member in members
            if not key.startswith("_")
            and (inspect.isfunction(member) or isinstance(member, property))
            if (doc := inspect.getdoc(member))
        ]
        yield from table(["Member", "Gives"], rows)


def flags() -> Iterator[str]:
    yield "# Flags\n\nA flag marks a capture that a person should look at.\n"
    groups = {"Any instrument": FLAG_MEANINGS}
    groups |= {f"`{name}`": instruments()[name].flags for name in BUILT_IN}
    for title, meanings in groups.items():
        if not meanings:
            continue
        yield f"## {title}\n"
        yield from table(
            ["Flag", "Meaning"], [[f"`{k}`", str(v)] for k, v in sorted(meanings.items())]
        )


def files() -> Iterator[str]:
    yield "# The files of a version\n"
    yield "[Datasets](../datasets.md#what-is-on-disk) says what each is for.\n\n## manifest.json\n"
    keys = Manifest.model_json_schema(mode="serialization")["properties"]
    yield from table(
        ["Key", "Note"], [[f"`{k}`", v.get("description", "")] for k, v in keys.items()]
    )
    for name, row_type in TABLES.items():
        notes = field_notes(row_type)
        yield f"## {name}.parquet\n"
        rows = [[f"`{c.name}`", f"`{c.type}`", notes.get(c.name, "")] for c in schema_of(row_type)]
        yield from table(["Column", "Type", "Note"], rows)


def profiles() -> Iterator[str]:
    yield "# Profiles and recipes\n\nThese files come with pm-ingest.\n"
    for kind, folder in (("Profile", "instruments"), ("Recipe", "pipelines")):
        for path in sorted(shipped_folder(folder).glob("*.toml")):
            yield f"## {kind} `{path.stem}`\n\n```toml\n{path.read_text(encoding='utf-8')}```\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for page in (commands, python, flags, files, profiles):
        text = re.sub(r"\n{3,}", "\n\n", "\n".join([NOTE, "", *page()])).rstrip() + "\n"
        (folder / f"{page.__name__}.md").write_text(text, encoding="utf-8", newline="\n")
