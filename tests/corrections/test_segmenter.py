import cv2
import kit
import numpy as np
import pytest
from corrections.leaf_kit import leaf_mask, stand_in, write_drawing, write_mask, write_photo

from pm_ingest import ingest
from pm_ingest.errors import IngestError
from pm_ingest.store.records import SplitRow
from pm_ingest.store.versions import open_version


def write_photos(source, count):
    for number in range(1, count + 1):
        write_photo(source / f"leaf{number}.png", leaf_mask(10 * number), number)


@pytest.mark.parametrize("instrument", ["photos", "labelme"])
def test_it_masks_what_nobody_has_drawn(source, out, monkeypatch, instrument):
    write_photos(source, 3)
    write_drawing(
        source / "leaf1.json", (120, 240), leaf=(40, 20, 30, 200), spore=(40, 20, 30, 100)
    )
    seen = stand_in(monkeypatch)
    ingest(instrument, source, out=out, segmenter="model")
    assert list(kit.captures(out).mask_origin) == ["annotated", "predicted", "predicted"]
    assert kit.captures(out).severity_pct.fillna(-1).tolist() == [50, -1, -1]
    measured = kit.measured(out, "leaf3", "computed")
    assert measured["severity_estimated"] == 15
    assert measured["mask_uncertainty"] == pytest.approx(0.15)
    assert kit.manifest(out)["mask_classes"] == ["background", "leaf", "spore"]
    assert ingest(instrument, source, out=out, segmenter="moved").status == "up_to_date"
    assert len(seen) == 2
    stand_in(monkeypatch, name="another")
    assert ingest(instrument, source, out=out, segmenter="model").status == "published"


def test_it_finds_lesions_within_a_persons_outline(source, out, monkeypatch):
    write_photos(source, 1)
    outline = np.zeros((120, 240), np.uint8)
    outline[40:70, 20:120] = 255
    write_mask(source / "leaf1_mask.png", outline)
    stand_in(monkeypatch)
    ingest("photos", source, out=out, segmenter="model", label_from_estimate=True)
    row = kit.captures(out).loc["leaf1"]
    assert (row.mask_origin, row.severity_pct, row.label_origin) == ("predicted", 10, "estimate")


@pytest.mark.parametrize("instrument", ["photos", "labelme"])
def test_it_finds_the_leaves_of_a_tray(source, out, monkeypatch, instrument):
    write_photo(source / "tray.png", np.maximum(leaf_mask(20, [10]), leaf_mask(60, [70])), 0)
    stand_in(monkeypatch)
    ingest(instrument, source, out=out, segmenter="model", leaves=2)
    found = [kit.measured(out, f"tray/{place}", "computed") for place in (1, 2)]
    assert [leaf["severity_estimated"] for leaf in found] == [10, 30]
    assert [leaf["mask_uncertainty"] for leaf in found] == pytest.approx([0.1, 0.3])


def test_physical_channels_are_shown_to_it_unmasked(source, out, monkeypatch):
    kit.write_leaves(source, [1])
    mask = np.zeros((64, 96), np.uint8)
    mask[20:44, 8:48], mask[20:44, 8:18] = 1, 2
    seen = stand_in(monkeypatch, lambda image: mask, ("qy_max", "rfd", "y_no"))
    ingest("fluorcam", source, out=out, segmenter="model")
    assert seen[0][kit.LEAF_BOX][..., 0] == pytest.approx(0.8)
    measured = kit.measured(out, "leaf01", "computed")
    assert (measured["Size [pixels]"], measured["severity_estimated"]) == (24 * 40, 25)
    stand_in(monkeypatch)
    with pytest.raises(IngestError, match="taught on the channels red, green, blue"):
        ingest("fluorcam", source, out=out, segmenter="model")


def test_the_leaves_that_taught_it_stay_in_train(source, out, tmp_path, monkeypatch):
    write_photos(source, 6)
    ingest("photos", source, out=out, split="1:1:1")
    taught = [row for row in open_version(out).rows(SplitRow) if row.split != "train"][:3]
    stand_in(monkeypatch, taught_on=taught)
    with pytest.raises(IngestError, match=r"may have taught the --segmenter.*--resplit"):
        ingest("photos", source, out=out, split="1:1:1", segmenter="model")
    renamed, copied, namesake = (source / f"{row.capture_id}.png" for row in taught)
    renamed.rename(source / "renamed.png")
    cv2.imwrite(str(source / "copied.jpg"), cv2.imread(str(copied)))
    copied.unlink()
    write_photo(namesake, leaf_mask(150), 99)
    ingest("photos", source, out=tmp_path / "new", split="1:4:4", segmenter="model")
    splits = kit.captures(tmp_path / "new").split
    assert set(splits[splits == "train"].index) == {"renamed", "copied", namesake.stem}
