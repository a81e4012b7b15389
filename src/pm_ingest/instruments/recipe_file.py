"""Reading a recipe from its TOML file."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Container, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from pm_ingest.config.addresses import is_address, without_addresses
from pm_ingest.config.profile import shipped_folder
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import UsageError, did_you_mean
from pm_ingest.formats.text import decode_text
from pm_ingest.instruments.registry import instruments, make_recipe

_MOST_BYTES = 100_000
_LONGEST_LINE = 2000  # the parser's memory grows with the square of a dotted key
_BACKSLASHES = (
    "between double quotes, a backslash starts an escape (\\t is a tab, \\n a new line). "
    "Put Windows paths and patterns in single quotes: 'D:\\trial\\new'"
)


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped_folder("pipelines").glob("*.toml"))}


def find_recipe(name: str | Path) -> Path:
    """Return the file of this name, else the shipped recipe of this name."""
    shipped = shipped_recipes()
    for path in (Path(name), shipped.get(str(name)), Path(f"{name}.toml")):
        if path and os.path.isfile(path):  # noqa: PTH113 (Path's raises on an overlong name)
            return path
    raise UsageError(
        f"{name}: no such recipe file{did_you_mean(Path(name).stem, shipped)}. "
        f"Give a TOML file, or one of {', '.join(shipped)}"
    )


def load_recipe(
    name: str | Path, options: Mapping[str, Any] | None = None, only: Container[str] | None = None
) -> Recipe:
    """Read a recipe file, or a shipped recipe by name, with `options` in place of its keys.

    Paths come back absolute. Those in a file start at that file; those in `options`, and in a
    recipe given by name, at the working folder. With `only`, the file's other keys are passed over.
    """
    path, options = find_recipe(name), options or {}
    is_by_name = path == shipped_recipes().get(str(name))
    try:
        keys = {key: value for key, value in _read_keys(path).items() if key not in options}
        if only is not None:
            keys = {key: value for key, value in keys.items() if key in only}
        _refuse_escapes(keys)
        recipe = _checked(keys | dict(options))
        start = Path() if is_by_name else path.parent
        paths: dict[str, Any] = {
            key: _absolute(key, value, Path() if key in options else start)
            for key, value in recipe.paths().items()
        }
        paths["splits_from"] = tuple(
            _absolute("splits_from", dataset, Path() if "splits_from" in options else start)
            for dataset in recipe.splits_from
        )
        if recipe.push and not is_address(recipe.push):
            folder = _absolute("push", Path(recipe.push), Path() if "push" in options else start)
            paths["push"] = str(folder)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None
    return recipe.model_copy(update=paths)


def _read_keys(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise UsageError("is too large to be a recipe; `pm-ingest recipe` lists some to start from")
    text = decode_text(path.read_bytes())
    if "\0" in text or text.startswith("{\\rtf"):
        raise UsageError("is not plain text; save the recipe as such, in UTF-8")
    lines = re.split(r"\r\n?|\n", text)
    for number, line in enumerate(lines, start=1):
        if len(line) > _LONGEST_LINE:
            raise UsageError(f"line {number} is too long; give a long list one item a line")
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        raise UsageError("is nested too deeply to be a recipe") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(_explain_syntax(str(error), lines)) from None


def _explain_syntax(cause: str, lines: list[str]) -> str:
    place = re.search(r"\(at line (\d+)", cause)
    line = (lines[int(place[1]) - 1] if place else lines[-1]).strip()
    remedy = "write each line as key = value, with text in quotes"
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        remedy = "replace the curly quotes by straight ones"
    elif odd := re.search("[\xa0\u200b\u3000\uff01-\uff5e]", line):
        remedy = f"retype its {unicodedata.name(odd[0]).lower()} as the plain character"
    elif re.match(r"[^'#]*\"[^\"]*\\", line):
        remedy = _BACKSLASHES
    elif "overwrite" in cause:
        remedy = "give each key once"
    return f"is not valid TOML: {cause}: {without_addresses(line):.120}; {remedy}"


def _refuse_escapes(keys: Mapping[str, Any]) -> None:
    """`"D:\\trial\\new"` is valid TOML, and names a folder with a tab and a new line in it."""
    for key, value in keys.items():
        for text in _texts(value):
            if re.search(r"[\x00-\x1f]", text):
                shown = without_addresses(text)
                raise UsageError(f"{key} was read as {shown!r:.120}: {_BACKSLASHES}")


def _texts(value: Any) -> Iterator[str]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return (item for item in (value, *items) if isinstance(item, str))


def _checked(keys: dict[str, Any]) -> Recipe:
    remedies = {
        "instrument": f'add instrument = "..." with one of {", ".join(instruments())}',
        "source": "give --source DIR, or add source = 'DIR'",
    }
    for key, remedy in remedies.items():
        if keys.get(key, "") == "":
            for other in keys.keys() - Recipe.model_fields.keys():
                if isinstance(keys[other], dict) and key in keys[other]:
                    raise UsageError(f"remove the line [{other}]: a recipe has no sections")
                if hint := did_you_mean(other, [key]):
                    raise UsageError(f"{key} is missing, and {other!r} may be meant for it{hint}")
            raise UsageError(f"{key} is missing; {remedy}")
    return make_recipe(keys)


def _absolute(key: str, path: Path, start: Path) -> Path:
    if os.name != "nt" and "\\" in str(path):
        if PureWindowsPath(path).drive:
            raise UsageError(f"{key} {path} is a Windows path; give the one that it has here")
        if not os.path.exists(start / path):  # noqa: PTH110 (Path's raises on an overlong name)
            path = Path(PureWindowsPath(path).as_posix())  # a colleague's recipe: 'data\day1'
    # Unlike Path's own, this leaves "~name" alone where there is no such user.
    return (start / os.path.expanduser(path)).absolute()  # noqa: PTH111
