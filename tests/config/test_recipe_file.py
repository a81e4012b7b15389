"""Recipes as people write and save them."""

import os
import random
from pathlib import Path

import pytest

from pm_ingest import UsageError
from pm_ingest.instruments.recipe_file import load_recipe, shipped_recipes

START = "instrument = 'fluorcam'\nsource = 'exports'\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "lab" / "trial.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def test_paths_start_at_the_file_but_options_at_the_working_folder(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(START + "sheet = 'a.csv'\nprofile = '~/p.toml'\nsplits_from = 'other@2'")
    recipe = load_recipe("lab/trial.toml", {"sheet": "b.csv"})
    assert recipe.paths() == {
        "source": tmp_path / "lab/exports",
        "out": tmp_path / "lab/datasets/fluorcam",
        "sheet": tmp_path / "b.csv",
        "profile": Path.home() / "p.toml",
    }
    assert recipe.splits_from == (tmp_path / "lab/other@2",)


def test_a_shipped_recipe_writes_below_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fluorescence").mkdir()  # a folder of that name is no recipe
    recipe = load_recipe("fluorescence", {"source": "fluorescence"})
    assert recipe.out == tmp_path / "datasets/fluorescence"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_editor_will_do(saved, encoding, line_end):
    text = "# Versuch für Blätter\ninstrument = 'photos'\nsource = 'Blätter'\nfolds = 3\n"
    recipe = load_recipe(saved(text.replace("\n", line_end).encode(encoding)))
    assert (recipe.source.name, recipe.folds) == ("Blätter", 3)


def test_a_relative_path_from_windows_works_anywhere(saved):
    recipe = load_recipe(saved(START + r"sheet = 'scores\day1.csv'"))
    assert recipe.sheet.parts[-2:] == ("scores", "day1.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (START + "overlapp = 3", r"'overlapp' \(nearest: 'overlap'\)"),
        (START + "group-by = 'plot'", "nearest: 'group_by'"),
        ("instrument = 'fluorcam'\nsorce = 'x'", "'sorce'.*'source'"),
        ("instrumnet = 'fluorcam'\nsource = 'x'", "'instrumnet'.*'instrument'"),
        ("instrument = 'flourcam'\nsource = 'x'", "nearest: 'fluorcam'"),
        ("instrument = 'fluorcam'\nout = 'x'\nseed = 1", "source is missing; give --source"),
        ("instrument = 'fluorcam'\nsource = ''", "source is missing"),
        ("", "instrument is missing"),
        ("[recipe]\n" + START, r"remove the line \[recipe\]"),
        (START + r'sheet = "D:\trial\new"', r"sheet was read as 'D:\\trial\\new'.*single quotes"),
        (START + r'exclude = ["ok", "old\backup"]', "exclude was read as.*single quotes"),
        (START + r'sheet = "C:\Users\me.csv"', "line 3.*single quotes"),
        (START + 'out = "D:\\"', "single quotes"),
        (START + r'sample_pattern = "(?P<sample>\d+)"', "single quotes"),
        (START + "sheet = \u201ca.csv\u201d", "curly quotes"),
        (START + "folds =\xa03", "retype its no-break space"),
        (START + "split = 8:1:1", "line 3.*text in quotes"),
        (START + "tile = 1\ntile = 2\n", "each key once"),
        (START + "every = 5\ncron = '* * * * *'", "either every or cron"),
        (START + "seed = " + "9" * 5000, "line 3 is too long"),
        (START + "tile = " + "[\n" * 5000, "nested too deeply"),
        (START + "a." * 40_000 + "a = 1", "line 3 is too long"),
        ("#" * 200_000, "too large"),
        (r"{\rtf1\ansi instrument}", "not plain text"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_mistake_names_the_file_and_the_remedy(saved, text, expected):
    with pytest.raises(UsageError, match=rf"trial\.toml: .*{expected}"):
        load_recipe(saved(text))


@pytest.mark.skipif(os.name == "nt", reason="there it is an ordinary path")
def test_a_drive_letter_is_not_taken_for_a_folder_name(saved):
    path = saved(START + r"out = 'D:\sets'")
    with pytest.raises(UsageError, match="is a Windows path"):
        load_recipe(path)
    assert load_recipe(path, {"out": "/sets"}).out == Path("/sets")


def test_a_misspelt_name_suggests_a_shipped_recipe():
    with pytest.raises(UsageError, match="nearest: 'fluorescence'"):
        load_recipe("flourescence")


ODD_VALUES = [
    *("0", "-1", "1e308", "inf", "nan", "true", "9" * 400, "0x" + "f" * 5000, "2024-05-01"),
    *("12:30:00", "''", "'x'", "'~nobody/x'", f"'{'x' * 1900}'", "'('", "'a=b'", "'1:nan'"),
    *("'(?P<sample>a{99999999999999999999})'", f"'{'(' * 1900}'", "[]", "[[]]", "[1, 2, 3, 4]"),
    *("['a', 1]", "[{a = 1}]", "{}", "{a = {b = 1}}", "{hue = [1]}", r'"\u0000"', "'\\'"),
]


def is_accepted(path):
    """Any other exception fails the test."""
    try:
        load_recipe(path).settings()
    except UsageError as error:
        assert str(error).startswith(f"{path}: ")
        assert len(str(error)) < 2500
        return False
    return True


@pytest.mark.parametrize("name", shipped_recipes())
def test_any_value_of_any_key_gives_a_recipe_or_a_message(saved, name):
    model = type(recipe := load_recipe(name, {"source": "x"}))
    base = {"instrument": repr(recipe.instrument), "source": "'x'", "augment": "'grading'"}
    outcomes = {
        is_accepted(saved("\n".join(f"{k} = {v}" for k, v in (base | {key: value}).items())))
        for key in model.model_fields
        for value in ODD_VALUES
    }
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", shipped_recipes())
def test_any_damage_gives_a_recipe_or_a_message(saved, name):
    lines = shipped_recipes()[name].read_bytes().splitlines(keepends=True)
    whole = b"source = 'x'\n" + b"".join(line for line in lines if not line.startswith(b"#"))
    draw, outcomes = random.Random(name), set()
    for _ in range(400):
        data = bytearray(whole)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(data))
            noise = draw.choice([draw.randbytes(2), bytes(draw.choices(b"\"'\\[]{}=.,#\n-0", k=2))])
            data[at : at + draw.randrange(4)] = noise[: draw.randrange(3)]
        outcomes.add(is_accepted(saved(bytes(data))))
    assert outcomes == {True, False}
