"""Seasons joined into one dataset, and folds that leave one of them out."""

import shutil

import numpy as np
import pandas as pd
import pytest
from kit import FIXTURES, captures, manifest, places, run, table, write_leaf, write_scores
from PIL import Image

from pm_ingest import IngestError, ingest, merge, open_dataset
from pm_ingest.export import export_dataset
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version


@pytest.fixture
def season(tmp_path):
    def build(year, count=9, seeds=None, **options):
        source = tmp_path / f"source{year}"
        for number, seed in enumerate(seeds or range(year * 100, year * 100 + count)):
            write_leaf(source / f"leaf{number:02}", seed, Fo=2000 + 500 * (year % 2))
        sheet = write_scores(tmp_path / f"{year}.csv", dict.fromkeys(range(count), 12.5))
        options = {"tile": 0, "split": "1:1:1", "seed": year, "sheet": sheet} | options
        ingest("fluorcam", source, out=tmp_path / f"y{year}", **options)
        return tmp_path / f"y{year}"

    return build


def prefixed(dataset):
    return {f"{dataset.name}/{name}": place for name, place in places(dataset).items()}


def test_leaves_keep_their_splits_and_pixels_and_need_no_source(season, out, tmp_path):
    parts = [season(2025), season(2026)]
    for source in tmp_path.glob("source20*"):
        shutil.rmtree(source)
    assert run("merge", *parts, "--out", out).returncode == 0
    assert places(out) == prefixed(parts[0]) | prefixed(parts[1])
    rows = captures(out)
    assert (rows.sample_id.nunique(), rows.dataset["y2026/leaf03"]) == (18, "y2026")
    assert verify_version(open_version(out)) == []
    assert len(table(out, "measurements")) == sum(len(table(p, "measurements")) for p in parts)
    # Three train leaves have a QY_max of 0.75, and three of 0.8.
    assert manifest(out)["channel_mean"][0] == pytest.approx(0.775, abs=0.002)
    assert manifest(out)["channel_std"][0] == pytest.approx(0.025, abs=0.002)
    assert np.array_equal(
        open_dataset(out, "all")[0]["image"], open_dataset(parts[0], "all")[0]["image"]
    )
    assert run("report", out).returncode == 0


def test_a_grown_part_makes_the_next_version(season, out):
    parts = [season(2025), season(2026)]
    first = merge(parts, out)
    assert merge(parts[::-1], out).status == "up_to_date"
    before = places(out)
    season(2026, 12)
    assert (merge(parts, out).version, first.version) == (2, 1)
    assert before.items() < places(out).items()
    with pytest.raises(IngestError, match=r"gone: y2026/.*--drop-missing"):
        merge([parts[0], season(2027)], out)


def test_a_part_that_was_split_afresh_needs_resplit(season, out):
    parts = [season(2025), season(2026)]
    merge(parts, out)
    season(2026, seed=1, resplit=True)
    with pytest.raises(IngestError, match="--resplit"):
        merge(parts, out)
    assert merge(parts, out, resplit=True).version == 2


@pytest.mark.parametrize("how", ["copies", "same_leaves"])
def test_one_leaf_in_two_datasets_moves_toward_train(season, out, how):
    seeds = range(202500, 202509) if how == "copies" else None
    parts = [season(2025), season(2027, seeds=seeds)]
    summary = merge(parts, out, same_leaves=how == "same_leaves")
    order = ["train", "val", "test"].index
    for leaf, (split, _) in places(parts[0]).items():
        nearest = min(split, places(parts[1])[leaf][0], key=order)
        assert places(out)[f"y2025/{leaf}"] == places(out)[f"y2027/{leaf}"]
        assert places(out)[f"y2025/{leaf}"][0] == nearest
    assert "moved" in {notice.kind for notice in summary.notices}
    assert verify_version(open_version(out)) == []


def test_altered_copies_are_found_across_datasets(tmp_path, out):
    photos = [Image.fromarray(simulate_leaf_photo(n, 15, (360, 480)).rgb) for n in range(3)]
    filed = {
        "a": [photos[0], photos[1]],
        "b": [photos[2], photos[0].rotate(180).resize((400, 300))],
    }
    for name, own in filed.items():
        folder = tmp_path / f"{name}-source" / {"a": "train", "b": "test"}[name]
        folder.mkdir(parents=True)
        for number, photo in enumerate(own):
            photo.save(folder / f"{number}.jpg")
        ingest("photos", folder.parent, out=tmp_path / name, tile="32x128")
    merge([tmp_path / "a", tmp_path / "b"], out)
    assert captures(out).split[["b/test/0", "b/test/1"]].tolist() == ["test", "train"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"tile": 32}, "--tile"),
        ({"channels": "qy_max"}, "channels"),
        ({"scale": "gbt-17980"}, "--scale"),
    ],
)
def test_disagreements_are_refused_by_name(season, out, options, named):
    with pytest.raises(IngestError, match=f"differ in {named} .*y2025: .*; y2026: "):
        merge([season(2025, 3), season(2026, 3, **options)], out)


def test_format_1_merges_under_a_name_of_the_users(season, out):
    other = season(2025, 3, channels="qy_max")
    merge([f"old={FIXTURES / 'format-1'}", other], out)
    assert set(captures(out).dataset) == {"old", "y2025"}
    assert verify_version(open_version(out)) == []


def test_a_damaged_shard_does_not_travel(season, out):
    parts = [season(2025, 3), season(2026, 3)]
    next(parts[0].glob("shards/*/*.npz")).write_bytes(b"damaged")
    with pytest.raises(IngestError, match="--repair"):
        merge(parts, out)
    assert not (out / "versions").exists()


def test_nothing_is_ingested_over_a_merged_dataset(season, out, tmp_path):
    merge([season(2025, 3), season(2026, 3)], out)
    with pytest.raises(IngestError, match="was merged"):
        ingest("fluorcam", tmp_path / "source2025", out=out, drop_missing=True)


class TestFoldsBy:
    def test_as_a_view(self, season, out, tmp_path):
        merge([season(2025), season(2026)], out)
        view = open_dataset(out, "train", folds_by="dataset")
        taught, held_out = view.fold("y2026")
        assert view.fold_names == ["y2025", "y2026"]
        assert {tile["sample_id"][:5] for tile in taught} == {"y2025"}
        assert set(held_out.captures.dataset) == {"y2026"}
        assert set(held_out.tiles.split) == {"train", "val"}
        assert len(open_dataset(out, "val", folds_by="dataset", fold="y2025")) == 6
        export_dataset(out, "imagefolder", tmp_path / "e", folds_by="dataset")
        listed = pd.read_csv(tmp_path / "e/tiles.csv").dropna(subset="fold")
        assert listed.fold.tolist() == [name[:5] for name in listed.sample_id]

    def test_at_ingest_and_by_numbers(self, source, out):
        for number in range(12):
            write_leaf(source / f"{2025 + number % 2}_leaf{number}", number)
        options = {"out": out, "tile": 0, "sample_pattern": r"(?P<year>\d{4})"}
        ingest("fluorcam", source, **options)
        splits = captures(out).split
        ingest("fluorcam", source, folds_by="year", **options)
        assert captures(out).split.equals(splits)
        assert set(open_dataset(out, "val", fold=2026).captures.year) == {2026}
        assert verify_version(open_version(out)) == []

    def test_a_column_that_varies_within_a_group_is_refused(self, season, out):
        merge([season(2025), season(2026)], out, same_leaves=True)
        with pytest.raises(IngestError, match="--folds-by dataset: it varies within"):
            open_dataset(out, "train", folds_by="dataset")
