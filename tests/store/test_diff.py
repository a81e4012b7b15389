import json

import pytest
from kit import captures, run, write_leaf, write_leaves, write_scores

from pm_ingest import ingest
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.store.diff import diff_versions, previous_version
from pm_ingest.store.versions import open_version


def difference(dataset):
    """The kinds of difference between the last two versions, less those that are empty."""
    latest = open_version(dataset)
    found = diff_versions(previous_version(latest), latest).to_dict()
    return {kind: items for kind, items in found.items() if items and kind not in ("old", "new")}


def test_each_kind_of_change_is_named_and_untouched_captures_are_not(source, out, tmp_path):
    sheet = write_scores(tmp_path / "s.csv", dict.fromkeys(range(8), 12))
    ingest("fluorcam", write_leaves(source, range(7)), out=out, sheet=sheet, tile=32)
    for path in source.glob("leaf00_*"):
        path.unlink()
    for path in source.glob("leaf01_*"):
        path.rename(source / path.name.replace("leaf01", "leaf11"))
    write_leaf(source / "leaf02", 2, Fo=2400)
    (source / "leaf05_Fm.tif").write_bytes(b"cut short")
    write_leaves(source, [7])
    write_scores(sheet, dict.fromkeys((2, 6, 7, 11), 12) | {3: 45, 4: 13})
    ingest("fluorcam", source, out=out, sheet=sheet, tile=32, drop_missing=True, workers=1)

    assert difference(out) == {
        "added": ["leaf07"],
        "removed": ["leaf00", "leaf05"],
        "renamed": {"leaf11": {"old": "leaf01", "new": "leaf11"}},
        "changed": {
            "leaf02": ["pixels", "measurements"],
            "leaf03": ["severity_pct 12 -> 45"],
            "leaf04": ["severity_pct 12 -> 13"],
            "leaf11": ["sample_id leaf01 -> leaf11"],
        },
        "relabelled": {"leaf03": {"old": "mild", "new": "moderate"}},
        "newly_rejected": [f"leaf05_{frame}.tif" for frame in ("Fm", "Fo", "Fp", "Ft_Lss")],
        "edited_files": ["leaf02_Fo.tif", "leaf05_Fm.tif"],
    }


def test_a_copy_beside_its_original_is_added_and_not_renamed(source, out):
    ingest("fluorcam", write_leaves(source, range(2)), out=out, tile=32)
    write_leaf(source / "again", 1)
    ingest("fluorcam", source, out=out, tile=32)
    assert difference(out) == {"added": ["again"]}


def test_settings_and_moves_between_splits(source, out):
    ingest("fluorcam", write_leaves(source, range(10)), out=out, tile=32, folds=0)
    before = captures(out).split
    ingest("fluorcam", source, out=out, tile="16x32", folds=0, seed=5, resplit=True, workers=1)
    after, found = captures(out).split, difference(out)
    assert found["settings"] == {
        "tile": {"old": [32, 32], "new": [16, 32]},
        "seed": {"old": 0, "new": 5},
        "resplit": {"old": False, "new": True},
    }
    assert found["changed"] == {name: ["tiles"] for name in after.index}
    moved = after.index[before != after]
    assert len(moved)
    assert found["moved"] == {name: {"old": before[name], "new": after[name]} for name in moved}


def test_a_redrawn_annotation_changes_tiles_but_not_pixels(source, out):
    write_annotated_photos(source, 2, (96, 128))
    ingest("labelme", source, out=out, tile=64)
    drawn = json.loads((source / "IMG_0002.json").read_text())
    drawn["shapes"] = [shape for shape in drawn["shapes"] if shape["label"] == "leaf"]
    (source / "IMG_0002.json").write_text(json.dumps(drawn))
    ingest("labelme", source, out=out, tile=64)
    found = difference(out)
    assert {name: how[0] for name, how in found["changed"].items()} == {"IMG_0002": "tiles"}
    assert found["relabelled"]["IMG_0002"]["new"] == "0"


def test_one_point_of_a_long_curve_and_a_column_of_the_users(source, out, tmp_path):
    """The curves span several batches, and an added capture shifts where those end."""

    def publish(areas, last, cultivar):
        rows = [[str(1000 * step), *(str(step % 97) for _ in areas)] for step in range(30_000)]
        rows[-1][-1] = last
        lines = ["\t".join(row) for row in [["[us]", *areas], *rows]]
        (source / "k.TXT").write_text("\n".join(lines) + "\n")
        (tmp_path / "s.csv").write_text(f"sample,cultivar\nbb,{cultivar}\n")
        ingest("fluorcam", source, out=out, sheet=tmp_path / "s.csv", sheet_columns="severity=none")

    publish(["bb", "cc", "dd"], "5", "Jing")
    publish(["aa", "bb", "cc", "dd"], "6", "Zheng")
    found = difference(out)
    assert found["added"] == ["k/aa"]
    assert found["changed"] == {"k/bb": ["cultivar Jing -> Zheng"], "k/dd": ["measurements"]}


@pytest.fixture(scope="module")
def growing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    for count in (1, 2, 3):
        ingest("fluorcam", write_leaves(folder / "source", range(count)), out=folder / "d", tile=32)
    return folder / "d"


@pytest.mark.parametrize(
    ("pin", "versions", "expected"),
    [
        ("", [], (2, 3, ["leaf02"], [])),
        ("@2", [], (1, 2, ["leaf01"], [])),
        ("", ["1"], (1, 3, ["leaf01", "leaf02"], [])),
        ("", ["v0003", "2"], (3, 2, [], ["leaf02"])),
    ],
)
def test_the_command_chooses_versions(growing, pin, versions, expected):
    found = json.loads(run("diff", f"{growing}{pin}", *versions, "--json").stdout)
    assert (found["old"], found["new"], found["added"], found["removed"]) == expected


def test_the_command_in_words(growing):
    assert "Captures added (1):\n  leaf02" in run("diff", growing).stdout
    assert "no version before 1" in run("diff", f"{growing}@1").stdout
    missing, misspelt = run("diff", growing, 1, 9), run("diff", growing, "first")
    assert (missing.returncode, misspelt.returncode) == (1, 2)
    assert "only 1, 2, 3" in missing.stderr
