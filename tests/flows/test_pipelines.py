"""Each shipped recipe, run by name on simulated data, gives its paper's dataset."""

import pytest
from click.testing import CliRunner
from kit import manifest, table

from pm_ingest import open_dataset
from pm_ingest.cli import cli
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames
from pm_ingest.instruments.recipe_file import load_recipe
from pm_ingest.stages.pipeline import run_recipe

# The shape of a tile, the splits, the number of folds, and the copies of each train tile.
PAPERS = {
    "fluorescence": ((180, 180, 3), {"train", "val", "test"}, 5, 4),
    "segmentation": ((512, 512, 3), {"train", "val", "test"}, 0, 1),
    "polarization": ((256, 256, 2), {"train", "val"}, 10, 0),
    "grading": ((256, 1024, 3), {"train", "val"}, 0, 1),
}
WRITERS = {
    "segmentation": write_annotated_photos,
    "polarization": write_polar_frames,
    "grading": write_graded_photos,
}


@pytest.mark.parametrize("name", PAPERS)
def test_a_paper_s_recipe(name, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"source": "source"}
    if name == "fluorescence":
        write_sheet(tmp_path / "s.xlsx", write_fluorcam_trial(source, 12, (768, 1024)))
        options["sheet"] = "s.xlsx"
    else:
        WRITERS[name](source, 12, (384, 512))
    summary = run_recipe(load_recipe(name, options))
    assert (summary.captures, summary.rejected) == (12, [])

    shape, splits, folds, copies = PAPERS[name]
    dataset = tmp_path / "datasets" / name
    captures, tiles = table(dataset, "captures"), table(dataset, "tiles")
    assert open_dataset(dataset, split="train")[0]["image"].shape == shape
    assert (set(captures.split), captures.fold.nunique()) == (splits, folds)
    originals = tiles[tiles.augmentation.isna()]
    if name == "grading":
        commonest = originals[originals.split == "train"].label.value_counts().max()
        assert set(tiles[tiles.split == "train"].label.value_counts()) == {2 * commonest}
    else:
        assert len(tiles) - len(originals) == copies * (originals.split == "train").sum()
    key, names = {
        "fluorescence": ("labels", ["healthy", "mild", "moderate"]),
        "segmentation": ("mask_classes", ["background", "leaf", "spore"]),
        "polarization": ("channels", ["dop", "aop"]),
        "grading": ("labels", ["0", "1", "3", "5", "7", "9"]),
    }[name]
    assert manifest(dataset)[key] == names


def test_the_list_names_each_paper():
    lines = CliRunner().invoke(cli, ["recipe"]).stdout.splitlines()
    assert {line.split()[0] for line in lines} == PAPERS.keys()


@pytest.mark.parametrize("name", [*PAPERS, "polar"])
def test_a_printed_recipe_works_once_its_source_is_filled_in(name, tmp_path):
    text = CliRunner().invoke(cli, ["recipe", name]).stdout
    for key in ("source", "every", "augment_range"):
        text = text.replace(f"# {key} =", f"{key} =")
    (tmp_path / "mine.toml").write_text(text)
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.source.parent, recipe.every) == (tmp_path, 600)
