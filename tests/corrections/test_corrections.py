import shutil

import kit
import numpy as np
import pytest
from corrections.leaf_kit import leaf_mask, write_drawing, write_mask, write_photo

from pm_ingest import ingest
from pm_ingest.errors import IngestError
from pm_ingest.export import export_dataset
from pm_ingest.store.prune import prune_dataset

SIZE = "Size [pixels]"


def part_of_leaf(cols=40):
    mask = np.zeros((64, 96), np.uint8)
    mask[20:44, 8 : 8 + cols] = 1
    return mask


def sizes(out):
    return {name: kit.measured(out, name, "computed")[SIZE] for name in kit.captures(out).index}


def rename(source, old, new):
    for path in list(source.glob(f"{old}_*")):
        path.rename(source / path.name.replace(old, new))


def swap(source, one, other):
    for old, new in ((one, "spare"), (other, one), ("spare", other)):
        rename(source, old, new)


def notice(summary, kind):
    return " | ".join(item for n in summary.notices if n.kind == kind for item in n.items)


def test_a_mask_follows_its_leaf_through_renames_and_pruning(source, out):
    kit.write_leaves(source, range(1, 5))
    ingest("fluorcam", source, out=out)
    before = kit.places(out)
    write_mask(out / "corrections/Leaf01_MASK.png", part_of_leaf())
    assert ingest("fluorcam", source, out=out).reused == 3
    assert sizes(out) == {"leaf01": 960, "leaf02": 1920, "leaf03": 1920, "leaf04": 1920}
    assert kit.places(out) == before
    prune_dataset(out, 1)
    swap(source, "leaf01", "leaf02")
    ingest("fluorcam", source, out=out)
    assert (sizes(out)["leaf01"], sizes(out)["leaf02"]) == (1920, 960)
    rename(source, "leaf02", "other")
    ingest("fluorcam", source, out=out)
    assert kit.captures(out).mask_origin["other"] == "annotated"
    shutil.rmtree(out / "corrections")
    ingest("fluorcam", source, out=out)
    assert sizes(out)["other"] == 1920


def test_tissue_that_the_automatic_mask_lost_gets_its_values_back(source, out):
    kit.write_leaves(source, [1])
    write_mask(source / "leaf01_mask.png", part_of_leaf())
    write_drawing(
        out / "corrections/leaf01.json", (64, 96), leaf=(20, 8, 24, 80), spore=(20, 8, 24, 20)
    )
    ingest("fluorcam", source, out=out)
    image, _ = kit.assembled(out, "leaf01")
    assert image[kit.LEAF_BOX][..., 0] == pytest.approx(0.8)
    assert kit.captures(out).severity_pct["leaf01"] == 25
    assert kit.statuses(out)["leaf01_mask.png"] == "ignored"


def test_those_that_match_nothing_are_named(source, out):
    for day in ("day1", "day2"):
        kit.write_leaf(source / day / "leaf01", len(day) + int(day[-1]))
    for name in ("leaf01_mask.png", "leaf09_mask.png", "day1/leaf01.png", "day2/leaf01_mask.png"):
        write_mask(out / "corrections" / name, part_of_leaf())
    said = notice(ingest("fluorcam", source, out=out), "unmatched_corrections")
    assert said.count("<corrections>") == 3
    assert "could belong to day1/leaf01, day2/leaf01" in said
    kit.write_leaf(source / "day2/leaf01", 77)
    summary = ingest("fluorcam", source, out=out, drop_missing=True)
    assert "drawn on another picture" in notice(summary, "unmatched_corrections")
    assert sizes(out)["day2/leaf01"] == 1920


def test_a_named_folder_stays_in_force_and_travels_with_a_copy(source, out, tmp_path):
    kit.write_leaves(source, [1, 2])
    write_mask(source / "fixes/leaf01_mask.png", part_of_leaf())
    (source / "fixes/decisions.csv").write_text("capture,label\nleaf02,mild\n")
    ingest("fluorcam", source, out=out, corrections=source / "fixes")
    assert ingest("fluorcam", source, out=out).status == "up_to_date"
    export_dataset(out, "copy", tmp_path / "copy")
    shutil.rmtree(source / "fixes")
    assert ingest("fluorcam", source, out=tmp_path / "copy").status == "up_to_date"
    with pytest.raises(IngestError, match="folder of corrections is not there"):
        ingest("fluorcam", source, out=out)


def test_decisions_outrank_the_sheet_and_follow_their_leaves(source, out, tmp_path):
    kit.write_leaves(source, range(1, 6))
    options = {
        "out": out,
        "sheet": kit.write_scores(tmp_path / "s.csv", dict.fromkeys(range(1, 6), 0)),
    }
    ingest("fluorcam", source, **options)
    before = kit.places(out)
    (out / "corrections").mkdir()
    rows = "LEAF01;x;;;\nleaf02;;;90,5;\nleaf03;;odd;;\nleaf04;;;;yes\nleaf44;x;;;\n"
    (out / "corrections/decisions.csv").write_text(
        f"Capture;Exclude;Label;Severity;Accepted\n{rows}"
    )
    assert "leaf44" in notice(ingest("fluorcam", source, **options), "unmatched_decisions")
    rows = kit.captures(out)
    assert rows.label.to_dict() == {
        "leaf02": "moderate",
        "leaf03": "odd",
        "leaf04": "healthy",
        "leaf05": "healthy",
    }
    assert rows.severity_pct["leaf02"] == 90.5
    assert kit.places(out).items() < before.items()
    swap(source, "leaf01", "leaf05")
    ingest("fluorcam", source, **options)
    assert list(kit.captures(out).index) == ["leaf01", "leaf02", "leaf03", "leaf04"]
    (out / "corrections/decisions.csv").unlink()
    ingest("fluorcam", source, **options)
    assert set(kit.captures(out).label) == {"healthy"}


@pytest.mark.parametrize("folder", ["source", "corrections"])
def test_photos_take_masks_too(source, out, folder):
    write_photo(source / "a.png", leaf_mask(0), 1)
    write_mask((source if folder == "source" else out / folder) / "a_mask.png", leaf_mask(50))
    (source / "a.json").write_text('{"camera": "not an annotation"}')
    ingest("photos", source, out=out, estimate_severity=True)
    row = kit.captures(out).loc["a"]
    assert (row.mask_origin, row.severity_pct) == ("annotated", 25)
    assert kit.measured(out, "a", "computed") == {"severity_estimated": 25}


@pytest.mark.parametrize("size", ["leaf", "frame"])
def test_one_leaf_of_a_tray_is_corrected_alone(source, out, size):
    write_photo(source / "tray.png", leaf_mask(0, [10, 70]), 0)
    ingest("photos", source, out=out, leaves=2, estimate_severity=True)
    before = kit.captures(out)
    mask = leaf_mask(40, [70])
    write_mask(
        out / "corrections/tray/2_mask.png", mask if size == "frame" else mask[62:108, 12:228]
    )
    ingest("photos", source, out=out, leaves=2, estimate_severity=True)
    rows = kit.captures(out)
    assert list(rows.mask_origin) == ["estimated", "annotated"]
    assert rows.severity_pct["tray/2"] == 20
    assert rows.overview["tray/1"] == before.overview["tray/1"]
    assert list(rows.content) == list(before.content)
    assert (
        ingest("photos", source, out=out, leaves=2, estimate_severity=True).status == "up_to_date"
    )


@pytest.mark.slow
def test_a_scheduled_run_notices_a_correction(source, out):
    watching = pytest.importorskip("pm_ingest.flows.watching")
    from pm_ingest.instruments.registry import make_recipe

    kit.write_leaves(source, [1])
    recipe = make_recipe({"instrument": "fluorcam", "source": source, "out": out})
    states = [watching.look_at_source(recipe).checksum]
    for cols in (40, 3):
        write_mask(out / "corrections/leaf01_mask.png", part_of_leaf(cols))
        states.append(watching.look_at_source(recipe).checksum)
    assert len(set(states)) == 3


def test_a_correction_that_is_still_changing_waits(source, out, monkeypatch):
    def run_at(seconds):
        monkeypatch.setattr("pm_ingest.stages.settling.time.time", lambda: seconds)
        ingest("fluorcam", source, out=out, settle=10)

    kit.write_leaves(source, [1, 2])
    write_mask(out / "corrections/leaf01_mask.png", part_of_leaf())
    run_at(0)
    run_at(20)
    (out / "corrections/leaf01_mask.png").write_bytes(b"half a file")
    run_at(40)
    assert sizes(out)["leaf01"] == 960
    write_mask(out / "corrections/leaf01_mask.png", part_of_leaf(10))
    run_at(60)
    run_at(80)
    assert sizes(out)["leaf01"] == 240
